"""What is known of each pointer, and of each function's use of memory."""

from __future__ import annotations

from typing import Final

from ...ir.constants import i32
from ...ir.types import GENERIC
from ...ir.values import INBOUNDS, Function, Instruction, Module, Value
from ...legalize.access import alignment_at
from .objects import MAX_ALIGNMENT, Object
from .offsets import START, Offset, Term, decompose, simplify

# Operations whose pointer result is their first operand, perhaps in another address space.
CASTS: Final = frozenset({
    "addrspacecast", "bitcast", "freeze", "OpCopyObject", "OpPtrCastToGeneric", "OpGenericCastToPtr",
})  # fmt: skip
CHECKED_CAST: Final = "OpGenericCastToPtrExplicit"
BARRIERS: Final = frozenset({"OpControlBarrier", "OpMemoryBarrier"})
COPIES: Final = frozenset({"llvm.memcpy", "llvm.memmove"})

_NO_TERMS: Final[list[Term]] = []
_NO_TAG: Final = i32(0)


class Pointer:
    """What is known of a pointer, or of a number that becomes one."""

    __slots__ = (
        "address", "constant", "diverted", "granule", "objects", "offset", "queued", "readers", "space", "tag", "terms",
        "users", "varies", "wraps",
    )  # fmt: skip

    def __init__(self) -> None:
        self.objects: tuple[Object, ...] = ()
        # A power of two that divides its offset.
        self.granule = MAX_ALIGNMENT
        # As `Object.indexed` and `Object.wraps`.
        self.varies = False
        self.wraps = False
        # What a getelementptr adds, or where a variable starts in its object.
        self.constant = 0
        self.terms = _NO_TERMS
        # The analysis: only objects that fit `space` get in. They flow on to `users`; `readers` are loads through it.
        self.space = GENERIC
        self.users: list[Pointer] = []
        self.readers: list[Instruction] | None = None
        self.queued = False
        # Its value, once lowered: `address` if it may be a device address, else `tag` and `offset`.
        self.tag: Value = _NO_TAG
        self.offset: Offset = START
        self.address: Value | None = None
        # The device address to access, if that is not `address`.
        self.diverted: Value | None = None


class Survey:
    """What one function does with memory."""

    def __init__(self, function: Function) -> None:
        self.function = function
        # The objects of its own arguments and allocas.
        self.objects: list[Object] = []
        # The pointers that are no instruction's result: arguments, variables and constants.
        self.roots: list[Pointer] = []
        # The instructions that use a pointer and give none, and the barriers.
        self.uses: list[Instruction] = []
        self.pointers: dict[Value, Pointer] = {}
        self.to_numbers: list[Instruction] = []
        self.from_numbers: list[Instruction] = []


def measure(module: Module, gep: Instruction, pointer: Pointer) -> None:
    """Record in `pointer` what the getelementptr adds."""
    pointer.constant, terms = decompose(module.layout, gep)
    pointer.granule = alignment_at(pointer.granule, pointer.constant)
    if terms:
        pointer.terms = [simplify(term) for term in terms]
        pointer.varies = True
        pointer.wraps = module.layout.pointer_bits == 32 and not gep.flags & INBOUNDS
        for _, stride in pointer.terms:
            pointer.granule = alignment_at(pointer.granule, stride)
