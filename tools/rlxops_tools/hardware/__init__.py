"""`rlxops hardware`: all that needs a real GPU, in one run with a time limit."""
