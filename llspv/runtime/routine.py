"""A row of the run-time table: the C prototype that a declaration must have, and what its calls become."""

from __future__ import annotations

from ..ir.builder import Rule
from ..ir.ops import POINTER_CASTS
from ..ir.types import Type
from ..ir.values import Function, Instruction, Value


def uncast(address: Value) -> Value:
    while isinstance(address, Instruction) and address.op in POINTER_CASTS:
        address = address.operands[0]
    return address


class Routine:
    """`prototypes` has a word for each form of the function: a letter for its result, then one for each parameter.

    f is a float of `width` bits, i an integer, p a pointer, v nothing and ? anything.
    """

    def __init__(self, prototypes: str, expand: Rule, width: int = 0) -> None:
        self.prototypes = prototypes.split()
        self.expand = expand
        self.width = width

    def suits(self, function: Function) -> bool:
        letters = [self._letter(type) for type in (function.result, *[each.type for each in function.arguments])]
        return any(
            len(word) == len(letters) and all(wanted in ("?", letters[at]) for at, wanted in enumerate(word))
            for word in self.prototypes
        )

    def _letter(self, type: Type) -> str:
        if type.is_float:
            return "f" if type.bits == self.width and not type.name else ""
        return {"int": "i", "pointer": "p", "void": "v"}.get(type.kind, "")
