"""What is known of each pointer, and of each function's use of memory."""

from __future__ import annotations

from typing import Final

from ...ir.constants import i32
from ...ir.types import GENERIC
from ...ir.values import INBOUNDS, Function, Instruction, Module, Value
from ...legalize.access import alignment_at
from .objects import MAX_ALIGNMENT, Object
from .offsets import ORIGIN, START, Offset, Term, decompose, simplify

CHECKED_CAST: Final = "OpGenericCastToPtrExplicit"
BARRIERS: Final = frozenset({"OpControlBarrier", "OpMemoryBarrier"})
# Of a handle and a coordinate: a pointer to all the channels of that texel.
TEXEL_POINTER: Final = "OpImageTexelPointer"
COMPARISONS: Final = frozenset({"icmp", "OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff"})
COPIES: Final = frozenset({"llvm.memcpy", "llvm.memmove"})

_NO_TERMS: Final[list[Term]] = []
_ZERO: Final = i32(0)


class Pointer:
    """What is known of a pointer."""

    __slots__ = (
        "address", "constant", "coordinates", "diverted", "granule", "is_start", "objects", "offset", "queued",
        "space", "start", "tag", "terms", "users", "wraps",
    )  # fmt: skip

    def __init__(self, space: int = GENERIC) -> None:
        self.objects: tuple[Object, ...] = ()
        # A power of two that divides its offset.
        self.granule = MAX_ALIGNMENT
        # Its offset is right only modulo 2^32, as 32-bit arithmetic that may wrap leaves it.
        self.wraps = False
        # It is the start of the memory behind a handle, whatever that handle's own offset.
        self.is_start = False
        # The value that it is an offset from.
        self.start: Value = _ZERO
        # What a getelementptr adds, or where a variable starts in its object.
        self.constant = 0
        self.terms = _NO_TERMS
        # The analysis: only objects that fit `space` get in. They flow on to `users`.
        self.space = space
        self.users: list[Pointer] = []
        self.queued = False
        # Its value, once lowered: `address` if it may be a device address, else `tag`, `offset` and `coordinates`.
        self.tag: Value = _ZERO
        self.offset: Offset = START
        self.coordinates = ORIGIN
        self.address: Value | None = None
        # The device address to access, if that is not `address`.
        self.diverted: Value | None = None

    @property
    def coordinate_count(self) -> int:
        return max([object.coordinate_count for object in self.objects], default=0)

    @property
    def has_one_tag(self) -> bool:
        return len(self.objects) == 1 and self.objects[0].has_memory and not self.objects[0].is_nullable


class FunctionFacts:
    """What one function does with memory."""

    def __init__(self, function: Function) -> None:
        self.function = function
        # The objects of its own arguments and allocas.
        self.objects: list[Object] = []
        # The pointers that are made of no other: arguments, allocas, variables and constants.
        self.roots: list[Pointer] = []
        # The instructions that use a pointer and give none, the loads of handles, and the barriers.
        self.uses: list[Instruction] = []
        # The objects that it accesses.
        self.used: set[Object] = set()
        self.pointers: dict[Value, Pointer] = {}
        self.to_numbers: list[Instruction] = []
        # The casts of numbers to pointers, and the loads of handles.
        self.from_numbers: list[Instruction] = []


def measure(module: Module, gep: Instruction, pointer: Pointer) -> None:
    """Record in `pointer` what the getelementptr adds."""
    pointer.constant, terms = decompose(module.layout, gep)
    pointer.granule = alignment_at(pointer.granule, pointer.constant)
    if terms:
        pointer.terms = [simplify(term) for term in terms]
        pointer.wraps = module.layout.pointer_bits == 32 and not gep.flags & INBOUNDS
        for _, stride in pointer.terms:
            pointer.granule = alignment_at(pointer.granule, stride)
