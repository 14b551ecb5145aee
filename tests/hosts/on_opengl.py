"""Runs jobs on OpenGL through ARB_gl_spirv, without a display. It knows a module by its layout file alone."""

import contextlib
import ctypes
import functools

import numpy as np

from llspv.printf import decode
from llspv.vulkan.arguments import IMPLICIT, Texels
from llspv.vulkan.ranges import GroupLimits, split

from .jobs import Outcome, array_like, value_bytes

EGL_PLATFORM_SURFACELESS, EGL_OPENGL_API = 0x31DD, 0x30A2
# Major version 4, minor version 5, the core profile, and the list's end.
EGL_CONTEXT = (0x3098, 4, 0x30FB, 5, 0x30FD, 1, 0x3038)
STORAGE_BUFFER, UNIFORM_BUFFER, DYNAMIC_READ, READ_WRITE, ALL_BARRIERS = 0x90D2, 0x8A11, 0x88E9, 0x88BA, 0xFFFFFFFF
COMPUTE_SHADER, BINARY_SPIR_V, COMPILE_STATUS, LINK_STATUS = 0x91B9, 0x9551, 0x8B81, 0x8B82
PACK_ALIGNMENT, UNPACK_ALIGNMENT = 0x0D05, 0x0CF5
TEXTURES = {"1d": 0x0DE0, "2d": 0x0DE1, "3d": 0x806F, "1d_array": 0x8C18, "2d_array": 0x8C1A, "1d_buffer": 0x8C2A}
# By channel type: the type of the client's data, and the internal formats with one, two and four channels.
FORMATS = {
    "UNORM8": (0x1401, 0x8229, 0x822B, 0x8058), "SNORM8": (0x1400, 0x8F94, 0x8F95, 0x8F97),
    "UNORM16": (0x1403, 0x822A, 0x822C, 0x805B), "SNORM16": (0x1402, 0x8F98, 0x8F99, 0x8F9B),
    "UINT8": (0x1401, 0x8232, 0x8238, 0x8D7C), "SINT8": (0x1400, 0x8231, 0x8237, 0x8D8E),
    "UINT16": (0x1403, 0x8234, 0x823A, 0x8D76), "SINT16": (0x1402, 0x8233, 0x8239, 0x8D88),
    "UINT32": (0x1405, 0x8236, 0x823C, 0x8D70), "SINT32": (0x1404, 0x8235, 0x823B, 0x8D82),
    "SFLOAT16": (0x140B, 0x822D, 0x822F, 0x881A), "SFLOAT32": (0x1406, 0x822E, 0x8230, 0x8814),
}  # fmt: skip
# RED, RG and RGBA, then their _INTEGER forms.
CHANNELS = ((0x1903, 0x8227, 0x1908), (0x8D94, 0x8228, 0x8D99))
# The least that OpenGL guarantees.
LIMITS = GroupLimits((1024, 1024, 64), 1024, (65535,) * 3)

egl = ctypes.CDLL("libEGL.so.1")
for returns_pointer in (egl.eglGetProcAddress, egl.eglGetPlatformDisplay, egl.eglCreateContext):
    returns_pointer.restype = ctypes.c_void_p


@functools.cache
def _function(name):
    return ctypes.CFUNCTYPE(ctypes.c_uint)(egl.eglGetProcAddress(f"gl{name}".encode()))


def gl(name, *arguments):
    result = _function(name)(*arguments)
    if error := _function("GetError")():
        raise RuntimeError(f"gl{name} gave the error {error:#x}")
    return result


def _words(values):
    return (ctypes.c_uint * len(values))(*values)


def _create(scope, kind, *target):
    name = _words([0])
    gl(f"Create{kind}", *target, 1, name)
    scope.callback(gl, f"Delete{kind}", 1, name)
    return name[0]


def _require(kind, name, status):
    done, log = ctypes.c_int(), ctypes.create_string_buffer(2000)
    gl(f"Get{kind}iv", name, status, ctypes.byref(done))
    if not done.value:
        gl(f"Get{kind}InfoLog", name, len(log), None, log)
        raise RuntimeError(f"the {kind.lower()} does not build: {log.value.decode()}")


class Buffer:
    def __init__(self, scope, data, multiple=4):
        self.name, self.size = _create(scope, "Buffers"), max(1, -(-len(data) // multiple)) * multiple
        gl("NamedBufferData", self.name, ctypes.c_ssize_t(self.size), bytes(data).ljust(self.size, b"\0"), DYNAMIC_READ)

    def bind(self, binding, target=STORAGE_BUFFER):
        gl("BindBufferBase", target, binding, self.name)

    def read(self):
        data = ctypes.create_string_buffer(self.size)
        gl("GetNamedBufferSubData", self.name, ctypes.c_ssize_t(0), ctypes.c_ssize_t(self.size), data)
        return data.raw


class Texture:
    def __init__(self, scope, image):
        column, sizes = image.data.shape[-1] // 2, image.data.shape[-2::-1]
        client_type, *formats = FORMATS[image.channel_type]
        self.format, self.size = formats[column], image.data.nbytes
        self.client = CHANNELS["INT" in image.channel_type][column], client_type
        self.name = _create(scope, "Textures", TEXTURES[image.kind])
        if image.kind == "1d_buffer":
            texels = Buffer(scope, image.data.tobytes())
            gl("TextureBuffer", self.name, self.format, texels.name)
            self.read = texels.read
        else:
            gl(f"TextureStorage{len(sizes)}D", self.name, 1, self.format, *sizes)
            origin = [0] * len(sizes)
            gl(f"TextureSubImage{len(sizes)}D", self.name, 0, *origin, *sizes, *self.client, image.data.tobytes())

    def bind(self, binding):
        gl("BindImageTexture", binding, self.name, 0, True, 0, READ_WRITE, self.format)

    def read(self):
        data = ctypes.create_string_buffer(self.size)
        gl("GetTextureImage", self.name, 0, *self.client, self.size, data)
        return data.raw


def _link(scope, job, constants):
    shader, program = gl("CreateShader", COMPUTE_SHADER), gl("CreateProgram")
    scope.callback(gl, "DeleteShader", shader)
    scope.callback(gl, "DeleteProgram", program)
    gl("ShaderBinary", 1, _words([shader]), BINARY_SPIR_V, job.code, len(job.code))
    gl(
        "SpecializeShaderARB",
        shader,
        job.kernel.encode(),
        len(constants),
        _words(constants),
        _words(constants.values()),
    )
    _require("Shader", shader, COMPILE_STATUS)
    gl("AttachShader", program, shader)
    gl("LinkProgram", program)
    _require("Program", program, LINK_STATUS)
    return program


def _bind_arguments(scope, kernel, args, constants):
    """Gives the buffers and textures by the `id` of their arguments, so that one array passed twice aliases."""
    memory, blocks = {}, {}
    derived = [(place, IMPLICIT[place["name"]](args[place["ordinal"]])) for place in kernel.get("implicit_args", ())]
    for place, argument in [*zip(kernel["args"], args, strict=True), *derived]:
        if place["kind"] == "local":
            constants[place["spec_id"]] = -(-argument.size // place["element_size"])
        elif place["kind"] == "value":
            block, end = blocks.setdefault(place["binding"], bytearray()), place["offset"] + place["size"]
            block.extend(bytes(max(0, end - len(block))))
            memoryview(block)[place["offset"] : end] = value_bytes(argument)
        else:
            if argument is None and "null_spec_id" in place:
                constants[place["null_spec_id"]] = 1
            if id(argument) not in memory:
                data = b"" if argument is None or isinstance(argument, Texels) else argument.tobytes()
                memory[id(argument)] = Texture(scope, argument) if isinstance(argument, Texels) else Buffer(scope, data)
            memory[id(argument)].bind(place["binding"])
    for binding, block in blocks.items():
        Buffer(scope, block, 16).bind(binding, UNIFORM_BUFFER)
    return memory


class Host:
    def __init__(self):
        display = ctypes.c_void_p(egl.eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS, None, None))
        assert egl.eglInitialize(display, None, None) and egl.eglBindAPI(EGL_OPENGL_API)
        context = ctypes.c_void_p(egl.eglCreateContext(display, None, None, _words(EGL_CONTEXT)))
        assert context and egl.eglMakeCurrent(display, None, None, context)
        gl("PixelStorei", PACK_ALIGNMENT, 1)
        gl("PixelStorei", UNPACK_ALIGNMENT, 1)
        self.token, self.scope, self.module_buffers = None, contextlib.ExitStack(), {}

    def _load(self, job):
        self.scope.close()
        self.token = job.program
        self.module_buffers = {
            place["binding"]: Buffer(self.scope, bytes.fromhex(place["data"]).ljust(place["size"], b"\0"))
            for place in job.layout.get("module_buffers", ())
        }

    def run(self, job):
        if job.program != self.token:
            self._load(job)
        for binding, buffer in self.module_buffers.items():
            buffer.bind(binding)
        printed = self.module_buffers[job.layout["printf"]["binding"]] if "printf" in job.layout else None
        if printed:
            gl("NamedBufferSubData", printed.name, ctypes.c_ssize_t(0), ctypes.c_ssize_t(4), bytes(4))

        kernel = next(each for each in job.layout["kernels"] if each["name"] == job.kernel)
        required = kernel["required_workgroup_size"]
        local_size = job.local_size or (() if required else (1,) * len(job.global_size))
        ids = job.layout["spec_constants"]
        with contextlib.ExitStack() as scope:
            constants = dict(job.constants or {})
            memory = _bind_arguments(scope, kernel, job.args, constants)
            for groups, known in split(job.global_size, local_size, job.offset or (), required, LIMITS):
                gl("UseProgram", _link(scope, job, {ids[name]: known[name] for name in known.keys() & ids} | constants))
                gl("DispatchCompute", *groups)
            gl("MemoryBarrier", ctypes.c_uint(ALL_BARRIERS))
            arrays = {
                ordinal: array_like(memory[id(each)].read(), each.data if isinstance(each, Texels) else each)
                for ordinal, each in enumerate(job.args)
                if isinstance(each, np.ndarray | Texels)
            }
        return Outcome(arrays, decode(job.layout, printed.read()) if printed else "")
