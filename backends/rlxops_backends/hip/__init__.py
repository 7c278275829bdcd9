"""AMD GPUs, through hiprtc and the HIP runtime."""

from rlxops_backends.hip.driver import connect as connect
from rlxops_backends.hip.driver import probe as probe
