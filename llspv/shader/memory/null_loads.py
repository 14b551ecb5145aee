"""Keeps loads away from the null device address.

Lavapipe runs short branches, and the rest of a loop after its exit, with no lane active, and still performs a load
whose address is uniform. `p ? *p : 0`, or the end of a list, would crash it; so such a load reads elsewhere instead.
"""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.constants import Null
from ...ir.types import I32
from ...ir.values import Instruction, Value
from .addresses import split_words
from .objects import NUMBER
from .survey import Pointer, Survey

_STEPS: Final = ("getelementptr", "addrspacecast", "bitcast")


class NullLoads:
    def __init__(self, survey: Survey) -> None:
        self.pointers = survey.pointers
        self._starts: dict[Value, Value] = {}
        tests = [use for use in survey.uses if use.op == "icmp" and isinstance(use.operands[1], Null)]
        self._tested = {self._start(test.operands[0]) for test in tests}
        untested = [argument for argument in survey.function.arguments if argument not in self._tested]
        self._arguments = [survey.pointers[argument] for argument in untested if argument in survey.pointers]

    def _start(self, address: Value) -> Value:
        """The pointer that `address` is an offset from."""
        path: list[Value] = []
        while address not in self._starts and isinstance(address, Instruction) and address.op in _STEPS:
            path.append(address)
            address = address.operands[0]
        start = self._starts.get(address, address)
        self._starts.update(dict.fromkeys(path, start))
        return start

    def divert(self, b: Builder, address: Value) -> Pointer:
        """The pointer to load from: `address`, or a buffer argument if that counts from null."""
        pointer = self.pointers[address]
        if pointer.address is None:
            return pointer
        start = self._start(address)
        base = self.pointers[start].address
        safe = [argument.address for argument in self._arguments if argument.address is not None]
        may_be_null = start in self._tested or any(object.kind == NUMBER for object in pointer.objects)
        if base is None or not safe or not may_be_null:
            return pointer
        low, high = split_words(b, base)
        # Spelled so that the driver does not take it for the kernel's own test, and fold it.
        is_null = b.compare("eq", b.or_(low, b.emit("OpBitReverse", I32, high)), 0)
        diverted = Pointer()
        diverted.objects, diverted.address = pointer.objects, b.select(is_null, safe[0], pointer.address)
        return diverted
