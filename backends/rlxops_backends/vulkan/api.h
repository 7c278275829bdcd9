// The part of Vulkan 1.0 that is called, for cffi, on a 64-bit host. Names are Vulkan's own, so
// that a test can hold each size, offset and value against vulkan_core.h.

typedef void *Handle;

enum {
    VK_ERROR_OUT_OF_HOST_MEMORY = -1,
    VK_ERROR_OUT_OF_DEVICE_MEMORY = -2,
    VK_ERROR_INITIALIZATION_FAILED = -3,
    VK_ERROR_DEVICE_LOST = -4,
    VK_ERROR_MEMORY_MAP_FAILED = -5,
    VK_ERROR_LAYER_NOT_PRESENT = -6,
    VK_ERROR_INCOMPATIBLE_DRIVER = -9,
    VK_ERROR_TOO_MANY_OBJECTS = -10,
};

enum {
    VK_STRUCTURE_TYPE_APPLICATION_INFO = 0,
    VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO = 1,
    VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO = 2,
    VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO = 3,
    VK_STRUCTURE_TYPE_SUBMIT_INFO = 4,
    VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO = 5,
    VK_STRUCTURE_TYPE_FENCE_CREATE_INFO = 8,
    VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO = 12,
    VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO = 16,
    VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO = 18,
    VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO = 29,
    VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO = 30,
    VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO = 32,
    VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO = 33,
    VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO = 34,
    VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET = 35,
    VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO = 39,
    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO = 40,
    VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO = 42,
    VK_STRUCTURE_TYPE_MEMORY_BARRIER = 46,

    VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR = 0x1,
    VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU = 2,
    VK_PHYSICAL_DEVICE_TYPE_CPU = 4,
    VK_QUEUE_COMPUTE_BIT = 0x2,
    VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT = 0x1,
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT = 0x2,
    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT = 0x4,
    VK_MEMORY_PROPERTY_HOST_CACHED_BIT = 0x8,
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT = 0x1,
    VK_BUFFER_USAGE_TRANSFER_DST_BIT = 0x2,
    VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT = 0x10,
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT = 0x20,
    VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER = 6,
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER = 7,
    VK_SHADER_STAGE_COMPUTE_BIT = 0x20,
    VK_PIPELINE_BIND_POINT_COMPUTE = 1,
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT = 0x800,
    VK_PIPELINE_STAGE_TRANSFER_BIT = 0x1000,
    VK_PIPELINE_STAGE_HOST_BIT = 0x4000,
    VK_ACCESS_SHADER_READ_BIT = 0x20,
    VK_ACCESS_SHADER_WRITE_BIT = 0x40,
    VK_ACCESS_TRANSFER_READ_BIT = 0x800,
    VK_ACCESS_TRANSFER_WRITE_BIT = 0x1000,
    VK_ACCESS_HOST_READ_BIT = 0x2000,
    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT = 0x2,
    VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT = 0x1,
};

// Fields named `unused` stand for runs of Vulkan's own.
typedef struct {
    uint32_t unused0[7], maxStorageBufferRange, unused1[3];
    uint64_t unused2[2];
    uint32_t unused3[3], maxPerStageDescriptorStorageBuffers, unused4[3], maxPerStageResources,
        unused5[31], maxComputeWorkGroupCount[3], maxComputeWorkGroupInvocations,
        maxComputeWorkGroupSize[3], unused6[64];
} VkPhysicalDeviceLimits;
typedef struct {
    uint32_t apiVersion, driverVersion, vendorID, deviceID, deviceType;
    char deviceName[256];
    uint8_t pipelineCacheUUID[16];
    VkPhysicalDeviceLimits limits;
    uint32_t unused[5];
} VkPhysicalDeviceProperties;
typedef struct { uint32_t queueFlags, queueCount, unused[4]; } VkQueueFamilyProperties;
typedef struct { uint32_t propertyFlags, heapIndex; } VkMemoryType;
typedef struct { uint64_t size; uint32_t flags; } VkMemoryHeap;
typedef struct {
    uint32_t memoryTypeCount;
    VkMemoryType memoryTypes[32];
    uint32_t memoryHeapCount;
    VkMemoryHeap memoryHeaps[16];
} VkPhysicalDeviceMemoryProperties;
typedef struct { uint64_t size, alignment; uint32_t memoryTypeBits; } VkMemoryRequirements;
typedef struct { uint64_t srcOffset, dstOffset, size; } VkBufferCopy;
typedef struct { Handle buffer; uint64_t offset, range; } VkDescriptorBufferInfo;
typedef struct { uint32_t type, descriptorCount; } VkDescriptorPoolSize;
typedef struct {
    uint32_t binding, descriptorType, descriptorCount, stageFlags;
    void *pImmutableSamplers;
} VkDescriptorSetLayoutBinding;
typedef struct { uint32_t stageFlags, offset, size; } VkPushConstantRange;
typedef struct { uint32_t constantID, offset; size_t size; } VkSpecializationMapEntry;
typedef struct {
    uint32_t mapEntryCount; VkSpecializationMapEntry *pMapEntries; size_t dataSize; void *pData;
} VkSpecializationInfo;

typedef struct { char extensionName[256]; uint32_t specVersion; } VkExtensionProperties;
typedef struct {
    uint32_t sType; void *pNext, *unused0[3]; uint32_t unused1, apiVersion;
} VkApplicationInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags; void *pApplicationInfo, *unused[2];
    uint32_t enabledExtensionCount; char **ppEnabledExtensionNames;
} VkInstanceCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags, queueFamilyIndex, queueCount;
    float *pQueuePriorities;
} VkDeviceQueueCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags, queueCreateInfoCount;
    VkDeviceQueueCreateInfo *pQueueCreateInfos; void *unused0[2];
    uint32_t enabledExtensionCount; char **ppEnabledExtensionNames; void *unused1;
} VkDeviceCreateInfo;
typedef struct {
    uint32_t sType; void *pNext, *unused0[3]; uint32_t commandBufferCount;
    Handle *pCommandBuffers; void *unused1[2];
} VkSubmitInfo;
typedef struct {
    uint32_t sType; void *pNext; uint64_t allocationSize; uint32_t memoryTypeIndex;
} VkMemoryAllocateInfo;
typedef struct { uint32_t sType; void *pNext; uint32_t flags; } VkFenceCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags; uint64_t size; uint32_t usage, sharingMode;
    void *unused[2];
} VkBufferCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags; size_t codeSize; uint32_t *pCode;
} VkShaderModuleCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags, stage; Handle module; char *pName;
    void *pSpecializationInfo;
} VkPipelineShaderStageCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags; VkPipelineShaderStageCreateInfo stage;
    Handle layout, basePipelineHandle; int32_t basePipelineIndex;
} VkComputePipelineCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags, setLayoutCount; Handle *pSetLayouts;
    uint32_t pushConstantRangeCount; VkPushConstantRange *pPushConstantRanges;
} VkPipelineLayoutCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags, bindingCount;
    VkDescriptorSetLayoutBinding *pBindings;
} VkDescriptorSetLayoutCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags, maxSets, poolSizeCount;
    VkDescriptorPoolSize *pPoolSizes;
} VkDescriptorPoolCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; Handle descriptorPool; uint32_t descriptorSetCount;
    Handle *pSetLayouts;
} VkDescriptorSetAllocateInfo;
typedef struct {
    uint32_t sType; void *pNext; Handle dstSet;
    uint32_t dstBinding, dstArrayElement, descriptorCount, descriptorType;
    void *pImageInfo; VkDescriptorBufferInfo *pBufferInfo; void *pTexelBufferView;
} VkWriteDescriptorSet;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags, queueFamilyIndex;
} VkCommandPoolCreateInfo;
typedef struct {
    uint32_t sType; void *pNext; Handle commandPool; uint32_t level, commandBufferCount;
} VkCommandBufferAllocateInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t flags; void *pInheritanceInfo;
} VkCommandBufferBeginInfo;
typedef struct {
    uint32_t sType; void *pNext; uint32_t srcAccessMask, dstAccessMask;
} VkMemoryBarrier;

int vkEnumerateInstanceExtensionProperties(char *, uint32_t *, VkExtensionProperties *);
int vkEnumerateDeviceExtensionProperties(Handle, char *, uint32_t *, VkExtensionProperties *);
int vkCreateInstance(VkInstanceCreateInfo *, void *, Handle *);
int vkEnumeratePhysicalDevices(Handle, uint32_t *, Handle *);
void vkGetPhysicalDeviceProperties(Handle, VkPhysicalDeviceProperties *);
void vkGetPhysicalDeviceMemoryProperties(Handle, VkPhysicalDeviceMemoryProperties *);
void vkGetPhysicalDeviceQueueFamilyProperties(Handle, uint32_t *, VkQueueFamilyProperties *);
int vkCreateDevice(Handle, VkDeviceCreateInfo *, void *, Handle *);
void vkGetDeviceQueue(Handle, uint32_t, uint32_t, Handle *);

int vkCreateBuffer(Handle, VkBufferCreateInfo *, void *, Handle *);
void vkDestroyBuffer(Handle, Handle, void *);
void vkGetBufferMemoryRequirements(Handle, Handle, VkMemoryRequirements *);
int vkAllocateMemory(Handle, VkMemoryAllocateInfo *, void *, Handle *);
void vkFreeMemory(Handle, Handle, void *);
int vkBindBufferMemory(Handle, Handle, Handle, uint64_t);
int vkMapMemory(Handle, Handle, uint64_t, uint64_t, uint32_t, void **);

int vkCreateShaderModule(Handle, VkShaderModuleCreateInfo *, void *, Handle *);
void vkDestroyShaderModule(Handle, Handle, void *);
int vkCreateDescriptorSetLayout(Handle, VkDescriptorSetLayoutCreateInfo *, void *, Handle *);
int vkCreatePipelineLayout(Handle, VkPipelineLayoutCreateInfo *, void *, Handle *);
int vkCreateComputePipelines(Handle, Handle, uint32_t, VkComputePipelineCreateInfo *, void *,
                             Handle *);
void vkDestroyPipeline(Handle, Handle, void *);
int vkCreateDescriptorPool(Handle, VkDescriptorPoolCreateInfo *, void *, Handle *);
int vkAllocateDescriptorSets(Handle, VkDescriptorSetAllocateInfo *, Handle *);
void vkUpdateDescriptorSets(Handle, uint32_t, VkWriteDescriptorSet *, uint32_t, void *);

int vkCreateCommandPool(Handle, VkCommandPoolCreateInfo *, void *, Handle *);
int vkAllocateCommandBuffers(Handle, VkCommandBufferAllocateInfo *, Handle *);
int vkResetCommandBuffer(Handle, uint32_t);
int vkBeginCommandBuffer(Handle, VkCommandBufferBeginInfo *);
int vkEndCommandBuffer(Handle);
void vkCmdPipelineBarrier(Handle, uint32_t, uint32_t, uint32_t, uint32_t, VkMemoryBarrier *,
                          uint32_t, void *, uint32_t, void *);
void vkCmdCopyBuffer(Handle, Handle, Handle, uint32_t, VkBufferCopy *);
void vkCmdBindPipeline(Handle, uint32_t, Handle);
void vkCmdBindDescriptorSets(Handle, uint32_t, Handle, uint32_t, uint32_t, Handle *, uint32_t,
                             uint32_t *);
void vkCmdPushConstants(Handle, Handle, uint32_t, uint32_t, uint32_t, const void *);
void vkCmdDispatch(Handle, uint32_t, uint32_t, uint32_t);
int vkCreateFence(Handle, VkFenceCreateInfo *, void *, Handle *);
int vkQueueWaitIdle(Handle);
int vkWaitForFences(Handle, uint32_t, Handle *, uint32_t, uint64_t);
int vkResetFences(Handle, uint32_t, Handle *);
int vkQueueSubmit(Handle, uint32_t, VkSubmitInfo *, Handle);
