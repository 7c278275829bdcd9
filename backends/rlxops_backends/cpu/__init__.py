"""The host's processor, through librlxops."""

from rlxops_backends.cpu.session import connect as connect
from rlxops_backends.cpu.session import probe as probe
