"""The rlxops command and the tools behind it."""
