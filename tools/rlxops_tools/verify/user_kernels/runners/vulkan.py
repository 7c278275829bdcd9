"""Runs GLSL on Vulkan, with the kernel's own sets, push constants and specialization constants."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlxops.errors import DeviceError
from rlxops_backends.vulkan import compiler
from rlxops_backends.vulkan.adapters import physical_devices
from rlxops_backends.vulkan.driver import VulkanDriver
from rlxops_backends.vulkan.memory import Buffer
from rlxops_tools.verify.user_kernels.jobs import DTYPES, Build, Launch, Parameter, Pointer, Role
from rlxops_tools.verify.user_kernels.runners import (
    described,
    interfaces,
    spirv,
    uploaded,
    vulkan_features,
)
from rlxops_tools.verify.user_kernels.runners.sources import JoinedSource

_API_VERSION = 1 << 22 | 2 << 12


class _Program(NamedTuple):
    pipeline: Any
    layout: Any
    sets: Any


class VulkanRunner(VulkanDriver):
    def __init__(self, device: str, scratch: Path) -> None:
        found, self.about = described(device)
        physical = physical_devices(_API_VERSION)[found.index]
        is_recent = physical.properties.apiVersion >= _API_VERSION
        self._options = ("-V", "--target-env", "vulkan1.2" if is_recent else "vulkan1.1")
        features = vulkan_features.offered(physical.handle, is_recent)
        super().__init__(physical, features[0])
        self.about = self.about._replace(subgroup=vulkan_features.subgroup_size(physical.handle))
        self._stage = self._vk.c.VK_SHADER_STAGE_COMPUTE_BIT
        self._compiled: dict[tuple[str, ...], bytes] = {}

    def allocate(self, size: int) -> Buffer:
        return self._memory.on_device(size, self._vk.c.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)

    def _type(self, parameter: Parameter) -> Any:
        kind = "UNIFORM" if parameter.role is Role.UNIFORM else "STORAGE"
        return getattr(self._vk.c, f"VK_DESCRIPTOR_TYPE_{kind}_BUFFER")

    def _code(self, build: Build) -> bytes:
        joined, options = JoinedSource(build), (*self._options, *build.flags)
        if build.language == "hlsl":
            options += (*compiler.HLSL, "--source-entrypoint", build.entry)
        # Pipelines that differ in a specialization constant share their code.
        if (key := (joined.text, *options)) not in self._compiled:
            try:
                self._compiled[key] = compiler.compile_with(joined.text, options)
            except DeviceError as error:
                raise DeviceError(f"{str(error).strip()}\n{joined.legend()}") from error
        interfaces.check(spirv.reflect(self._compiled[key]), build)
        return self._compiled[key]

    def build(self, build: Build) -> _Program:
        vk, device, new = self._vk, self._device, self._vk.ffi.new
        content = self._code(build)
        code, name = vk.ffi.from_buffer("uint32_t[]", content), new("char[]", b"main")
        data, entries = b"", []
        for id, type, value in build.constants:
            packed = np.array(value, DTYPES[type]).tobytes()
            entries.append((int(id), len(data), len(packed)))
            data += packed
        table, values = new("VkSpecializationMapEntry[]", entries), new("char[]", data)
        constants = new("VkSpecializationInfo *", (len(entries), table, len(data), values))
        stage = vk.info(
            "PipelineShaderStageCreateInfo",
            stage=self._stage,
            module=vk.create("ShaderModule", device, codeSize=len(content), pCode=code),
            pName=name,
            pSpecializationInfo=constants,
        )
        layout, sets = self._layout(build.parameters)
        info = vk.info("ComputePipelineCreateInfo", stage=stage[0], layout=layout)
        pipeline = vk.get("vkCreateComputePipelines", device, vk.null, 1, info, vk.null)
        return _Program(pipeline, layout, sets)

    def _layout(self, parameters: Sequence[Parameter]) -> tuple[Any, Any]:
        vk, device, new = self._vk, self._device, self._vk.ffi.new
        bound = [each for each in parameters if each.role is not Role.PUSH]
        count = max(each.set for each in bound) + 1
        layouts, sets = new("Handle[]", count), new("Handle[]", count)
        for number in range(count):
            rows = [(p.binding, self._type(p), 1, self._stage) for p in bound if p.set == number]
            bindings = new("VkDescriptorSetLayoutBinding[]", rows)
            layouts[number] = vk.create(
                "DescriptorSetLayout", device, bindingCount=len(rows), pBindings=bindings
            )
        pushed = [(self._stage, 0, p.size) for p in parameters if p.role is Role.PUSH]
        ranges = new("VkPushConstantRange[]", pushed)
        layout = vk.create(
            "PipelineLayout",
            device,
            setLayoutCount=count,
            pSetLayouts=layouts,
            pushConstantRangeCount=len(pushed),
            pPushConstantRanges=ranges,
        )
        sizes = new("VkDescriptorPoolSize[]", [(self._type(each), 1) for each in bound])
        pool = vk.create(
            "DescriptorPool", device, maxSets=count, poolSizeCount=len(sizes), pPoolSizes=sizes
        )
        info = vk.info(
            "DescriptorSetAllocateInfo",
            descriptorPool=pool,
            descriptorSetCount=count,
            pSetLayouts=layouts,
        )
        vk.call("vkAllocateDescriptorSets", device, info, sets)
        return layout, sets

    def run(self, program: Any, parameters: Sequence[Parameter], launch: Launch) -> list[bytes]:
        vk, (pipeline, layout, sets) = self._vk, program
        point = vk.c.VK_PIPELINE_BIND_POINT_COMPUTE
        with uploaded(self, launch.buffers) as buffers, self._queue.submitting() as (_, commands):
            for parameter, value in zip(parameters, launch.values, strict=True):
                if isinstance(value, Pointer):
                    self._bind(sets[parameter.set], parameter, buffers[value.buffer])
                else:
                    vk.c.vkCmdPushConstants(commands, layout, self._stage, 0, parameter.size, value)
            vk.c.vkCmdBindPipeline(commands, point, pipeline)
            vk.c.vkCmdBindDescriptorSets(commands, point, layout, 0, len(sets), sets, 0, vk.null)
            vk.c.vkCmdDispatch(commands, *launch.grid)
        return launch.buffers

    def _bind(self, set: Any, parameter: Parameter, buffer: Buffer) -> None:
        vk = self._vk
        whole = vk.ffi.new("VkDescriptorBufferInfo *", (buffer.handle, 0, buffer.size))
        write = vk.info(
            "WriteDescriptorSet",
            dstSet=set,
            dstBinding=parameter.binding,
            descriptorCount=1,
            descriptorType=self._type(parameter),
            pBufferInfo=whole,
        )
        vk.c.vkUpdateDescriptorSets(self._device, 1, write, 0, vk.null)


connect = VulkanRunner
