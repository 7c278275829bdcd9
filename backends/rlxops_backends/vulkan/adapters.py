"""The physical devices that can compute."""

import functools
from typing import Any, NamedTuple

from rlxops.backend import SHADER_DTYPES, Adapter
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends import _mesa
from rlxops_backends.vulkan import compiler
from rlxops_backends.vulkan.api import api

_ADVICE = "install the GPU's Vulkan driver (on Debian, mesa-vulkan-drivers)"
# Without the first, the loader hides drivers that have only a subset of Vulkan, such as MoltenVK.
_PORTABILITY = "VK_KHR_portability_enumeration"
_NEEDED_BY_THE_SUBSET = "VK_KHR_get_physical_device_properties2"


class PhysicalDevice(NamedTuple):
    handle: Any
    properties: Any
    queue_family: int


@functools.cache
def physical_devices(api_version: int = 0) -> list[PhysicalDevice]:
    """A version of 0 is Vulkan 1.0."""
    vk, found = api(), []
    application = vk.info("ApplicationInfo", apiVersion=api_version)
    try:
        with _mesa.starting():
            extensions = vk.offered((_PORTABILITY, _NEEDED_BY_THE_SUBSET))
            flags = vk.c.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR * (
                _PORTABILITY in extensions
            )
            instance = vk.create_with(
                extensions, "Instance", flags=flags, pApplicationInfo=application
            )
            handles = vk.listed("Handle", "vkEnumeratePhysicalDevices", instance)
    except (DeviceError, OutOfMemoryError) as error:
        raise DeviceUnavailableError(f"{error}; {_ADVICE}") from error
    for handle in handles:
        properties = vk.ffi.new("VkPhysicalDeviceProperties *")
        vk.call("vkGetPhysicalDeviceProperties", handle, properties)
        query = "vkGetPhysicalDeviceQueueFamilyProperties"
        families = vk.listed("VkQueueFamilyProperties", query, handle)
        for index, family in enumerate(families):
            if family.queueFlags & vk.c.VK_QUEUE_COMPUTE_BIT:
                found.append(PhysicalDevice(handle, properties, index))
                break
    if not found:
        raise DeviceUnavailableError(f"Vulkan has no device; {_ADVICE}")

    def rank(device: PhysicalDevice) -> tuple[bool, bool]:
        type = device.properties.deviceType
        return is_software(device), type != vk.c.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU

    return sorted(found, key=rank)


def is_software(device: PhysicalDevice) -> bool:
    return bool(device.properties.deviceType == api().c.VK_PHYSICAL_DEVICE_TYPE_CPU)


def probe(label: str) -> list[Adapter]:
    devices = physical_devices()
    compiler.program()
    names = [api().ffi.string(device.properties.deviceName).decode() for device in devices]
    return [
        Adapter(name, is_software(device), SHADER_DTYPES, False)
        for name, device in zip(names, devices, strict=True)
    ]
