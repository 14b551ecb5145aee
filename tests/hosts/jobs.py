"""What a host is asked to run, and what it answers. All of it can be pickled."""

from typing import NamedTuple

import numpy as np


class Linked(NamedTuple):
    """A buffer that holds device addresses: `links` maps a byte offset to (argument's ordinal, byte offset there)."""

    data: np.ndarray
    links: dict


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
    # What the host decoded from the printf buffer. OpenCL drivers print by themselves.
    printed: str = ""


def value_bytes(argument):
    return argument if isinstance(argument, bytes) else argument.tobytes()


def array_like(data, model):
    return np.frombuffer(bytearray(data), model.dtype, model.size).reshape(model.shape)
