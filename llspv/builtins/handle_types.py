"""OpenCL's opaque types, under the names that mangled symbols and kernel metadata give them."""

from __future__ import annotations

from typing import Final

from ..ir.images import DIM_BUFFER
from ..ir.types import VOID, Type, handle

SAMPLER: Final = handle("spirv.Sampler")
EVENT: Final = handle("spirv.Event")
DEVICE_EVENT: Final = handle("spirv.DeviceEvent")
READ_PIPE: Final = handle("spirv.Pipe", (), (0,))
WRITE_PIPE: Final = handle("spirv.Pipe", (), (1,))

# The letters that stand for them in a signature's shape; every image is I.
BY_LETTER: Final = {
    "S": SAMPLER,
    "E": EVENT,
    "D": DEVICE_EVENT,
    "Q": handle("spirv.Queue"),
    "T": handle("spirv.ReserveId"),
    "R": READ_PIPE,
    "W": WRITE_PIPE,
}

_LETTERS: Final = {type: letter for letter, type in BY_LETTER.items()}
_PLAIN: Final = {"sampler": "S", "event": "E", "clkevent": "D", "queue": "Q", "reserveid": "T"}
_DIMS: Final = {"image1d": 0, "image2d": 1, "image3d": 2}
_ACCESS: Final = {"ro": 0, "wo": 1, "rw": 2, "read_only": 0, "write_only": 1, "read_write": 2}


def handle_letter(type: Type) -> str:
    return _LETTERS.get(type, "I")


def handle_named(name: str) -> Type | None:
    """The type of a mangled class name such as ocl_image2d_array_ro."""
    if not name.startswith("ocl_"):
        return None
    stem, _, access = name[4:].rpartition("_")
    return _handle(stem, access) if access in _ACCESS else _handle(name[4:], "")


def handle_declared(base_type: str, access: str, qualifiers: str) -> Type | None:
    """The type of a kernel argument, from its kernel_arg_base_type, _access_qual and _type_qual."""
    if "pipe" in qualifiers:
        return WRITE_PIPE if access == "write_only" else READ_PIPE
    if not base_type.endswith("_t"):
        return None
    stem = base_type[:-2]
    return _handle(stem if stem.startswith("image") else stem.replace("_", ""), access)


def _handle(stem: str, access: str) -> Type | None:
    if stem in _PLAIN:
        return BY_LETTER[_PLAIN[stem]]
    first, *traits = stem.split("_")
    if first not in _DIMS or not set(traits) <= {"array", "buffer", "depth", "msaa"}:
        return None
    dim = DIM_BUFFER if "buffer" in traits else _DIMS[first]
    depth, arrayed, multisampled = int("depth" in traits), int("array" in traits), int("msaa" in traits)
    return handle("spirv.Image", (VOID,), (dim, depth, arrayed, multisampled, 0, 0, _ACCESS.get(access, 0)))


def sampled_image(image: Type) -> Type:
    return handle("spirv.SampledImage", image.fields, image.numbers)
