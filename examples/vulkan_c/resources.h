/* Buffers, images and samplers. Buffers are in memory that the host can map, which is simple but not the fastest. */
#ifndef RESOURCES_H
#define RESOURCES_H

#include "device.h"

/* A sampler's flags, with the values of OpenCL C's CLK_ constants. */
enum {
    NORMALIZED_COORDS = 1,
    ADDRESS_NONE = 0,
    ADDRESS_CLAMP_TO_EDGE = 2,
    ADDRESS_CLAMP = 4,
    ADDRESS_REPEAT = 6,
    ADDRESS_MIRRORED_REPEAT = 8,
    FILTER_NEAREST = 0x10,
    FILTER_LINEAR = 0x20,
};

/* Each kind of argument uses some of these members. */
struct argument {
    /* The bytes of a buffer, an image or a value. A null pointer has none, and local memory only a size. */
    void *data;
    size_t size;
    VkFormat format;
    /* The width, height and depth, each at least 1. An array's layers are the axis after its own. */
    uint32_t extent[3];
    /* The cl_channel_order and cl_channel_type, if the kernel's `implicit_args` ask for them. */
    uint32_t channel_order, channel_data_type;
    uint32_t sampler;
};

/* Members that a resource does not use are null. An image is copied to and from its `buffer`. */
struct resource {
    VkDescriptorBufferInfo buffer;
    VkDescriptorImageInfo image;
    VkBufferView texels;
    VkImage image_handle;
    VkDeviceMemory memory, image_memory;
    VkBufferImageCopy region;
    void *mapped;
};

static VkDeviceMemory allocate(const struct device *device, VkMemoryRequirements needs, VkMemoryPropertyFlags flags) {
    /* Vulkan guarantees a type with the flags that this file asks for. */
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (device->memory.memoryTypes[type].propertyFlags & flags) != flags)
        type++;
    VkMemoryAllocateFlagsInfo addressable = {
        TYPE(MEMORY_ALLOCATE_FLAGS_INFO), .flags = device->has_addresses ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0};
    VkMemoryAllocateInfo info = {TYPE(MEMORY_ALLOCATE_INFO), .pNext = &addressable, .allocationSize = needs.size,
                                 .memoryTypeIndex = type};
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device->handle, &info, NULL, &memory));
    return memory;
}

/* A buffer of `size` bytes that starts with the `filled` bytes of `data`. Zeros pad it to whole words. */
static struct resource make_buffer(const struct device *device, const void *data, size_t filled, size_t size,
                                   VkBufferUsageFlags usage) {
    struct resource made = {.buffer.range = size ? (size + 3) / 4 * 4 : 4};
    usage |= device->has_addresses ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0;
    VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = made.buffer.range, .usage = usage};
    CHECK(vkCreateBuffer(device->handle, &info, NULL, &made.buffer.buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device->handle, made.buffer.buffer, &needs);
    made.memory = allocate(device, needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(device->handle, made.buffer.buffer, made.memory, 0));
    CHECK(vkMapMemory(device->handle, made.memory, 0, VK_WHOLE_SIZE, 0, &made.mapped));
    memset(made.mapped, 0, made.buffer.range);
    if (filled)
        memcpy(made.mapped, data, filled);
    return made;
}

static struct resource make_texel_buffer(const struct device *device, const struct argument *given, int is_storage) {
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
    usage |= is_storage ? VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT : 0;
    struct resource made = make_buffer(device, given->data, given->size, given->size, usage);
    VkBufferViewCreateInfo info = {TYPE(BUFFER_VIEW_CREATE_INFO), .buffer = made.buffer.buffer, .format = given->format,
                                   .range = given->size};
    CHECK(vkCreateBufferView(device->handle, &info, NULL, &made.texels));
    return made;
}

/* `type` is the layout's `image_type`. The texels reach the image when `commands` run. */
static struct resource make_image(const struct device *device, VkCommandBuffer commands, const struct argument *given,
                                  const char *type, int is_storage) {
    REQUIRE(!strstr(type, "msaa"), "a multisampled image cannot be filled from the host");
    VkBufferUsageFlags copies = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    struct resource made = make_buffer(device, given->data, given->size, given->size, copies);
    int axes = type[0] - '0', is_array = strstr(type, "array") != NULL;
    uint32_t layers = is_array ? given->extent[axes] : 1;
    VkExtent3D extent = {given->extent[0], axes > 1 ? given->extent[1] : 1, axes > 2 ? given->extent[2] : 1};
    VkImageCreateInfo info = {TYPE(IMAGE_CREATE_INFO),
                              .imageType = (VkImageType)(VK_IMAGE_TYPE_1D + axes - 1),
                              .format = given->format,
                              .extent = extent,
                              .mipLevels = 1,
                              .arrayLayers = layers,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                                       VK_IMAGE_USAGE_SAMPLED_BIT | (is_storage ? VK_IMAGE_USAGE_STORAGE_BIT : 0)};
    CHECK(vkCreateImage(device->handle, &info, NULL, &made.image_handle));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device->handle, made.image_handle, &needs);
    made.image_memory = allocate(device, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    CHECK(vkBindImageMemory(device->handle, made.image_handle, made.image_memory, 0));
    VkImageSubresourceRange whole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers};
    VkImageViewCreateInfo view = {
        TYPE(IMAGE_VIEW_CREATE_INFO), .image = made.image_handle, .format = given->format, .subresourceRange = whole,
        .viewType = (VkImageViewType)((is_array ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D) + axes - 1)};
    CHECK(vkCreateImageView(device->handle, &view, NULL, &made.image.imageView));

    made.image.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
    VkImageMemoryBarrier change = {TYPE(IMAGE_MEMORY_BARRIER), .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                   .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = made.image_handle,
                                   .subresourceRange = whole};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0,
                         NULL, 1, &change);
    made.region =
        (VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, layers}, .imageExtent = extent};
    vkCmdCopyBufferToImage(commands, made.buffer.buffer, made.image_handle, VK_IMAGE_LAYOUT_GENERAL, 1, &made.region);
    return made;
}

static struct resource make_sampler(const struct device *device, uint32_t flags, int is_integer) {
    static const VkSamplerAddressMode modes[8] = {
        VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
        VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER, VK_SAMPLER_ADDRESS_MODE_REPEAT,
        VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT};
    VkSamplerAddressMode mode = modes[flags >> 1 & 7];
    VkFilter filter = flags & FILTER_LINEAR && !is_integer ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    VkSamplerCreateInfo info = {TYPE(SAMPLER_CREATE_INFO),
                                .magFilter = filter,
                                .minFilter = filter,
                                .addressModeU = mode,
                                .addressModeV = mode,
                                .addressModeW = mode,
                                .unnormalizedCoordinates = !(flags & NORMALIZED_COORDS),
                                .maxLod = flags & NORMALIZED_COORDS ? VK_LOD_CLAMP_NONE : 0,
                                .borderColor = is_integer ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK
                                                          : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK};
    struct resource made = {0};
    CHECK(vkCreateSampler(device->handle, &info, NULL, &made.image.sampler));
    return made;
}

static void destroy(const struct device *device, const struct resource *resource) {
    vkDestroySampler(device->handle, resource->image.sampler, NULL);
    vkDestroyImageView(device->handle, resource->image.imageView, NULL);
    vkDestroyImage(device->handle, resource->image_handle, NULL);
    vkDestroyBufferView(device->handle, resource->texels, NULL);
    vkDestroyBuffer(device->handle, resource->buffer.buffer, NULL);
    vkFreeMemory(device->handle, resource->image_memory, NULL);
    vkFreeMemory(device->handle, resource->memory, NULL);
}

#endif
