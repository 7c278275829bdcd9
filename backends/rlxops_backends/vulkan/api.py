"""Vulkan's functions and constants, with its errors as exceptions."""

import functools
import re
from typing import Any

from rlxops.errors import DeviceError, OutOfMemoryError
from rlxops_backends import _libraries

_ADVICE = "install the Vulkan loader and a driver (on Debian, libvulkan1 and mesa-vulkan-drivers)"
_MEMORY_ERRORS = ("OUT_OF_HOST_MEMORY", "OUT_OF_DEVICE_MEMORY", "TOO_MANY_OBJECTS")


class Api:
    def __init__(self) -> None:
        path = _libraries.find(["vulkan"], ["libvulkan.so.1"], _ADVICE)
        self.ffi = _libraries.declared("vulkan")
        self.c = self.ffi.dlopen(path)
        self.null = self.ffi.NULL

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.c, name)(*arguments):
            errors = {getattr(self.c, key): key for key in dir(self.c) if "VK_ERROR" in key}
            reason = errors.get(status, f"VkResult {status}")
            kind = OutOfMemoryError if reason.endswith(_MEMORY_ERRORS) else DeviceError
            raise kind(f"{name} failed with {reason}")

    def get(self, name: str, *arguments: object) -> Any:
        """For a function whose last parameter receives a handle."""
        handle = self.ffi.new("Handle *")
        self.call(name, *arguments, handle)
        return handle[0]

    def info(self, type: str, **fields: object) -> Any:
        """A struct with its sType set. The caller keeps alive what the fields point to."""
        return self.ffi.new(f"Vk{type} *", {"sType": getattr(self.c, _tag(type)), **fields})

    def create(self, type: str, *parents: object, **fields: object) -> Any:
        info = self.info(f"{type}CreateInfo", **fields)
        return self.get(f"vkCreate{type}", *parents, info, self.null)

    def listed(self, type: str, name: str, parent: object) -> Any:
        count = self.ffi.new("uint32_t *")
        self.call(name, parent, count, self.null)
        items = self.ffi.new(f"{type}[]", count[0])
        self.call(name, parent, count, items)
        return items


@functools.cache
def _tag(type: str) -> str:
    return "VK_STRUCTURE_TYPE" + re.sub("(?=[A-Z])", "_", type).upper()


api = functools.cache(Api)
