"""Reads what a user writes at run time: fused text and own ops."""
