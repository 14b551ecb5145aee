"""The versions of each function that a module needs: one for each combination of spaces, up to a limit.

Two guesses are tried, and kept if the whole module bears them out: that the constants which only generic pointers
reach can live in the constant space, and that every pointer in memory is a global one.
"""

from __future__ import annotations

from typing import Final

from ...ir.calls import callee_of
from ...ir.types import (
    CONSTANT,
    FUNCTION,
    GENERIC,
    GLOBAL,
    LOCAL,
)
from ...ir.values import Function, Instruction
from .origins import FROM_MEMORY, MOVABLE, UNKNOWN, Flow, Key, substitute

# A pointer with no origin is null, for which any space will do.
_SPACES: Final = {0: GLOBAL, **{1 << space: space for space in (FUNCTION, GLOBAL, CONSTANT, LOCAL)}}

_MAX_VERSIONS: Final = 8


class Plan:
    """The versions of each function that are needed, if movable constants and pointers in memory have these origins."""

    def __init__(self, flows: dict[Function, Flow], constants: int, memory: int) -> None:
        self.constants = constants
        self.memory = memory
        self.versions: dict[Flow, list[Key]] = {}
        self.keeps_generic = False
        self.constants_move = True
        self.memory_is_global = True
        self._pending: list[tuple[Flow, Key]] = []
        for flow in flows.values():
            if flow.is_fixed or not flow.parameters:
                self.version(flow, (UNKNOWN,) * len(flow.parameters))
        while self._pending:
            self._visit(*self._pending.pop())

    def settled(self, origins: int, key: Key) -> int:
        """The spaces alone."""
        origins = substitute(origins, key)
        guessed = (self.constants if origins & MOVABLE else 0) | (self.memory if origins & FROM_MEMORY else 0)
        return origins & ~(MOVABLE | FROM_MEMORY) | guessed

    def space(self, origins: int, key: Key) -> int:
        return _SPACES.get(self.settled(origins, key), GENERIC)

    def called(self, flow: Flow, key: Key, call: Instruction) -> tuple[Flow, Key]:
        callee, spaces = flow.flows[callee_of(call)], [self.settled(each, key) for each in flow.arguments_of(call)]
        return callee, self.version(callee, tuple([each if each in _SPACES else UNKNOWN for each in spaces]))

    def version(self, flow: Flow, key: Key) -> Key:
        keys = self.versions.setdefault(flow, [])
        if key not in keys and len(keys) >= _MAX_VERSIONS:
            self.constants_move &= MOVABLE not in key
            key = (UNKNOWN,) * len(key)
        if key not in keys:
            keys.append(key)
            self._pending.append((flow, key))
        return key

    def _visit(self, flow: Flow, key: Key) -> None:
        mixed = [each for origins in flow.combinations if (each := self.settled(origins, key)) not in _SPACES]
        self.keeps_generic |= bool(mixed) or flow.needs_generic
        self.constants_move &= not any(each & MOVABLE for each in [*mixed, self.settled(flow.writable, key)])
        self.memory_is_global &= self.settled(flow.contained, key) in (0, 1 << GLOBAL)
        for call in flow.calls:
            self.called(flow, key, call)


def best_plan(flows: dict[Function, Flow], has_constants: bool, is_closed: bool) -> Plan:
    for memory in [1 << GLOBAL, UNKNOWN] if is_closed else [UNKNOWN]:
        for constants in [MOVABLE, 1 << GLOBAL] if has_constants else [1 << GLOBAL]:
            plan = Plan(flows, constants, memory)
            if plan.constants_move and (memory == UNKNOWN or (plan.memory_is_global and not plan.keeps_generic)):
                return plan
    raise AssertionError("the last plan guesses nothing")
