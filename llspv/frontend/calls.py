"""The call graph's two rules in SPIR-V: no recursion, and no call to an entry point."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir.builder import Builder
from ..ir.cfg import instructions_of
from ..ir.types import VOID
from ..ir.values import Block, Function, Module


def forward_calls(function: Function, callee: Function) -> None:
    """Give `function` a body that only calls `callee`."""
    function.blocks = [Block()]
    builder = Builder(function, function.blocks[0])
    builder.location = function.location
    result = builder.call(callee, *function.arguments)
    builder.ret(*([] if function.result is VOID else [result]))


def refuse_recursion(graph: dict[Function, list[Function]]) -> None:
    """`graph` has the callees of at least the functions that call a definition."""
    finished: set[Function] = set()
    for root in graph:
        path = {} if root in finished else {root: graph[root].copy()}
        stack = list(path)
        while stack:
            caller = stack[-1]
            if not path[caller]:
                finished.add(stack.pop())
                del path[caller]
                continue
            callee = path[caller].pop()
            if callee in path:
                call = next(call for call in instructions_of(caller, "call") if call.callee is callee)
                raise Unsupported(
                    f"recursion into '{callee.name}' is not supported", "write it as a loop", call, caller
                )
            if callee in graph and callee not in finished:
                path[callee] = graph[callee].copy()
                stack.append(callee)


def split_called_entry_points(module: Module, graph: dict[Function, list[Function]]) -> None:
    """A kernel that is also called keeps its body for the callers, and gets a wrapper as its entry point."""
    called = {callee for callees in graph.values() for callee in callees if callee.execution_model}
    if not called:
        return
    functions: dict[str, Function] = {}
    for name, body in module.functions.items():
        functions[name] = body
        if body in called:
            entry = functions[name] = Function(module, name, body.result, [each.copy() for each in body.arguments])
            entry.execution_model, entry.execution_modes = body.execution_model, body.execution_modes
            entry.metadata, entry.attributes, entry.location = body.metadata, body.attributes, body.location
            forward_calls(entry, body)
            body.name, body.linkage = f"llspv.body.{name}", "internal"
            body.execution_model, body.execution_modes = "", []
            functions[body.name] = body
    module.functions = functions
