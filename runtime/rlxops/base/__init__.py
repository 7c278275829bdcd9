"""Dtypes, device names and op tables. Nothing here reads the environment or loads a library."""
