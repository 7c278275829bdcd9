"""Holds every op on every device to the oracle."""
