"""How the kernels that have a certain number of buffers find them."""

from typing import Any

from rlxops_backends.vulkan.api import api
from rlxops_backends.vulkan.queue import SLOTS


class Bindings:
    def __init__(self, device: Any, buffers: int) -> None:
        """One descriptor set for each slot of the queue."""
        self._vk = vk = api()
        self._device, new = device, vk.ffi.new
        uniform, storage = (
            vk.c.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
            vk.c.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        )
        self._types = types = [uniform, *[storage] * buffers]
        stage = vk.c.VK_SHADER_STAGE_COMPUTE_BIT
        bindings = new(
            "VkDescriptorSetLayoutBinding[]", [(i, type, 1, stage) for i, type in enumerate(types)]
        )
        layout = vk.create(
            "DescriptorSetLayout", device, bindingCount=len(types), pBindings=bindings
        )
        layouts = new("Handle[]", [layout] * SLOTS)
        self.layout = vk.create("PipelineLayout", device, setLayoutCount=1, pSetLayouts=layouts)
        sizes = new("VkDescriptorPoolSize[]", [(type, SLOTS) for type in types])
        pool = vk.create(
            "DescriptorPool", device, maxSets=SLOTS, poolSizeCount=len(sizes), pPoolSizes=sizes
        )
        info = vk.info(
            "DescriptorSetAllocateInfo",
            descriptorPool=pool,
            descriptorSetCount=SLOTS,
            pSetLayouts=layouts,
        )
        self.sets = new("Handle[]", SLOTS)
        vk.call("vkAllocateDescriptorSets", device, info, self.sets)

    def fill(self, slot: int, ranges: list[tuple[Any, int, int]]) -> None:
        vk = self._vk
        infos = vk.ffi.new("VkDescriptorBufferInfo[]", ranges)
        writes = [
            {
                "sType": vk.c.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                "dstSet": self.sets[slot],
                "dstBinding": binding,
                "descriptorCount": 1,
                "descriptorType": type,
                "pBufferInfo": infos + binding,
            }
            for binding, type in enumerate(self._types)
        ]
        vk.c.vkUpdateDescriptorSets(self._device, len(writes), writes, 0, vk.null)
