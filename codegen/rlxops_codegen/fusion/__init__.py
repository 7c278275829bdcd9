"""Fused expressions and own ops: from text to steps for the CPU, and to source for a GPU."""
