"""What all GPU back ends share: memory, launch planning and the cache of kernels."""
