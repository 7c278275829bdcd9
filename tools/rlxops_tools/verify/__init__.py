"""Holds kernels to their formulas: the oracle, parity, and the check of a user's op."""
