"""Runs jobs on the first OpenCL device that the process can see."""

import numpy as np
import pyopencl as cl

from llspv.vulkan.arguments import ADDRESSING, CHANNEL_ORDERS, CHANNEL_TYPES, Local, Sampler, Texels

from .jobs import Outcome, value_bytes

COPY_IN = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
IMAGE_TYPES = {
    "1d": cl.mem_object_type.IMAGE1D,
    "2d": cl.mem_object_type.IMAGE2D,
    "3d": cl.mem_object_type.IMAGE3D,
    "1d_array": cl.mem_object_type.IMAGE1D_ARRAY,
    "2d_array": cl.mem_object_type.IMAGE2D_ARRAY,
    "1d_buffer": cl.mem_object_type.IMAGE1D_BUFFER,
}


class Host:
    def __init__(self):
        self.context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)
        self.token = self.program = None

    def run(self, job):
        if job.program != self.token:
            self.program = cl.Program(self.context, job.code).build(job.build_options)
            self.token = job.program
        # The buffers behind this launch's images, which must outlive them.
        self.texels = []
        kernel = cl.Kernel(self.program, job.kernel)
        # One array passed twice is one buffer, so that the two arguments alias.
        distinct = {id(argument): self._create(argument) for argument in job.args}
        objects = [distinct[id(argument)] for argument in job.args]
        for ordinal, created in enumerate(objects):
            kernel.set_arg(ordinal, created)
        cl.enqueue_nd_range_kernel(self.queue, kernel, job.global_size, job.local_size, job.offset)
        self.queue.finish()

        memory = [ordinal for ordinal, argument in enumerate(job.args) if isinstance(argument, np.ndarray | Texels)]
        return Outcome({ordinal: self._read(objects[ordinal], job.args[ordinal]) for ordinal in memory})

    def _read(self, source, argument):
        model = argument.data if isinstance(argument, Texels) else argument
        if isinstance(argument, Texels):
            image, source = source, self._create(model)
            # pyopencl reads back only 2D and 3D images, but this copies any.
            cl._cl._enqueue_copy_image_to_buffer(self.queue, image, source, (0, 0, 0), model.shape[-2::-1], 0)
        array = np.empty(model.shape, model.dtype)
        cl.enqueue_copy(self.queue, array, source)
        return array

    def _create(self, argument):
        if argument is None:
            return None
        if isinstance(argument, np.ndarray):
            return cl.Buffer(self.context, COPY_IN, hostbuf=argument.tobytes())
        if isinstance(argument, Local):
            return cl.LocalMemory(argument.size)
        if isinstance(argument, Sampler):
            addressing = cl.addressing_mode.NONE + ADDRESSING.index(argument.addressing)
            filtering = getattr(cl.filter_mode, argument.filter.upper())
            return cl.Sampler(self.context, argument.normalized, addressing, filtering)
        if isinstance(argument, Texels):
            return self._create_image(argument)
        return value_bytes(argument)

    def _create_image(self, image):
        form = cl.ImageFormat(CHANNEL_ORDERS[image.channel_order], CHANNEL_TYPES[image.channel_type])
        sizes = image.data.shape[-2::-1]
        descriptor = cl.ImageDescriptor()
        descriptor.image_type = IMAGE_TYPES[image.kind]
        descriptor.shape = sizes[:-1] if image.kind.endswith("array") else sizes
        descriptor.array_size = sizes[-1] if image.kind.endswith("array") else 0
        descriptor.pitches = (0, 0)
        descriptor.num_mip_levels = descriptor.num_samples = 0
        if image.kind == "1d_buffer":
            texels = descriptor.buffer = self._create(image.data)
            self.texels.append(texels)
            return cl.Image(self.context, cl.mem_flags.READ_WRITE, form, desc=descriptor)
        descriptor.buffer = None
        return cl.Image(self.context, COPY_IN, form, desc=descriptor, hostbuf=image.data.tobytes())
