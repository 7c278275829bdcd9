"""`rlxops parity --draft`: a kernel file from what sources declare, and from their names."""
