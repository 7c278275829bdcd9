"""Sweeps of float32: every input of a unary op, and dense samples for a binary one."""
