"""Stands in for Direct3D: kernels on the HLSL header, as SPIR-V, on this machine's Vulkan."""

import rlxops as rx
from rlxops_backends import shaders
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.kernels.session import Session
from rlxops_backends.vulkan import compiler
from rlxops_backends.vulkan.adapters import physical_devices
from rlxops_backends.vulkan.driver import VulkanDriver


def source(kernel: Kernel, group_size: int) -> str:
    return shaders.source("shaders/hlsl", "hlsl", kernel, group_size)


class _Driver(VulkanDriver):
    def spirv(self, kernel: Kernel) -> bytes:
        return compiler.build(source(kernel, self.limits.group_size), *compiler.HLSL)


def on_vulkan(device: rx.DeviceRef) -> tuple[rx.Adapter, Session]:
    real = rx.describe_device("vulkan")
    adapter = real._replace(name=f"HLSL through glslang, on {real.name}", is_software=True)
    return adapter, Session(device, _Driver(physical_devices()[0]))
