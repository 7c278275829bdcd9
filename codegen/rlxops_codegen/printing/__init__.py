"""The spec's functions as text in each language."""
