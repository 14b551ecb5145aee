/* Launches any kernel of a module by the tables that `llspv --format c --reflect` writes. Include those first.
 *
 * A launch copies its arguments to the device, runs, and copies back what the kernel may have written.
 */
#ifndef LAUNCH_H
#define LAUNCH_H

#include "resources.h"

enum { SETS = 2, PUSH_BYTES = 128 };

struct program {
    struct device device;
    const llspv_layout *layout;
    VkShaderModule shader;
    VkCommandPool pool;
    /* The module's buffers and then its literal samplers, which last from launch to launch. */
    struct resource *own;
};

/* `local` need not divide `global`. */
struct range {
    uint32_t dimensions, global[3], local[3], offset[3];
};

struct call {
    struct program *program;
    const llspv_kernel_layout *kernel;
    VkCommandBuffer commands;
    /* By the place in `args` and then in `implicit_args`; the last holds values that are not push constants. */
    struct resource *made;
    VkWriteDescriptorSet *writes[SETS];
    uint32_t write_count[SETS];
    VkSpecializationMapEntry *entries;
    uint32_t *constants, constant_count;
    unsigned char *values;
    VkPipelineLayout layout;
    VkPipeline *pipelines;
    size_t pipeline_count;
};

static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    REQUIRE(memory, "out of memory");
    return memory;
}

static void open_program(struct program *program, const uint32_t *code, size_t size, const llspv_layout *layout) {
    static const char *const addressing[] = {"none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"};
    *program = (struct program){.device = open_device(layout), .layout = layout};
    const struct device *device = &program->device;
    VkShaderModuleCreateInfo shader = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = size, .pCode = code};
    CHECK(vkCreateShaderModule(device->handle, &shader, NULL, &program->shader));
    VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = device->family};
    CHECK(vkCreateCommandPool(device->handle, &pool, NULL, &program->pool));
    struct resource *next = program->own =
        zeroed(layout->module_buffers_count + layout->literal_samplers_count, sizeof *next);
    for (uint32_t i = 0; i < layout->module_buffers_count; i++) {
        const llspv_module_buffer *place = &layout->module_buffers[i];
        *next++ = make_buffer(device, place->data, place->data_count, place->size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    }
    for (uint32_t i = 0; i < layout->literal_samplers_count; i++) {
        const llspv_literal_sampler *place = &layout->literal_samplers[i];
        uint32_t flags = place->normalized | (same(place->filter, "linear") ? FILTER_LINEAR : FILTER_NEAREST);
        for (uint32_t mode = 0; mode < COUNT(addressing); mode++)
            flags |= same(place->addressing, addressing[mode]) ? mode << 1 : 0;
        *next++ = make_sampler(device, flags, place->integer);
    }
}

static void close_program(struct program *program) {
    for (uint32_t i = 0; i < program->layout->module_buffers_count + program->layout->literal_samplers_count; i++)
        destroy(&program->device, &program->own[i]);
    free(program->own);
    vkDestroyCommandPool(program->device.handle, program->pool, NULL);
    vkDestroyShaderModule(program->device.handle, program->shader, NULL);
    close_device(&program->device);
}

/* Arguments */

static void describe(struct call *call, int64_t set, int64_t binding, const char *kind,
                     const struct resource *resource) {
    static const struct {
        const char *kind;
        VkDescriptorType type;
    } types[] = {{"buffer", VK_DESCRIPTOR_TYPE_STORAGE_BUFFER},
                 {"sampler", VK_DESCRIPTOR_TYPE_SAMPLER},
                 {"sampled_image", VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE},
                 {"storage_image", VK_DESCRIPTOR_TYPE_STORAGE_IMAGE},
                 {"uniform_texel_buffer", VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER},
                 {"storage_texel_buffer", VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER}};
    size_t row = 0;
    while (!same(kind, types[row].kind))
        REQUIRE(++row < COUNT(types), "no descriptor is of the kind %s", kind);
    /* Vulkan reads only the pointer that goes with the type. */
    call->writes[set][call->write_count[set]++] = (VkWriteDescriptorSet){TYPE(WRITE_DESCRIPTOR_SET),
                                                                         .dstBinding = binding,
                                                                         .descriptorCount = 1,
                                                                         .descriptorType = types[row].type,
                                                                         .pBufferInfo = &resource->buffer,
                                                                         .pImageInfo = &resource->image,
                                                                         .pTexelBufferView = &resource->texels};
}

static void specialise(struct call *call, int64_t id, uint32_t value) {
    uint32_t index = call->constant_count++;
    call->entries[index] = (VkSpecializationMapEntry){id, index * sizeof value, sizeof value};
    call->constants[index] = value;
}

static const llspv_argument_layout *place_at(const llspv_kernel_layout *kernel, uint32_t index) {
    return index < kernel->args_count ? &kernel->args[index] : &kernel->implicit_args[index - kernel->args_count];
}

static int is_written(const llspv_argument_layout *place) {
    return place->access ? strstr(place->access, "write") != NULL : strstr(place->kind, "storage") != NULL;
}

/* Arguments with the same `data` share the resource of the first of them. */
static struct resource *memory_for(struct call *call, const struct argument *args, int64_t ordinal) {
    const struct argument *given = &args[ordinal];
    const llspv_argument_layout *places = call->kernel->args;
    int64_t first = ordinal;
    int is_storage = 0;
    for (int64_t other = call->kernel->args_count; other--;)
        if (args[other].data == given->data && !same(places[other].kind, "value") &&
            !same(places[other].kind, "local") && !same(places[other].kind, "sampler"))
            first = other, is_storage |= is_written(&places[other]);
    REQUIRE(args[first].size == given->size, "arguments with the same data must have the same size");
    const struct device *device = &call->program->device;
    struct resource *made = &call->made[first];
    if (made->mapped)
        return made;
    if (!places[first].image_type)
        *made = make_buffer(device, given->data, given->size, given->size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    else if (same(places[first].image_type, "1d_buffer"))
        *made = make_texel_buffer(device, given, is_storage);
    else
        *made = make_image(device, call->commands, given, places[first].image_type, is_storage);
    return made;
}

static void place_value(struct call *call, const llspv_argument_layout *place, const struct argument *given,
                        int is_hidden) {
    const void *data = given->data;
    if (is_hidden)
        data = same(place->name, "channel_order")       ? &given->channel_order
               : same(place->name, "channel_data_type") ? &given->channel_data_type
                                                        : &given->sampler;
    REQUIRE(is_hidden ? *(const uint32_t *)data != 0 : given->size == (size_t)place->size,
            "argument %d needs its %s, of %d bytes", (int)place->ordinal, is_hidden ? place->name : "value",
            (int)place->size);
    memcpy(call->values + place->offset, data, place->size);
}

/* Gives the bytes of local memory that it takes. */
static size_t place_argument(struct call *call, uint32_t index, const struct argument *args) {
    const struct device *device = &call->program->device;
    const llspv_argument_layout *place = place_at(call->kernel, index);
    const struct argument *given = &args[place->ordinal];
    int is_hidden = index >= call->kernel->args_count;
    if (same(place->kind, "local")) {
        size_t elements = (given->size + place->element_size - 1) / place->element_size;
        REQUIRE(elements, "%s needs a size", place->name);
        specialise(call, place->spec_id, elements);
        return elements * place->element_size;
    }
    REQUIRE(place->max_size < 0 || given->size <= (uint64_t)place->max_size, "%s exceeds its max_size", place->name);
    if (same(place->kind, "value")) {
        place_value(call, place, given, is_hidden);
    } else if (same(place->kind, "address")) {
        VkBufferDeviceAddressInfo info = {TYPE(BUFFER_DEVICE_ADDRESS_INFO),
                                          .buffer = memory_for(call, args, place->ordinal)->buffer.buffer};
        VkDeviceAddress address =
            given->data && device->has_addresses ? vkGetBufferDeviceAddress(device->handle, &info) : 0;
        memcpy(call->values + place->offset, &address, sizeof address);
    } else if (same(place->kind, "sampler")) {
        uint32_t flags = given->sampler | (is_hidden && strstr(place->name, "normalized") ? NORMALIZED_COORDS : 0);
        call->made[index] = make_sampler(device, flags, is_hidden && strstr(place->name, "integer"));
        describe(call, place->set, place->binding, place->kind, &call->made[index]);
    } else {
        REQUIRE(place->image_type || given->size <= device->limits.maxStorageBufferRange, "%s is too large",
                place->name);
        if (!given->data && place->null_spec_id >= 0)
            specialise(call, place->null_spec_id, 1);
        describe(call, place->set, place->binding, place->kind, memory_for(call, args, place->ordinal));
    }
    return 0;
}

static void place_arguments(struct call *call, const struct argument *args, uint32_t places) {
    const llspv_layout *layout = call->program->layout;
    const struct device *device = &call->program->device;
    const llspv_argument_layout *in_buffer = NULL;
    size_t value_bytes = PUSH_BYTES,
           local_bytes = call->kernel->local_memory_size > 0 ? call->kernel->local_memory_size : 0;
    for (uint32_t index = 0; index < places; index++) {
        const llspv_argument_layout *place = place_at(call->kernel, index);
        if (place->offset >= 0 && place->binding >= 0)
            in_buffer = place, value_bytes += place->size + 16;
    }
    call->values = zeroed(value_bytes, 1);
    for (uint32_t index = 0; index < places; index++)
        local_bytes += place_argument(call, index, args);
    REQUIRE(local_bytes <= device->limits.maxComputeSharedMemorySize, "the device lacks %zu bytes of local memory",
            local_bytes);
    if (in_buffer) {
        call->made[places] =
            make_buffer(device, call->values, value_bytes, value_bytes, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
        describe(call, in_buffer->set, in_buffer->binding, "buffer", &call->made[places]);
    }
    const struct resource *own = call->program->own;
    for (uint32_t i = 0; i < layout->module_buffers_count; i++)
        describe(call, layout->module_buffers[i].set, layout->module_buffers[i].binding, "buffer", own++);
    for (uint32_t i = 0; i < layout->literal_samplers_count; i++)
        describe(call, layout->literal_samplers[i].set, layout->literal_samplers[i].binding, "sampler", own++);
}

/* Dispatches */

static void barrier(VkCommandBuffer commands) {
    VkMemoryBarrier all = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                           .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, NULL, 0, NULL);
}

/* Set a constant by its name, if the module reads it. */
static void set_named(struct call *call, const char *stem, int axis, uint32_t value) {
    const llspv_layout *layout = call->program->layout;
    char name[32];
    snprintf(name, sizeof name, "%s%s", stem, axis < 0 ? "" : (const char *[]){"_x", "_y", "_z"}[axis]);
    for (uint32_t i = 0; i < layout->spec_constants_count; i++)
        if (same(layout->spec_constants[i].name, name))
            specialise(call, layout->spec_constants[i].value, value);
}

static void dispatch(struct call *call, const uint32_t groups[3]) {
    const struct device *device = &call->program->device;
    int64_t width = call->kernel->required_subgroup_size;
    REQUIRE(width < 0 || (width >= device->subgroups.minSubgroupSize && width <= device->subgroups.maxSubgroupSize),
            "the device has no sub-groups of %d", (int)width);
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        TYPE(PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO), .requiredSubgroupSize = width};
    VkSpecializationInfo constants = {call->constant_count, call->entries,
                                      call->constant_count * sizeof *call->constants, call->constants};
    VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO), .layout = call->layout,
                                        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                                  .pNext = width < 0 ? NULL : &subgroups,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = call->program->shader,
                                                  .pName = call->kernel->name, .pSpecializationInfo = &constants}};
    call->pipelines = realloc(call->pipelines, ++call->pipeline_count * sizeof *call->pipelines);
    REQUIRE(call->pipelines, "out of memory");
    VkPipeline *pipeline = &call->pipelines[call->pipeline_count - 1];
    CHECK(vkCreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, pipeline));
    vkCmdBindPipeline(call->commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline);
    vkCmdDispatch(call->commands, groups[0], groups[1], groups[2]);
    barrier(call->commands);
}

/* Cut this axis and the later ones into runs of equal work-groups that one dispatch can hold. */
static void split(struct call *call, const struct range *range, int axis, uint32_t groups[3]) {
    if (axis == 3) {
        dispatch(call, groups);
        return;
    }
    uint32_t total = range->global[axis], local = range->local[axis], earlier = call->constant_count;
    uint32_t most = call->program->device.limits.maxComputeWorkGroupCount[axis];
    for (uint32_t first = 0, size; first < total; first += groups[axis] * size) {
        size = total - first < local ? total - first : local;
        groups[axis] = (total - first) / size < most ? (total - first) / size : most;
        set_named(call, "workgroup_size", axis, size);
        set_named(call, "global_offset", axis, range->offset[axis] + first);
        set_named(call, "first_item", axis, first);
        set_named(call, "first_group", axis, first / local);
        set_named(call, "global_size", axis, total);
        set_named(call, "num_groups", axis, (total - 1) / local + 1);
        set_named(call, "enqueued_size", axis, local);
        split(call, range, axis + 1, groups);
        call->constant_count = earlier;
    }
}

static void check_range(const struct call *call, struct range *range) {
    const VkPhysicalDeviceLimits *limits = &call->program->device.limits;
    const int64_t *required = call->kernel->required_workgroup_size;
    uint64_t items = 1;
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (axis >= range->dimensions)
            range->global[axis] = range->local[axis] = 1;
        uint32_t local = range->local[axis];
        items *= local;
        REQUIRE(local && local <= limits->maxComputeWorkGroupSize[axis] &&
                    items <= limits->maxComputeWorkGroupInvocations,
                "the device cannot run work-groups of that size");
        REQUIRE(!required || (local == required[axis] && range->global[axis] % local == 0),
                "%s runs only whole groups of its reqd_work_group_size", call->kernel->name);
    }
}

/* Make the descriptor sets and the pipeline layout, and record the dispatches and the copies of images. */
static void run(struct call *call, const struct range *range) {
    const struct device *device = &call->program->device;
    uint32_t total = call->write_count[0] + call->write_count[1], sized = 0;
    VkDescriptorSetLayoutBinding *bindings = zeroed(total, sizeof *bindings);
    VkDescriptorPoolSize *sizes = zeroed(total, sizeof *sizes);
    VkDescriptorSetLayout layouts[SETS];
    for (int set = 0; set < SETS; set++) {
        for (uint32_t i = 0; i < call->write_count[set]; i++) {
            const VkWriteDescriptorSet *write = &call->writes[set][i];
            bindings[i] = (VkDescriptorSetLayoutBinding){write->dstBinding, write->descriptorType, 1,
                                                         VK_SHADER_STAGE_COMPUTE_BIT, NULL};
            sizes[sized++] = (VkDescriptorPoolSize){write->descriptorType, 1};
        }
        VkDescriptorSetLayoutCreateInfo info = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                                .bindingCount = call->write_count[set], .pBindings = bindings};
        CHECK(vkCreateDescriptorSetLayout(device->handle, &info, NULL, &layouts[set]));
    }
    VkDescriptorPoolCreateInfo room = {TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = SETS, .poolSizeCount = sized,
                                       .pPoolSizes = sizes};
    VkDescriptorSetAllocateInfo from = {TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorSetCount = SETS,
                                        .pSetLayouts = layouts};
    CHECK(vkCreateDescriptorPool(device->handle, &room, NULL, &from.descriptorPool));
    VkDescriptorSet sets[SETS];
    CHECK(vkAllocateDescriptorSets(device->handle, &from, sets));
    for (int set = 0; set < SETS; set++) {
        for (uint32_t i = 0; i < call->write_count[set]; i++)
            call->writes[set][i].dstSet = sets[set];
        vkUpdateDescriptorSets(device->handle, call->write_count[set], call->writes[set], 0, NULL);
    }
    VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_BYTES};
    VkPipelineLayoutCreateInfo whole = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = SETS,
                                        .pSetLayouts = layouts, .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &pushed};
    CHECK(vkCreatePipelineLayout(device->handle, &whole, NULL, &call->layout));

    vkCmdBindDescriptorSets(call->commands, VK_PIPELINE_BIND_POINT_COMPUTE, call->layout, 0, SETS, sets, 0, NULL);
    vkCmdPushConstants(call->commands, call->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_BYTES, call->values);
    barrier(call->commands);
    set_named(call, "work_dim", -1, range->dimensions);
    split(call, range, 0, (uint32_t[3]){0});
    for (const struct resource *each = call->made; each < call->made + call->kernel->args_count; each++)
        if (each->image_handle)
            vkCmdCopyImageToBuffer(call->commands, each->image_handle, VK_IMAGE_LAYOUT_GENERAL, each->buffer.buffer, 1,
                                   &each->region);
    barrier(call->commands);
    CHECK(vkEndCommandBuffer(call->commands));
    VkSubmitInfo submission = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &call->commands};
    CHECK(vkQueueSubmit(device->queue, 1, &submission, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(device->queue));

    for (size_t i = 0; i < call->pipeline_count; i++)
        vkDestroyPipeline(device->handle, call->pipelines[i], NULL);
    vkDestroyPipelineLayout(device->handle, call->layout, NULL);
    vkDestroyDescriptorPool(device->handle, from.descriptorPool, NULL);
    for (int set = 0; set < SETS; set++)
        vkDestroyDescriptorSetLayout(device->handle, layouts[set], NULL);
    free(call->pipelines), free(sizes), free(bindings);
}

static void launch(struct program *program, const char *name, const struct argument *args, uint32_t count,
                   struct range range) {
    const llspv_layout *layout = program->layout;
    struct call call = {.program = program};
    for (uint32_t i = 0; i < layout->kernels_count; i++)
        if (same(layout->kernels[i].name, name))
            call.kernel = &layout->kernels[i];
    REQUIRE(call.kernel, "the module has no kernel %s", name);
    REQUIRE(count == call.kernel->args_count, "%s takes %u arguments", name, call.kernel->args_count);
    check_range(&call, &range);

    uint32_t places = count + call.kernel->implicit_args_count;
    call.made = zeroed(places + 1, sizeof *call.made);
    call.entries = zeroed(places + layout->spec_constants_count, sizeof *call.entries);
    call.constants = zeroed(places + layout->spec_constants_count, sizeof *call.constants);
    for (int set = 0; set < SETS; set++)
        call.writes[set] =
            zeroed(places + 1 + layout->module_buffers_count + layout->literal_samplers_count, sizeof **call.writes);
    VkCommandBufferAllocateInfo from = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = program->pool,
                                        .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(program->device.handle, &from, &call.commands));
    CHECK(vkBeginCommandBuffer(call.commands, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));

    place_arguments(&call, args, places);
    run(&call, &range);
    for (uint32_t ordinal = 0; ordinal < count; ordinal++)
        if (args[ordinal].data && is_written(&call.kernel->args[ordinal]))
            memcpy(args[ordinal].data, memory_for(&call, args, ordinal)->mapped, args[ordinal].size);

    vkFreeCommandBuffers(program->device.handle, program->pool, 1, &call.commands);
    for (uint32_t index = 0; index <= places; index++)
        destroy(&program->device, &call.made[index]);
    free(call.made), free(call.entries), free(call.constants), free(call.values), free(call.writes[0]),
        free(call.writes[1]);
}

#endif
