"""Vulkan devices, through cffi on the loader."""

from rlxops_backends.vulkan.adapters import probe as probe
from rlxops_backends.vulkan.driver import connect as connect
