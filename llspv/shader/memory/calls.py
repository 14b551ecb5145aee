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
        calls = self.sites[function]
        # What the calls pass in each position, and in those that remain.
        columns = zip(*[call.operands for call in calls], strict=True)
        kept: dict[Argument, tuple[Value, ...]] = {}

        def take(name: str) -> Value:
            column = next(columns)
            if isinstance(column[0], (Scalar, Variable)) and all(is_same(column[0], other) for other in column):
                return column[0]
            parameter = Argument(column[0].type, name)
            kept[parameter] = column
            return parameter

        for parameter in function.arguments:
            if is_opaque(parameter.type):
                values.assemble(self._parameters[parameter], [take(""), take(parameter.name)])
            elif parameter.type.kind == "handle":
                handles.variables[parameter] = take(parameter.name)
            else:
                kept[parameter] = next(columns)
        function.arguments = list(kept)
        for row, call in enumerate(calls):
            call.operands = [column[row] for column in kept.values()]
