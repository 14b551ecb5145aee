"""Types. They are interned, so they compare by identity."""

from __future__ import annotations

from typing import Final
from weakref import WeakValueDictionary

from mypy_extensions import mypyc_attr

from ..caches import CACHES

# A decoration is its name, then its operands, with enumerants by name too: ("Binding", 2), ("BuiltIn", "Position").
Decoration = tuple[str | int, ...]

# Address spaces, numbered as clang numbers them. The last two are llspv's own.
FUNCTION: Final = 0
GLOBAL: Final = 1
CONSTANT: Final = 2
LOCAL: Final = 3
GENERIC: Final = 4
USM_DEVICE: Final = 5
USM_HOST: Final = 6
INPUT: Final = 7
OUTPUT: Final = 8
CODE: Final = 9
PRIVATE: Final = 10
STORAGE_BUFFER: Final = 11
UNIFORM: Final = 12
PUSH_CONSTANT: Final = 13
KERNEL_PARAMETER: Final = 101  # nvptx's
PHYSICAL_BUFFER: Final = 200
IMAGE_TEXEL: Final = 201

# Traits: what a type holds at any depth. A function's traits let a pass skip it without a walk.
ODD_INTEGER: Final = 1  # a width other than 1, 8, 16, 32 and 64
ODD_VECTOR: Final = 2  # a length other than 2, 3, 4, 8 and 16, or lanes that are pointers
LONG_VECTOR: Final = 4  # more than 4 lanes
HAS_BOOL: Final = 8
HAS_POINTER: Final = 16
HAS_HANDLE: Final = 32
HAS_INT64: Final = 64
EMPTY_ARRAY: Final = 128
HAS_BFLOAT: Final = 256
HAS_GENERIC: Final = 512  # a pointer in the generic address space
ODD_SPACE: Final = 1024  # a pointer in a space that SPIR-V lacks, or has only by extension

# The `count` of an array whose length only the bound buffer gives.
RUNTIME: Final = -1


@mypyc_attr(weakrefs=True)
class Type:
    """`kind` is void, int, float, pointer, vector, array, struct or handle. Make one with the functions below."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.is_int = kind == "int"
        self.is_float = kind == "float"
        self.is_pointer = kind == "pointer"
        self.is_vector = kind == "vector"
        self.bits = 0  # of an int or float, or of a vector's lane
        self.signed = False  # only where Vulkan reads an integer's signedness: images and shader interfaces
        self.count = 1  # lanes or elements
        self.spec_id = -1  # the specialisation constant that gives an array's length
        self.element: Type = self  # of a vector or array; a typed pointer's pointee, void for an opaque one
        self.scalar: Type = self  # a vector's lane, else the type itself
        self.space = 0
        self.fields: tuple[Type, ...] = ()  # a struct's members, or a handle's type parameters
        self.packed = False
        self.name = ""  # of a handle, as in LLVM's target("spirv.Image", ...); and of `BF16`
        self.numbers: tuple[int, ...] = ()  # a handle's integer parameters
        self.decorations: tuple[Decoration, ...] = ()
        self.member_decorations: tuple[tuple[Decoration, ...], ...] = ()
        self.traits = 0

    def with_scalar(self, scalar: Type) -> Type:
        """The same number of lanes, of another type."""
        return vector(scalar, self.count) if self.is_vector else scalar

    def member(self, index: int) -> Type:
        return self.fields[index] if self.kind == "struct" else self.element

    def __repr__(self) -> str:
        if self.is_int:
            return f"{'s' if self.signed else 'i'}{self.bits}"
        if self.is_float:
            return self.name or {16: "half", 32: "float", 64: "double"}[self.bits]
        if self.is_pointer:
            pointee = "" if self.element is VOID else f" to {self.element}"
            return f"ptr addrspace({self.space}){pointee}" if self.space else f"ptr{pointee}"
        if self.is_vector:
            return f"<{self.count} x {self.element}>"
        if self.kind == "array":
            return f"[{'?' if self.count == RUNTIME or self.spec_id >= 0 else self.count} x {self.element}]"
        if self.kind == "struct":
            members = ", ".join([repr(field) for field in self.fields])
            return f"<{{ {members} }}>" if self.packed else f"{{ {members} }}"
        if self.kind == "handle":
            return f"target({', '.join([self.name, *map(repr, self.fields), *map(str, self.numbers)])})"
        return self.kind


# A type is the only one of its kind for as long as anything refers to it. `_recent` is the quicker way to most of them.
_living: Final[WeakValueDictionary[tuple[object, ...], Type]] = WeakValueDictionary()
_recent: Final[dict[tuple[object, ...], Type]] = CACHES.table()


def _find(key: tuple[object, ...]) -> Type | None:
    found = _recent.get(key)
    if found is None:
        found = _living.get(key)
        if found is not None:
            _recent[key] = found
    return found


def _new(kind: str, key: tuple[object, ...]) -> Type:
    made = _living[key] = _recent[key] = Type(kind)
    return made


VOID: Final = Type("void")


def integer(bits: int, signed: bool = False) -> Type:
    key = ("int", bits, signed)
    found = _find(key)
    if found is None:
        found = _new("int", key)
        found.bits, found.signed = bits, signed
        found.traits = {1: HAS_BOOL, 8: 0, 16: 0, 32: 0, 64: HAS_INT64}.get(bits, ODD_INTEGER)
    return found


def floating(bits: int) -> Type:
    key = ("float", bits)
    found = _find(key)
    if found is None:
        found = _new("float", key)
        found.bits = bits
    return found


def pointer(space: int, pointee: Type = VOID) -> Type:
    """Opaque, as all of LLVM's pointers are, unless `pointee` is given."""
    key = ("pointer", space, pointee)
    found = _find(key)
    if found is None:
        found = _new("pointer", key)
        found.space, found.element = space, pointee
        found.traits = HAS_POINTER | (HAS_GENERIC if space == GENERIC else 0)
        found.traits |= ODD_SPACE if space in (USM_DEVICE, USM_HOST, CODE, KERNEL_PARAMETER) else 0
    return found


def vector(element: Type, count: int) -> Type:
    key = ("vector", element, count)
    found = _find(key)
    if found is None:
        found = _new("vector", key)
        found.element = found.scalar = element
        found.count, found.bits = count, element.bits
        odd = element.is_pointer or count not in (2, 3, 4, 8, 16)
        found.traits = element.traits | (ODD_VECTOR if odd else 0) | (LONG_VECTOR if count > 4 else 0)
    return found


def lanes(element: Type, count: int) -> Type:
    """A vector, or the scalar itself for one lane."""
    return element if count == 1 else vector(element, count)


def array(element: Type, count: int, decorations: tuple[Decoration, ...] = (), spec_id: int = -1) -> Type:
    """With a `spec_id`, `count` is that specialisation constant's default."""
    key = ("array", element, count, decorations, spec_id)
    found = _find(key)
    if found is None:
        found = _new("array", key)
        found.element, found.count, found.decorations, found.spec_id = element, count, decorations, spec_id
        found.traits = element.traits | (EMPTY_ARRAY if count == 0 else 0)
    return found


def struct(
    fields: tuple[Type, ...],
    packed: bool = False,
    decorations: tuple[Decoration, ...] = (),
    member_decorations: tuple[tuple[Decoration, ...], ...] = (),
) -> Type:
    key = ("struct", fields, packed, decorations, member_decorations)
    found = _find(key)
    if found is None:
        found = _new("struct", key)
        found.fields, found.count, found.packed = fields, len(fields), packed
        found.decorations, found.member_decorations = decorations, member_decorations
        for field in fields:
            found.traits |= field.traits
    return found


def handle(name: str, fields: tuple[Type, ...] = (), numbers: tuple[int, ...] = ()) -> Type:
    """An opaque object: "spirv.X" becomes OpTypeX with these operands."""
    key = ("handle", name, fields, numbers)
    found = _find(key)
    if found is None:
        found = _new("handle", key)
        found.name, found.fields, found.numbers, found.traits = name, fields, numbers, HAS_HANDLE
    return found


BOOL: Final = integer(1)
I8: Final = integer(8)
I16: Final = integer(16)
I32: Final = integer(32)
I64: Final = integer(64)
F16: Final = floating(16)
F32: Final = floating(32)
F64: Final = floating(64)
# The high half of a float. It is 16 bits wide, as F16 is, so tell the two apart by identity.
BF16: Final = Type("float")
BF16.bits, BF16.name, BF16.traits = 16, "bfloat", HAS_BFLOAT
# Only intrinsics give one. It carries no data, and has no traits.
TOKEN: Final = Type("token")
