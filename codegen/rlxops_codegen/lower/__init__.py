"""From a typed graph to steps for the CPU, and to source for a GPU."""
