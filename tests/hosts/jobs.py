"""What a host is asked to run, and what it answers. All of it can be pickled."""

from typing import NamedTuple

import numpy as np

# OpenCL's cl_channel_order and cl_channel_type numbers.
CHANNEL_ORDERS = {"R": 0x10B0, "RG": 0x10B2, "RGBA": 0x10B5, "BGRA": 0x10B6, "DEPTH": 0x10BD}
CHANNEL_TYPES = {
    "SNORM8": 0x10D0, "SNORM16": 0x10D1, "UNORM8": 0x10D2, "UNORM16": 0x10D3,
    "SINT8": 0x10D7, "SINT16": 0x10D8, "SINT32": 0x10D9, "UINT8": 0x10DA, "UINT16": 0x10DB, "UINT32": 0x10DC,
    "SFLOAT16": 0x10DD, "SFLOAT32": 0x10DE,
}  # fmt: skip
ADDRESSING = ("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat")


class Local(NamedTuple):
    """A `local` pointer argument."""

    size: int


class Linked(NamedTuple):
    """A buffer that holds device addresses: `links` maps a byte offset to (argument's ordinal, byte offset there)."""

    data: np.ndarray
    links: dict


class Sampler(NamedTuple):
    normalized: bool = False
    addressing: str = "clamp_to_edge"
    filter: str = "nearest"

    @property
    def flags(self):
        """The value of the CLK_ constants that spell this sampler."""
        return self.normalized | ADDRESSING.index(self.addressing) << 1 | (0x20 if self.filter == "linear" else 0x10)


class Image(NamedTuple):
    """`data` is indexed [layer or z][y][x][channel], less the axes that `kind` lacks.

    `kind` is 1d, 2d, 3d, 1d_array, 2d_array or 1d_buffer. Integer texels are `normalized` to read as floats.
    """

    data: np.ndarray
    kind: str = "2d"
    normalized: bool = False
    order: str = ""
    mipmaps: tuple = ()

    @property
    def channel_order(self):
        return self.order or "RGBA"[: self.data.shape[-1]]

    @property
    def channel_type(self):
        number = "SFLOAT" if self.data.dtype.kind == "f" else "U" if self.data.dtype.kind == "u" else "S"
        if number != "SFLOAT":
            number += "NORM" if self.normalized else "INT"
        return f"{number}{8 * self.data.itemsize}"


class Job(NamedTuple):
    """One launch. Consecutive jobs with one `program` token share a build, and its program-scope variables."""

    program: str
    # A SPIR-V module, or OpenCL C for the driver's own compiler.
    code: bytes | str
    layout: dict | None
    build_options: str
    kernel: str
    args: tuple
    global_size: tuple
    local_size: tuple | None
    offset: tuple | None
    # Vulkan only: further 32-bit specialisation constants, by id.
    constants: dict | None = None


class Outcome(NamedTuple):
    # By ordinal: each buffer's and image's contents afterwards. An image with mipmaps gives a list of levels.
    arrays: dict
    printf_buffer: bytes = b""


def value_bytes(argument):
    return argument if isinstance(argument, bytes) else argument.tobytes()


def array_like(data, model):
    return np.frombuffer(data, model.dtype, model.size).reshape(model.shape).copy()
