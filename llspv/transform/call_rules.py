"""The call graph's two rules in SPIR-V: no call to an entry point, and in a shader no recursion."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir.calls import CallGraph, callee_of, separate_faces
from ..ir.values import Module
from ..target import Target


def apply_call_rules(module: Module, target: Target) -> None:
    graph = CallGraph(module)
    if target.shader:
        graph.callees_first()
        for call, caller in graph.recursive:
            message = f"recursion into '{callee_of(call).name}' is not supported in a shader"
            raise Unsupported(message, "write it as a loop, or use --target-env opencl", call, caller)
    # A kernel that is also called keeps its body for the callers, and gets a wrapper as its entry point.
    called = [function for function in module.entry_points() if graph.callers[function]]
    if called:
        separate_faces(module, called)
