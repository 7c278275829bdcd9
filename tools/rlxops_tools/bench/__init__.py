"""`rlxops bench`: rlxops beside its peers, in one run."""
