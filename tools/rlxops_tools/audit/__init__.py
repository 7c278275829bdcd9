"""Finds where a source tree reads and sets environment variables, and holds that to a catalog."""
