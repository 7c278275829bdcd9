"""Reads the host code of a runtime, through tree-sitter. It runs none of it."""
