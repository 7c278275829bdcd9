"""The scanner for Python, which reads the syntax tree and runs nothing."""
