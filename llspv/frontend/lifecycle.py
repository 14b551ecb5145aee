"""Global constructors and destructors, gathered into kernels for the host to run, as C++ for OpenCL has it.

The kernels get no Initializer or Finalizer mode: Intel's runtime crashes on those, and Vulkan has neither.
"""

from __future__ import annotations

import re
from typing import Final

from ..ir.builder import Builder
from ..ir.constants import Aggregate, known_bits, zero
from ..ir.types import VOID
from ..ir.values import Block, Function, Module, Value

_GENERATED: Final = "_GLOBAL__"
_CONSTRUCTORS: Final = "_GLOBAL__sub_I_"
_DESTRUCTORS: Final = "_GLOBAL__sub_D_"


def listed_functions(table: Value | None) -> list[Function]:
    """Those of `llvm.global_ctors` or `llvm.global_dtors`, by rising priority. clang's one for a file is a kernel."""
    rows = [row for row in table.elements if isinstance(row, Aggregate)] if isinstance(table, Aggregate) else []
    rows.sort(key=lambda row: known_bits(row.elements[0]) or 0)
    functions = [each for each in [row.elements[1] for row in rows] if isinstance(each, Function)]
    for function in functions:
        if function.name.startswith(_GENERATED):
            function.execution_model = "Kernel" if function.name.startswith((_CONSTRUCTORS, _DESTRUCTORS)) else ""
    return functions


def gather(module: Module, constructors: list[Function], destructors: list[Function], source_path: str) -> None:
    """Priorities, templates' static members, inline variables and attributes each add a function to clang's one."""
    names = [each.name.removeprefix(_CONSTRUCTORS) for each in constructors if each.name.startswith(_CONSTRUCTORS)]
    suffix = names[0] if names else re.sub(r"[^A-Za-z0-9_.]", "_", re.split(r"[/\\]", source_path)[-1])
    _call_first(module, _CONSTRUCTORS, suffix, constructors)
    _call_first(module, _DESTRUCTORS, suffix, destructors[::-1])


def _call_first(module: Module, prefix: str, suffix: str, functions: list[Function]) -> None:
    callees = [each for each in functions if not each.name.startswith(prefix)]
    if not callees:
        return
    kernel = module.functions.get(prefix + suffix)
    if kernel is None:
        kernel = module.functions[prefix + suffix] = Function(module, prefix + suffix, VOID, [])
        kernel.execution_model, kernel.blocks = "Kernel", [Block()]
        Builder(kernel, kernel.blocks[0]).ret()
    b = Builder(kernel, Block())
    for callee in callees:
        b.call(callee, *[zero(argument.type) for argument in callee.arguments])
    kernel.blocks[0].instructions[:0] = b.block.instructions
