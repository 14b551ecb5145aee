"""The call graph."""

from __future__ import annotations

from collections.abc import Iterable

from .builder import Builder
from .cfg import instructions_of
from .types import VOID, Type
from .values import Argument, Block, Function, Instruction, Module, Value


class CallGraph:
    """The direct calls between a module's definitions, as they were when it was made."""

    def __init__(self, module: Module) -> None:
        # The calls that each function makes, and the functions that call it, once each.
        self.calls: dict[Function, list[Instruction]] = {function: [] for function in module.definitions()}
        self.callers: dict[Function, list[Function]] = {function: [] for function in self.calls}
        for function, calls in self.calls.items():
            for call in instructions_of(function, "call"):
                if call.callee is not None and call.callee.blocks:
                    calls.append(call)
                    callers = self.callers[call.callee]
                    if not callers or callers[-1] is not function:
                        callers.append(function)
        # The calls that lead back to a function that is still running, with their callers. `callees_first` finds them.
        self.recursive: list[tuple[Instruction, Function]] = []

    def callees_first(self) -> list[Function]:
        """Each function after those that it calls, but for recursive calls."""
        order: list[Function] = []
        finished: dict[Function, bool] = {}
        self.recursive = []
        for root in self.calls:
            path = [] if root in finished else [(root, self.calls[root][::-1])]
            finished.setdefault(root, False)
            while path:
                function, pending = path[-1]
                if not pending:
                    finished[function] = True
                    order.append(path.pop()[0])
                    continue
                call = pending.pop()
                callee = callee_of(call)
                if callee not in finished:
                    finished[callee] = False
                    path.append((callee, self.calls[callee][::-1]))
                elif not finished[callee]:
                    self.recursive.append((call, function))
        return order

    def reaching(self, functions: Iterable[Function]) -> list[Function]:
        """These functions and all that call them, at any depth, in the module's order."""
        found = set(functions)
        pending = list(found)
        while pending:
            for caller in self.callers[pending.pop()]:
                if caller not in found:
                    found.add(caller)
                    pending.append(caller)
        return [function for function in self.calls if function in found]

    def pass_down(self, values: dict[Function, Value], functions: list[Function], type: Type, name: str) -> None:
        """Give each of `functions` a last parameter, which joins `values`. Each caller passes its entry there."""
        for function in functions:
            parameter = values[function] = Argument(type, name)
            function.add_argument(parameter)
        takers = set(functions)
        for function, value in values.items():
            for call in self.calls[function]:
                if call.callee in takers:
                    call.operands.append(value)
                    function.note(call)


def callee_of(call: Instruction) -> Function:
    assert call.callee is not None
    return call.callee


def forward_calls(function: Function, callee: Function) -> None:
    """Give `function` a body that only calls `callee`."""
    function.blocks = [Block()]
    builder = Builder(function, function.blocks[0])
    builder.location = function.location
    result = builder.call(callee, *function.arguments)
    builder.ret(*([] if function.result is VOID else [result]))


def separate_faces(module: Module, bodies: list[Function]) -> list[Function]:
    """Make these entry points and exports internal functions. Gives, for each, one that calls it under its old name."""
    faces: dict[Function, Function] = {}
    for body in bodies:
        face = faces[body] = Function(module, body.name, body.result, [each.copy() for each in body.arguments])
        face.linkage, face.result_attributes, face.decorations = body.linkage, body.result_attributes, body.decorations
        face.execution_model, face.execution_modes = body.execution_model, body.execution_modes
        face.metadata, face.attributes, face.location = body.metadata, body.attributes, body.location
        forward_calls(face, body)
        body.name, body.linkage, body.decorations = f"llspv.body.{body.name}", "internal", ()
        body.execution_model, body.execution_modes = "", []
    functions: dict[str, Function] = {}
    for name, function in module.functions.items():
        functions[name] = faces.get(function, function)
        if function in faces:
            functions[function.name] = function
    module.functions = functions
    return list(faces.values())
