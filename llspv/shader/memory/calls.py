"""Calls of shared functions: a pointer goes as its tag and its offset, and an image as its variable.

What every call passes alike needs no parameter, so callers are lowered first.
"""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.cfg import callees
from ...ir.constants import Scalar
from ...ir.values import Argument, Function, Instruction, Value, Variable
from ...legalize.words.stored_pointers import is_opaque
from .handles import Handles
from .pointer_facts import Pointer
from .values import PointerValues, is_same


def reached_from(*entries: Function) -> list[Function]:
    """These entry points, and all that they call at any depth."""
    functions, seen = list(entries), set(entries)
    for function in functions:
        found = [callee for callee in callees(function) if callee not in seen]
        seen.update(found)
        functions += found
    return functions


class SharedCalls:
    def __init__(self, functions: list[Function], parameters: dict[Argument, Pointer]) -> None:
        self.sites: dict[Function | None, list[Instruction]] = {function: [] for function in functions}
        self._parameters = parameters

    def send(self, values: PointerValues, handles: Handles, b: Builder, call: Instruction) -> None:
        if call.callee is None or call.callee not in self.sites:
            return
        operands: list[Value] = []
        for parameter, operand in zip(call.callee.arguments, call.operands, strict=True):
            if is_opaque(parameter.type):
                operands += values.parts(b, values.pointers[operand], self._parameters[parameter])
            else:
                operands.append(handles.variables.get(operand, operand))
        call.operands = operands
        self.sites[call.callee].append(call)

    def receive(self, function: Function, values: PointerValues, handles: Handles) -> None:
        signature = _Signature(self.sites[function])
        for parameter in function.arguments:
            if is_opaque(parameter.type):
                values.assemble(self._parameters[parameter], [signature.take(""), signature.take(parameter.name)])
            elif parameter.type.kind == "handle":
                handles.variables[parameter] = signature.take(parameter.name)
            else:
                signature.keep(parameter)
        function.arguments = signature.finish()


class _Signature:
    """Goes through the operands of a function's calls, one position at a time."""

    def __init__(self, calls: list[Instruction]) -> None:
        self._calls = calls
        self._position = 0
        self._kept: dict[int, Argument] = {}

    def keep(self, parameter: Argument) -> Argument:
        self._kept[self._position] = parameter
        self._position += 1
        return parameter

    def take(self, name: str) -> Value:
        first, *others = [call.operands[self._position] for call in self._calls]
        if isinstance(first, (Scalar, Variable)) and all(is_same(first, other) for other in others):
            self._position += 1
            return first
        return self.keep(Argument(first.type, name))

    def finish(self) -> list[Argument]:
        for call in self._calls:
            call.operands = [call.operands[position] for position in self._kept]
        return list(self._kept.values())
