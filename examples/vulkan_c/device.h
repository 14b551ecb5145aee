/* Opens a Vulkan 1.3 device with what a layout lists. Any failure ends the process with a message. */
#ifndef DEVICE_H
#define DEVICE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define REQUIRE(condition, ...) \
    ((condition) ? (void)0 : (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(EXIT_FAILURE)))
#define CHECK(call) REQUIRE((call) >= VK_SUCCESS, "%s failed", #call)

static int same(const char *one, const char *other) { return one && strcmp(one, other) == 0; }

struct device {
    VkInstance instance;
    VkDevice handle;
    VkQueue queue;
    uint32_t family;
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceMemoryProperties memory;
    VkPhysicalDeviceVulkan13Properties subgroups;
    int has_addresses;
};

struct features {
    VkPhysicalDeviceFeatures2 v10;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics;
    /* Older headers lack VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR. */
    struct {
        VkStructureType sType;
        void *pNext;
        VkBool32 shaderMaximalReconvergence;
    } flow;
};

/* What kernels need under llspv's default options. A module that opts in to more needs more rows. */
#define FEATURE(group, name) {#name, offsetof(struct features, group.name)}
#define ATOMICS(type) FEATURE(atomics, shader##type##Atomics), FEATURE(atomics, shader##type##AtomicAdd)
static const struct {
    const char *name;
    size_t offset;
} known_features[] = {
    FEATURE(v10.features, shaderInt16),
    FEATURE(v10.features, shaderInt64),
    FEATURE(v10.features, shaderFloat64),
    FEATURE(v10.features, shaderStorageImageReadWithoutFormat),
    FEATURE(v10.features, shaderStorageImageWriteWithoutFormat),
    FEATURE(v11, storageBuffer16BitAccess),
    FEATURE(v12, storageBuffer8BitAccess),
    FEATURE(v12, bufferDeviceAddress),
    FEATURE(v12, shaderInt8),
    FEATURE(v12, shaderFloat16),
    FEATURE(v12, shaderBufferInt64Atomics),
    FEATURE(v12, shaderSharedInt64Atomics),
    FEATURE(v12, shaderSubgroupExtendedTypes),
    FEATURE(v12, subgroupBroadcastDynamicId),
    FEATURE(v13, shaderZeroInitializeWorkgroupMemory),
    FEATURE(v13, shaderIntegerDotProduct),
    ATOMICS(BufferFloat32),
    ATOMICS(BufferFloat64),
    ATOMICS(SharedFloat32),
    ATOMICS(SharedFloat64),
    FEATURE(flow, shaderMaximalReconvergence),
};

static void chain_features(struct features *all, const llspv_layout *layout) {
    *all = (struct features){
        .v10 = {TYPE(PHYSICAL_DEVICE_FEATURES_2), .pNext = &all->v11},
        .v11 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), .pNext = &all->v12},
        .v12 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .pNext = &all->v13},
        .v13 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES)},
        .atomics = {TYPE(PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT)},
        .flow = {.sType = (VkStructureType)1000434000},
    };
    for (uint32_t i = 0; i < layout->extensions_count; i++) {
        if (same(layout->extensions[i], "VK_EXT_shader_atomic_float"))
            all->atomics.pNext = all->v13.pNext, all->v13.pNext = &all->atomics;
        if (same(layout->extensions[i], "VK_KHR_shader_maximal_reconvergence"))
            all->flow.pNext = all->v13.pNext, all->v13.pNext = &all->flow;
    }
}

static void choose_features(VkPhysicalDevice physical, const llspv_layout *layout, struct features *enabled) {
    struct features offered;
    chain_features(&offered, layout);
    vkGetPhysicalDeviceFeatures2(physical, &offered.v10);
    chain_features(enabled, layout);
    enabled->v13.subgroupSizeControl = offered.v13.subgroupSizeControl;
    for (uint32_t i = 0; i < layout->features_count; i++) {
        size_t row = 0;
        while (row < COUNT(known_features) && !same(known_features[row].name, layout->features[i]))
            row++;
        REQUIRE(row < COUNT(known_features), "add %s to known_features", layout->features[i]);
        size_t offset = known_features[row].offset;
        REQUIRE(*(VkBool32 *)((char *)&offered + offset), "the device lacks %s", layout->features[i]);
        *(VkBool32 *)((char *)enabled + offset) = VK_TRUE;
    }
}

static void check_properties(struct device *device, VkPhysicalDevice physical, const llspv_layout *layout) {
    device->subgroups = (VkPhysicalDeviceVulkan13Properties){TYPE(PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES)};
    VkPhysicalDeviceVulkan12Properties v12 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES), .pNext = &device->subgroups};
    VkPhysicalDeviceVulkan11Properties v11 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES), .pNext = &v12};
    VkPhysicalDeviceProperties2 all = {TYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &v11};
    vkGetPhysicalDeviceProperties2(physical, &all);
    device->limits = all.properties.limits;
#define FLOAT(name) {#name, v12.name}
#define FLOATS(mode) FLOAT(shader##mode##Float16), FLOAT(shader##mode##Float32), FLOAT(shader##mode##Float64)
#define SUBGROUP(bit) \
    { \
        "VK_SUBGROUP_FEATURE_" #bit "_BIT", v11.subgroupSupportedOperations &VK_SUBGROUP_FEATURE_##bit##_BIT \
    }
    const struct {
        const char *name;
        uint32_t holds;
    } known[] = {
        FLOATS(SignedZeroInfNanPreserve),
        FLOATS(RoundingModeRTE),
        FLOATS(RoundingModeRTZ),
        FLOATS(DenormPreserve),
        FLOATS(DenormFlushToZero),
        SUBGROUP(BASIC),
        SUBGROUP(VOTE),
        SUBGROUP(ARITHMETIC),
        SUBGROUP(BALLOT),
        SUBGROUP(SHUFFLE),
        SUBGROUP(SHUFFLE_RELATIVE),
        SUBGROUP(CLUSTERED),
        SUBGROUP(QUAD),
        {"requiredSubgroupSize", device->subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT},
    };
    for (uint32_t i = 0; i < layout->properties_count; i++) {
        int holds = 0;
        for (size_t row = 0; row < COUNT(known); row++)
            holds |= known[row].holds && same(known[row].name, layout->properties[i]);
        REQUIRE(holds, "the device lacks %s", layout->properties[i]);
    }
}

static struct device open_device(const llspv_layout *layout) {
    REQUIRE(same(layout->target_env, "vulkan1.3"), "the module is for %s, not vulkan1.3", layout->target_env);
    struct device device = {0};
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
    CHECK(vkCreateInstance(&instance, NULL, &device.instance));
    VkPhysicalDevice physical;
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(device.instance, &count, &physical));
    REQUIRE(count, "there is no Vulkan device");
    VkPhysicalDeviceProperties about;
    vkGetPhysicalDeviceProperties(physical, &about);
    REQUIRE(about.apiVersion >= VK_API_VERSION_1_3, "%s lacks Vulkan 1.3", about.deviceName);
    check_properties(&device, physical, layout);
    vkGetPhysicalDeviceMemoryProperties(physical, &device.memory);

    VkQueueFamilyProperties families[16];
    count = COUNT(families);
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    while (device.family < count && !(families[device.family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        device.family++;
    REQUIRE(device.family < count, "%s has no compute queue", about.deviceName);

    struct features enabled;
    choose_features(physical, layout, &enabled);
    device.has_addresses = enabled.v12.bufferDeviceAddress;
    float priority = 1;
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = device.family, .queueCount = 1,
                                     .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO),
                               .pNext = &enabled.v10,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = layout->extensions_count,
                               .ppEnabledExtensionNames = layout->extensions};
    CHECK(vkCreateDevice(physical, &info, NULL, &device.handle));
    vkGetDeviceQueue(device.handle, device.family, 0, &device.queue);
    return device;
}

static void close_device(struct device *device) {
    vkDestroyDevice(device->handle, NULL);
    vkDestroyInstance(device->instance, NULL);
}

#endif
