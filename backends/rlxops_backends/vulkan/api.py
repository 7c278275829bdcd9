"""Vulkan's functions and constants, with its errors as exceptions."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from rlxops.errors import DeviceError, OutOfMemoryError
from rlxops_backends import _libraries

_ADVICE = "install the Vulkan loader and a driver (on Debian, libvulkan1 and mesa-vulkan-drivers)"
_USUAL_PATHS = ("libvulkan.so.1", "libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib")
_MEMORY_ERRORS = ("OUT_OF_HOST_MEMORY", "OUT_OF_DEVICE_MEMORY", "TOO_MANY_OBJECTS")


class Api:
    def __init__(self) -> None:
        path = _libraries.find(["vulkan"], _USUAL_PATHS, _ADVICE)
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

    def listed(self, type: str, name: str, *parents: object) -> Any:
        count = self.ffi.new("uint32_t *")
        self.call(name, *parents, count, self.null)
        items = self.ffi.new(f"{type}[]", count[0])
        self.call(name, *parents, count, items)
        return items

    def offered(self, wanted: Sequence[str], *device: object) -> list[str]:
        """Those of these extensions that the device has, or with no device, the instance."""
        query = f"vkEnumerate{'Device' if device else 'Instance'}ExtensionProperties"
        listed = self.listed("VkExtensionProperties", query, *device, self.null)
        names = {self.ffi.string(each.extensionName).decode() for each in listed}
        return [name for name in wanted if name in names]

    def create_with(
        self, extensions: Sequence[str], type: str, *parents: object, **fields: object
    ) -> Any:
        names = [self.ffi.new("char[]", name.encode()) for name in extensions]
        pointers = self.ffi.new("char *[]", names)
        fields |= {"enabledExtensionCount": len(names), "ppEnabledExtensionNames": pointers}
        return self.create(type, *parents, **fields)


@functools.cache
def _tag(type: str) -> str:
    return "VK_STRUCTURE_TYPE" + re.sub("(?=[A-Z])", "_", type).upper()


api = functools.cache(Api)
