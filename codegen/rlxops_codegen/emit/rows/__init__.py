"""Complete float32 kernels for row ops, and plain functions for pointwise ops."""
