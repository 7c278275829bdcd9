"""Arrays live in device-local buffers, and reach the host through a staging buffer."""

from collections.abc import Sequence
from typing import Any

from rlxops.backend import ARGUMENT_BYTES, Bytes, Limits
from rlxops_backends import _mesa, shaders
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.vulkan import compiler
from rlxops_backends.vulkan.adapters import PhysicalDevice, is_software, physical_devices
from rlxops_backends.vulkan.api import api
from rlxops_backends.vulkan.bindings import Bindings
from rlxops_backends.vulkan.memory import Buffer, Memory
from rlxops_backends.vulkan.queue import SLOTS, Queue

# What every Vulkan device allows.
_GROUP_SIZE = 128
_ALLOCATION_BYTES = 1 << 30
_STAGING_BYTES = 16 << 20
# A device that has this must be created with it.
_SUBSET = "VK_KHR_portability_subset"


class VulkanDriver:
    def __init__(self, physical: PhysicalDevice, features: Any = None) -> None:
        """`features` is a chain of structs with the optional ones to turn on."""
        self._vk = vk = api()
        priority = vk.ffi.new("float *", 1)
        queue = vk.info(
            "DeviceQueueCreateInfo",
            queueFamilyIndex=physical.queue_family,
            queueCount=1,
            pQueuePriorities=priority,
        )
        with _mesa.starting():
            self._device = vk.create_with(
                vk.offered([_SUBSET], physical.handle),
                "Device",
                physical.handle,
                pNext=features or vk.null,
                queueCreateInfoCount=1,
                pQueueCreateInfos=queue,
            )
        self._queue = Queue(self._device, physical.queue_family)
        self._memory = Memory(physical.handle, self._device)
        self._staging, self._staged = self._memory.on_host(_STAGING_BYTES)
        self._uniforms, self._arguments = self._memory.on_host(SLOTS * ARGUMENT_BYTES)
        self._bindings: dict[int, Bindings] = {}
        limits = physical.properties.limits
        self.limits = Limits(
            min(limits.maxStorageBufferRange, _ALLOCATION_BYTES),
            limits.maxComputeWorkGroupCount[0],
            _GROUP_SIZE,
            self._memory.local_bytes,
            # The arguments are a resource too.
            min(limits.maxPerStageDescriptorStorageBuffers, limits.maxPerStageResources - 1),
        )
        if is_software(physical):
            self.limits = self.limits.on_host()

    def allocate(self, size: int) -> Buffer:
        return self._memory.on_device(size)

    def free(self, buffer: Buffer) -> None:
        self.synchronize()
        self._memory.free(buffer)

    def _copy(self, source: Buffer, start: int, target: Buffer, place: int, size: int) -> None:
        with self._queue.submitting() as (_, commands):
            region = [(start, place, size)]
            self._vk.c.vkCmdCopyBuffer(commands, source.handle, target.handle, 1, region)
        self.synchronize()

    def write(self, buffer: Buffer, data: Bytes) -> None:
        # A read that Ctrl-C cut short may yet write to the staging buffer.
        self.synchronize()
        for offset in range(0, data.size, _STAGING_BYTES):
            part = data[offset : offset + _STAGING_BYTES]
            self._staged[: part.size] = part.data
            self._copy(self._staging, 0, buffer, offset, part.size)

    def read(self, buffer: Buffer, data: Bytes) -> None:
        for offset in range(0, data.size, _STAGING_BYTES):
            part = data[offset : offset + _STAGING_BYTES]
            self._copy(buffer, offset, self._staging, 0, part.size)
            part.data[:] = self._staged[: part.size]

    def spirv(self, kernel: Kernel) -> bytes:
        return compiler.build(shaders.source("vulkan", "glsl", kernel, _GROUP_SIZE))

    def compile(self, kernel: Kernel) -> Any:
        vk, device = self._vk, self._device
        buffers = len(kernel.written + kernel.read)
        if buffers not in self._bindings:
            self._bindings[buffers] = Bindings(device, buffers)
        layout = self._bindings[buffers].layout
        spirv = self.spirv(kernel)
        code, name = vk.ffi.from_buffer("uint32_t[]", spirv), vk.ffi.new("char[]", b"main")
        module = vk.create("ShaderModule", device, codeSize=len(spirv), pCode=code)
        try:
            stage = vk.info(
                "PipelineShaderStageCreateInfo",
                stage=vk.c.VK_SHADER_STAGE_COMPUTE_BIT,
                module=module,
                pName=name,
            )
            info = vk.info("ComputePipelineCreateInfo", stage=stage[0], layout=layout)
            return vk.get("vkCreateComputePipelines", device, vk.null, 1, info, vk.null)
        finally:
            vk.call("vkDestroyShaderModule", device, module, vk.null)

    def unload(self, program: Any) -> None:
        self.synchronize()
        self._vk.call("vkDestroyPipeline", self._device, program, self._vk.null)

    def launch(
        self, program: Any, buffers: Sequence[Buffer], arguments: bytes, groups: int
    ) -> None:
        vk, point = self._vk, self._vk.c.VK_PIPELINE_BIND_POINT_COMPUTE
        bindings = self._bindings[len(buffers)]
        with self._queue.submitting() as (slot, commands):
            start = slot * ARGUMENT_BYTES
            self._arguments[start : start + len(arguments)] = arguments
            bindings.fill(
                slot,
                [
                    (self._uniforms.handle, start, len(arguments)),
                    *((b.handle, 0, b.size) for b in buffers),
                ],
            )
            vk.c.vkCmdBindPipeline(commands, point, program)
            vk.c.vkCmdBindDescriptorSets(
                commands, point, bindings.layout, 0, 1, bindings.sets + slot, 0, vk.null
            )
            vk.c.vkCmdDispatch(commands, groups, 1, 1)

    def synchronize(self) -> None:
        self._queue.wait_for_all()


def connect(label: str, index: int) -> VulkanDriver:
    return VulkanDriver(physical_devices()[index])
