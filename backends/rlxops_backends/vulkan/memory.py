"""Buffers, each with memory of its own."""

from typing import Any, NamedTuple

from rlxops.errors import DeviceError, OutOfMemoryError
from rlxops_backends.vulkan.api import api


class Buffer(NamedTuple):
    handle: Any
    memory: Any
    size: int


class Memory:
    def __init__(self, physical_device: Any, device: Any) -> None:
        self._vk, self._device = api(), device
        self._properties = self._vk.ffi.new("VkPhysicalDeviceMemoryProperties *")
        self._vk.call("vkGetPhysicalDeviceMemoryProperties", physical_device, self._properties)
        self._local = self._vk.c.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
        heap = self._properties.memoryTypes[self._type(-1, [self._local])].heapIndex
        self.local_bytes: int = self._properties.memoryHeaps[heap].size

    def _type(self, allowed: int, preferences: list[int]) -> int:
        """A driver lists its best type first."""
        for flags in preferences:
            for index in range(self._properties.memoryTypeCount):
                has = self._properties.memoryTypes[index].propertyFlags
                if allowed >> index & 1 and has & flags == flags:
                    return index
        raise DeviceError("the Vulkan device has no fitting type of memory")

    def _new(self, size: int, usage: int, preferences: list[int]) -> Buffer:
        vk, device = self._vk, self._device
        usage |= vk.c.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.c.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        buffer = Buffer(vk.create("Buffer", device, size=size, usage=usage), vk.null, size)
        try:
            needs = vk.ffi.new("VkMemoryRequirements *")
            vk.call("vkGetBufferMemoryRequirements", device, buffer.handle, needs)
            type = self._type(needs.memoryTypeBits, preferences)
            info = vk.info("MemoryAllocateInfo", allocationSize=needs.size, memoryTypeIndex=type)
            buffer = buffer._replace(memory=vk.get("vkAllocateMemory", device, info, vk.null))
            vk.call("vkBindBufferMemory", device, buffer.handle, buffer.memory, 0)
        except (DeviceError, OutOfMemoryError):
            self.free(buffer)
            raise
        return buffer

    def on_device(self, size: int, more_usage: int = 0) -> Buffer:
        usage = self._vk.c.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | more_usage
        return self._new(size, usage, [self._local])

    def on_host(self, size: int) -> tuple[Buffer, memoryview]:
        vk, c = self._vk, self._vk.c
        mapped = c.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | c.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        preferences = [mapped | c.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mapped]
        buffer = self._new(size, c.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, preferences)
        address = vk.get("vkMapMemory", self._device, buffer.memory, 0, size, 0)
        return buffer, memoryview(vk.ffi.buffer(address, size))

    def free(self, buffer: Buffer) -> None:
        self._vk.call("vkDestroyBuffer", self._device, buffer.handle, self._vk.null)
        self._vk.call("vkFreeMemory", self._device, buffer.memory, self._vk.null)
