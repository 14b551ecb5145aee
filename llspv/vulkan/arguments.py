"""What a caller passes to a kernel besides arrays and numbers, and the bytes and hidden arguments made from it."""

from __future__ import annotations

import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..layout import ArgumentLayout

Array = NDArray[Any]

# OpenCL's cl_channel_order and cl_channel_type numbers.
CHANNEL_ORDERS: Final = {"R": 0x10B0, "RG": 0x10B2, "RGBA": 0x10B5, "BGRA": 0x10B6, "DEPTH": 0x10BD}
CHANNEL_TYPES: Final = {
    "SNORM8": 0x10D0, "SNORM16": 0x10D1, "UNORM8": 0x10D2, "UNORM16": 0x10D3,
    "SINT8": 0x10D7, "SINT16": 0x10D8, "SINT32": 0x10D9, "UINT8": 0x10DA, "UINT16": 0x10DB, "UINT32": 0x10DC,
    "SFLOAT16": 0x10DD, "SFLOAT32": 0x10DE,
}  # fmt: skip
ADDRESSING: Final = ("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat")
_ELEMENTS: Final = {"short": "i2", "int": "i4", "long": "i8", "half": "f2", "float": "f4", "double": "f8"}


class LaunchError(Exception):
    """The device lacks what a module or a call needs, or a call's arguments do not fit the kernel."""


class Local(NamedTuple):
    """The bytes of local memory for a `local` pointer argument."""

    size: int


class Sampler(NamedTuple):
    """`addressing` is one of ADDRESSING, and `filter` is nearest or linear."""

    normalized: bool = False
    addressing: str = "clamp_to_edge"
    filter: str = "nearest"

    @property
    def flags(self) -> int:
        """The value of the CLK_ constants that spell this sampler."""
        return self.normalized | ADDRESSING.index(self.addressing) << 1 | (0x20 if self.filter == "linear" else 0x10)


class Texels(NamedTuple):
    """An image in the host's memory. `data` is indexed [layer or z][y][x][channel], less the axes that `kind` lacks.

    `kind` is 1d, 2d, 3d, 1d_array, 2d_array or 1d_buffer. Integer texels are `normalized` to read as floats.
    """

    data: Array
    kind: str = "2d"
    normalized: bool = False
    order: str = ""
    mipmaps: tuple[Array, ...] = ()

    @property
    def channel_order(self) -> str:
        return self.order or "RGBA"[: self.data.shape[-1]]

    @property
    def channel_type(self) -> str:
        dtype = self.data.dtype
        whole = "NORM" if self.normalized else "INT"
        number = {"f": "SFLOAT", "i": f"S{whole}", "u": f"U{whole}"}.get(dtype.kind, dtype.kind)
        return f"{number}{8 * dtype.itemsize}"


# What each name in a kernel's `implicit_args` asks for, given the image or sampler that it derives from.
IMPLICIT: Final[dict[str, Callable[[Any], Any]]] = {
    "channel_order": lambda image: np.uint32(CHANNEL_ORDERS[image.channel_order]),
    "channel_data_type": lambda image: np.uint32(CHANNEL_TYPES[image.channel_type]),
    "image": lambda image: image,
    "sampler_flags": lambda sampler: np.uint32(sampler.flags),
    "integer_sampler": lambda sampler: sampler._replace(filter="nearest"),
    "normalized_sampler": lambda sampler: sampler._replace(normalized=True),
    "normalized_integer_sampler": lambda sampler: sampler._replace(normalized=True, filter="nearest"),
}


def plain(array: Array) -> Array:
    """The array, if a device can make sense of its bytes."""
    if array.dtype.hasobject or not array.dtype.isnative:
        raise LaunchError(f"a device cannot read an array of the dtype '{array.dtype}'; convert it with astype")
    return array


def check_elements(type_name: str | None, dtype: np.dtype[Any]) -> None:
    """Refuse numbers that are not those of a pointer's declared type. Bytes and records may stand for anything."""
    found = re.fullmatch(r"u?(short|int|long|half|float|double)\d*\*", type_name or "")
    if found is None or dtype.kind not in "iufc" or dtype.itemsize == 1:
        return
    given = {"u": "i", "c": "f"}.get(dtype.kind, dtype.kind) + str(dtype.itemsize // (2 if dtype.kind == "c" else 1))
    if given != _ELEMENTS[found[1]]:
        wanted = np.dtype(_ELEMENTS[found[1]])
        raise LaunchError(f"it is a {type_name}, and the array has {dtype}; convert it with astype(np.{wanted})")


def value_bytes(place: ArgumentLayout, argument: object) -> bytes:
    """A number is converted to a scalar parameter's type. Anything else gives its bytes, as to `clSetKernelArg`."""
    size, type = place["size"], place.get("type")
    if type == "float" and isinstance(argument, (float, int, Real)):
        return np.array(argument, f"f{size}").tobytes()
    if type == "int" and isinstance(argument, (int, Integral, np.bool_)):
        number = int(argument)
        # LLVM's integers have no sign, so either range will do.
        if not -(1 << 8 * size - 1) <= number < 1 << 8 * size:
            raise LaunchError(f"{number} does not fit in {8 * size} bits")
        return number.to_bytes(size, "little", signed=number < 0)
    if type == "int" and isinstance(argument, Real):
        raise LaunchError(f"it takes an integer, not {argument!r}")
    if isinstance(argument, (np.generic, np.ndarray)):
        argument = plain(np.asarray(argument)).tobytes()
    if not isinstance(argument, bytes):
        raise LaunchError(f"it takes {size} bytes, as a NumPy value or as bytes, not {argument.__class__.__name__}")
    if len(argument) != size:
        raise LaunchError(f"it takes {size} bytes, not {len(argument)}")
    return argument
