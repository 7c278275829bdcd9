"""A ring of command buffers. A submission waits only when the ring is full."""

import contextlib
from collections.abc import Iterator
from typing import Any

from rlxops_backends.vulkan.api import api

SLOTS = 128
_FOREVER = 2**64 - 1


class Queue:
    def __init__(self, device: Any, family: int) -> None:
        self._vk = vk = api()
        self._device = device
        self._handle = vk.get("vkGetDeviceQueue", device, family, 0)
        flags = vk.c.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        pool = vk.create("CommandPool", device, flags=flags, queueFamilyIndex=family)
        self._commands = vk.ffi.new("Handle[]", SLOTS)
        info = vk.info("CommandBufferAllocateInfo", commandPool=pool, commandBufferCount=SLOTS)
        vk.call("vkAllocateCommandBuffers", device, info, self._commands)
        self._fences = vk.ffi.new("Handle[]", [vk.create("Fence", device) for _ in range(SLOTS)])
        self._running: set[int] = set()
        self._next = 0
        self._begin = vk.info(
            "CommandBufferBeginInfo", flags=vk.c.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
        )
        c = vk.c
        self._stages = c.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | c.VK_PIPELINE_STAGE_TRANSFER_BIT
        writes = c.VK_ACCESS_SHADER_WRITE_BIT | c.VK_ACCESS_TRANSFER_WRITE_BIT
        reads = c.VK_ACCESS_SHADER_READ_BIT | c.VK_ACCESS_TRANSFER_READ_BIT
        self._barrier = vk.info(
            "MemoryBarrier",
            srcAccessMask=writes,
            dstAccessMask=writes | reads | c.VK_ACCESS_HOST_READ_BIT,
        )

    @contextlib.contextmanager
    def submitting(self) -> Iterator[tuple[int, Any]]:
        """A free slot and its command buffer. All later work sees what its commands write."""
        vk, slot = self._vk, self._next
        self._wait(slot)
        commands = self._commands[slot]
        vk.call("vkResetCommandBuffer", commands, 0)
        vk.call("vkBeginCommandBuffer", commands, self._begin)
        yield slot, commands
        stages = (self._stages, self._stages | vk.c.VK_PIPELINE_STAGE_HOST_BIT)
        vk.c.vkCmdPipelineBarrier(commands, *stages, 0, 1, self._barrier, 0, vk.null, 0, vk.null)
        vk.call("vkEndCommandBuffer", commands)
        info = vk.info("SubmitInfo", commandBufferCount=1, pCommandBuffers=self._commands + slot)
        vk.call("vkResetFences", self._device, 1, self._fences + slot)
        try:
            vk.call("vkQueueSubmit", self._handle, 1, info, self._fences[slot])
            self._running.add(slot)
        except BaseException:
            # After Ctrl-C the commands may be running, unknown to the ring.
            vk.c.vkQueueWaitIdle(self._handle)
            raise
        self._next = (slot + 1) % SLOTS

    def _wait(self, slot: int) -> None:
        if slot in self._running:
            self._vk.call("vkWaitForFences", self._device, 1, self._fences + slot, True, _FOREVER)
            self._running.remove(slot)

    def wait_for_all(self) -> None:
        for slot in list(self._running):
            self._wait(slot)
