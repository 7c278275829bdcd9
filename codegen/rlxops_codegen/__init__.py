"""Turns a folder of YAML specs into Python tables, switch headers and docs."""
