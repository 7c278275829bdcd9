"""What all kernel back ends share: memory, the planning of launches and the cache of kernels."""
