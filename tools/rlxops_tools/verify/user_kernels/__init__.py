"""Checks another project's hand-written kernels, as they are, against a spec."""
