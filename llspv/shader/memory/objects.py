"""The regions of memory that a pointer can be in, and how the module uses each."""

from __future__ import annotations

from typing import Final

from ...ir.types import CONSTANT, FUNCTION, GENERIC, GLOBAL, LOCAL, PRIVATE, STORAGE_BUFFER, VOID, Type
from ...ir.values import Value
from ...legalize.words.stored_pointers import FIRST_HANDLE_SPACE

# No value needs more: four doubles.
MAX_ALIGNMENT: Final = 32

# The kinds of object that have no memory: null, a constant made into a pointer, and an address from outside.
NULL: Final = "null"
NUMBER: Final = "number"
UNKNOWN: Final = "unknown"
# The host fills these: all that device addresses reach, a buffer argument, a by-value argument, and what
# HLSL binds: a descriptor or an array of them, push constants, an input or an output.
DEVICE: Final = "device"
BUFFER: Final = "buffer"
BY_VALUE: Final = "by value"
RESOURCE: Final = "resource"
# Only the module fills these: the buffer of program-scope data, work-group memory and an invocation's own.
PROGRAM: Final = "program"
WORKGROUP: Final = "workgroup"
OWN: Final = "own"

# The address spaces, besides the generic one, that a pointer to each kind may have.
_SPACES: Final[dict[str, tuple[int, ...]]] = {
    DEVICE: (GLOBAL, CONSTANT),
    BUFFER: (GLOBAL, CONSTANT),
    BY_VALUE: (FUNCTION,),
    PROGRAM: (GLOBAL, CONSTANT, FUNCTION, PRIVATE, STORAGE_BUFFER),
    WORKGROUP: (LOCAL,),
    OWN: (FUNCTION, PRIVATE, CONSTANT, GLOBAL),
}


class Object:
    def __init__(self, kind: str, source: Value | None = None, content: Type = VOID, space: int = GLOBAL) -> None:
        self.kind = kind
        # The argument, alloca or variable, and its type; None and void for several variables laid end to end.
        self.source = source
        self.content = content
        # The address space that it was declared in, FUNCTION for an invocation's own, or that of its handles.
        self.space = space
        self.size = 0
        self.has_memory = kind not in (NULL, NUMBER, UNKNOWN)
        self.from_host = kind in (DEVICE, BUFFER, BY_VALUE, RESOURCE)
        # Tells it from the other objects that the same function can reach.
        self.tag = 0
        # Its address becomes a number, or is kept in memory.
        self.exposed = False
        # Its address is compared; with one that may be null or in another object; and for which is the greater.
        self.compared = False
        self.identified = False
        self.ordered = False
        # It is an argument that the host may pass as another too.
        self.is_aliasable = False
        # It is an array of descriptors.
        self.is_array = False
        # How many `Pointer.coordinates` say where in it a pointer is.
        self.coordinate_count = 0
        # Each distinct (type, alignment, is a store) of plain accesses, and the types of atomic ones.
        self.accesses: dict[tuple[Type, int, bool], None] = {}
        self.atomics: dict[Type, None] = {}
        # The greatest power of two that divides the start and length of every copy, and of every constant fill.
        self.copy_granule = 0
        self.fill_granule = 0
        self.read = False
        self.written = False
        self.volatile = False

    @property
    def used(self) -> bool:
        return self.read or self.written

    @property
    def is_nullable(self) -> bool:
        """Whether it is an argument for which the kernel would notice null."""
        return self.kind == BUFFER and (self.exposed or self.identified)

    @property
    def access(self) -> str:
        """As the layout file spells it."""
        return ("none", "read", "write", "read_write")[self.read + 2 * self.written]

    def fits(self, space: int) -> bool:
        """Whether a pointer of that address space can be in this object."""
        if space >= FIRST_HANDLE_SPACE:
            return space == self.space
        spaces = _SPACES.get(self.kind)
        if space == GENERIC or spaces is None:
            return True
        if self.kind == OWN and self.source is not None:
            # clang keeps the address of a vtable, which is a global constant, in a private pointer.
            return space in (self.source.type.space, FUNCTION, PRIVATE)
        return space in spaces
