"""WebGPU, through wgpu."""

from rlxops_backends.wgpu.driver import connect as connect
from rlxops_backends.wgpu.driver import probe as probe
