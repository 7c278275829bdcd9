"""OpenCL devices, through PyOpenCL."""

from rlxops_backends.opencl.driver import connect as connect
from rlxops_backends.opencl.driver import probe as probe
