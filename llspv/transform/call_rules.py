"""The call graph's two rules in SPIR-V: no call to an entry point, and in a shader no recursion."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.calls import CallGraph, callee_of, separate_faces
from ..ir.values import Module
from ..target import Target

_APPARENT: Final = (
    "; a virtual or indirect call counts as a call to each function of its signature that it might reach, so if this "
    "one never does, give it other parameters or call it by name"
)


def apply_call_rules(module: Module, target: Target, has_switches: bool) -> None:
    """`has_switches` says that calls through pointers have become switches over all that they might reach."""
    graph = CallGraph(module)
    if target.shader:
        graph.callees_first()
        for call, caller in graph.recursive:
            message = f"recursion into '{callee_of(call).name}' is not supported in a shader"
            remedy = "write it as a loop, or use --target-env opencl"
            raise Unsupported(message, remedy + _APPARENT if has_switches else remedy, call, caller)
    # A kernel that is also called keeps its body for the callers, and gets a wrapper as its entry point.
    called = [function for function in module.entry_points() if graph.callers[function]]
    if called:
        separate_faces(module, called)
