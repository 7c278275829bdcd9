"""Apple GPUs, through Metal."""

from rlxops_backends.metal.driver import connect as connect
from rlxops_backends.metal.driver import probe as probe
