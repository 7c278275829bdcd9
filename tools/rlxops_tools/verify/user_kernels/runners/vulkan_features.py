"""Asks a Vulkan device for its optional features, which hand-written shaders may need."""

import functools
from typing import Any

from rlxops_backends.vulkan.api import api

# Each of these structs has this head, and then fits in so many words.
_DECLARATIONS = """
typedef struct Words { uint32_t sType; struct Words *pNext; uint32_t words[256]; } Words;
void vkGetPhysicalDeviceFeatures2(Handle, Words *);
void vkGetPhysicalDeviceProperties2(Handle, Words *);
"""
_FEATURES, _FEATURES_1_1, _FEATURES_1_2 = 1000059000, 49, 51
_PROPERTIES, _SUBGROUP_PROPERTIES = 1000059001, 1000094000


@functools.cache
def _declared() -> Any:
    api().ffi.cdef(_DECLARATIONS)
    return api()


def _asked(function: str, handle: Any, *types: int) -> list[Any]:
    """A chain of structs, filled in."""
    vk, chain = _declared(), list[Any]()
    for type in reversed(types):
        chain.insert(0, vk.ffi.new("Words *", {"sType": type, "pNext": (chain or [vk.null])[0]}))
    getattr(vk.c, function)(handle, chain[0])
    return chain


def offered(handle: Any, has_1_2: bool) -> list[Any]:
    """All but robust buffer access, which would hide a stray write."""
    later = (_FEATURES_1_1, _FEATURES_1_2) * has_1_2
    chain = _asked("vkGetPhysicalDeviceFeatures2", handle, _FEATURES, *later)
    chain[0].words[0] = 0
    return chain


def subgroup_size(handle: Any) -> int:
    chain = _asked("vkGetPhysicalDeviceProperties2", handle, _PROPERTIES, _SUBGROUP_PROPERTIES)
    return int(chain[1].words[0])
