# $hint#/definitions/devices
version: 2

devices:
  cpu:
    summary: The host's processor.
  vulkan:
    summary: A GPU, through Vulkan.
    aliases: [vk]

auto: [vulkan, cpu]
