"""NVIDIA GPUs, through NVRTC and the CUDA driver API."""

from rlxops_backends.cuda.driver import connect as connect
from rlxops_backends.cuda.driver import probe as probe
