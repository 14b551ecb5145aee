"""Execution modes and decorations: the required work-group size, and those that a shader may not have."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.cfg import callees
from ...ir.types import Decoration
from ...ir.values import Function, Module, Value
from ...layout import Layout
from ...spirv import grammar
from ..features import FLOAT_MODES

Size = tuple[int, ...]
ANY_SIZE: Final[Size] = ()

_SPECIAL_KERNELS: Final = {"Initializer": "an initialiser", "Finalizer": "a finaliser"}
# CPacked, Constant, FuncParamAttr, LinkageAttributes, and the alignment and extent of a pointer.
_KERNEL_DECORATIONS: Final = frozenset({10, 22, 38, 41, 44, 45, 46, 47})
_FIRST_VENDOR_DECORATION: Final = 5000


def known_sizes(kernels: list[Function]) -> dict[Function, Size]:
    """The work-group size of each function whose kernels all require the same one. Others have `ANY_SIZE` or none."""
    pending = [(kernel, kernel.required_size()) for kernel in kernels]
    sizes: dict[Function, Size] = {}
    if not any(size for _, size in pending):
        return sizes
    while pending:
        function, size = pending.pop()
        if function in sizes and sizes[function] in (size, ANY_SIZE):
            continue
        sizes[function] = ANY_SIZE if function in sizes else size
        pending += [(callee, sizes[function]) for callee in callees(function)]
    return sizes


def _shader_modes(kernel: Function) -> list[Decoration]:
    """Hints go. ContractionOff goes too: a shader says it of each operation."""
    for mode in kernel.execution_modes:
        if mode[0] in _SPECIAL_KERNELS:
            message = f"a shader cannot be {_SPECIAL_KERNELS[str(mode[0])]}"
            raise Unsupported(message, "launch it from the host as an ordinary kernel", function=kernel)
    modes = [mode for mode in kernel.execution_modes if mode[0] in FLOAT_MODES]
    size = kernel.required_size()
    return [("LocalSize", *size), *modes] if size else modes


def _is_for_kernels(decoration: Decoration) -> bool:
    number = grammar.enumerant("Decoration", decoration[0]).number
    return number in _KERNEL_DECORATIONS or number >= _FIRST_VENDOR_DECORATION


def drop_kernel_annotations(module: Module, kernels: list[Function], layout: Layout) -> None:
    needs = [*module.capabilities, *[op for function in module.definitions() for op in function.ops]]
    uses_subgroups = any("GroupNonUniform" in name for name in needs)
    described = {kernel["name"]: kernel for kernel in layout["kernels"]}
    for kernel in kernels:
        for mode in kernel.execution_modes:
            if mode[0] == "SubgroupSize" and uses_subgroups:
                # Only a pipeline can require it. The property stops a host that would not.
                described[kernel.name]["required_subgroup_size"] = int(mode[1])
                layout.setdefault("properties", []).append("requiredSubgroupSize")
        kernel.execution_modes = _shader_modes(kernel)
    values: list[Value] = [*module.variables.values()]
    for function in module.functions.values():
        values += [function, *function.arguments]
    for value in values:
        if value.decorations:
            value.decorations = tuple([each for each in value.decorations if not _is_for_kernels(each)])
