"""Keeps loads away from device addresses that are null, or that stand for another kind of memory.

Lavapipe runs short branches, and the rest of a loop after its exit, with no lane active, and still performs a load
whose address is uniform. `p ? *p : 0`, or the end of a list, would crash it; so such a load reads elsewhere instead.
"""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.constants import Null, constant
from ...ir.types import BOOL, I32
from ...ir.values import Instruction, Value
from .addresses import FIRST_TAG_BESIDE_ADDRESSES, split_words
from .objects import DEVICE, NUMBER
from .pointer_facts import FunctionFacts, Pointer
from .values import PointerValues


class StrayLoads:
    def __init__(self, facts: FunctionFacts, values: PointerValues) -> None:
        self.values = values
        self.pointers = facts.pointers
        tests = [use for use in facts.uses if use.op == "icmp" and isinstance(use.operands[1], Null)]
        self._tested = {facts.pointers[test.operands[0]].start for test in tests}
        untested = [argument for argument in facts.function.arguments if argument not in self._tested]
        self._arguments = [facts.pointers[argument] for argument in untested if argument in facts.pointers]

    def divert(self, b: Builder, address: Value) -> Pointer:
        """The pointer to load from. Where `address` is null or is no device address, an argument stands in for it."""
        pointer = self.pointers[address]
        if pointer.address is None or not self.values.declarations.target.works_round("stray-loads"):
            return pointer
        safe = [argument.address for argument in self._arguments if argument.address is not None]
        tagged = [object for object in pointer.objects if object.has_memory and object.kind != DEVICE]
        start = pointer.start
        # Where no lane reaches a phi, it is zero.
        is_phi = isinstance(start, Instruction) and start.op == "phi"
        may_be_null = is_phi or start in self._tested or any(object.kind == NUMBER for object in pointer.objects)
        if not safe or not (tagged or may_be_null):
            return pointer
        # Each test is spelled so that the driver does not take it for that of the branch, and fold it.
        top_byte = b.lshr(split_words(b, pointer.address)[1], 24)
        is_invalid = b.compare("eq", top_byte, FIRST_TAG_BESIDE_ADDRESSES >> 24) if tagged else constant(BOOL, 0)
        if may_be_null:
            low, high = split_words(b, self.values.address(b, self.pointers[start]))
            is_null = b.compare("eq", b.or_(low, b.emit("OpBitReverse", I32, high)), 0)
            is_invalid = b.or_(is_invalid, is_null)
        diverted = Pointer()
        diverted.objects, diverted.address = pointer.objects, pointer.address
        diverted.diverted = b.select(is_invalid, safe[0], pointer.address)
        return diverted
