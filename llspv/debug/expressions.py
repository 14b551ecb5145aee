"""LLVM's expressions, which say how a variable follows from a value, as the operations that both debug sets have."""

from __future__ import annotations

from functools import lru_cache
from typing import Final

from .places import Expression

# Each one's number, and how many operands it has.
_OPERATIONS: Final = {
    "DW_OP_deref": (0, 0),
    "DW_OP_plus": (1, 0),
    "DW_OP_minus": (2, 0),
    "DW_OP_plus_uconst": (3, 1),
    "DW_OP_swap": (5, 0),
    "DW_OP_stack_value": (7, 0),
    "DW_OP_constu": (8, 1),
}
DEREFERENCE: Final = (0,)
FRAGMENT: Final = 9
# After `DW_OP_constu N`, this is how clang names the address space, which a SPIR-V pointer's type already does.
_IN_SPACE: Final = ["DW_OP_swap", "DW_OP_xderef"]


@lru_cache(maxsize=256)
def parse_expression(text: str) -> tuple[Expression | None, tuple[int, int] | None]:
    """The operations, or None if the sets lack one; then the offset and size of its bits, if it is about only some."""
    # `DW_OP_lit7` is short for `DW_OP_constu, 7`.
    words = text[text.find("(") + 1 : -1].replace("DW_OP_lit", "DW_OP_constu ").replace(",", " ").split()
    fragment = None
    if words[-3:-2] == ["DW_OP_LLVM_fragment"]:
        words, fragment = words[:-3], (int(words[-2]), int(words[-1]))
    operations: list[tuple[int, ...]] = []
    at = 0
    while at < len(words):
        if words[at] == "DW_OP_constu" and words[at + 2 : at + 4] == _IN_SPACE:
            at += 4
            continue
        number, count = _OPERATIONS.get(words[at], (-1, 0))
        operands = [int(word) for word in words[at + 1 : at + 1 + count]]
        if number < 0 or any(operand >> 32 for operand in operands):
            return None, fragment
        operations.append((number, *operands))
        at += 1 + count
    # A value is no address anyway.
    return () if operations == [_OPERATIONS["DW_OP_stack_value"][:1]] else tuple(operations), fragment
