"""The pass that puts a module of any dialect into SPIR's form."""

from __future__ import annotations

import re
from typing import Final

from ..diagnostics import Unsupported
from ..frontend.triples import is_offload
from ..ir.builder import Builder, Rule, rewrite
from ..ir.calls import CallGraph, callee_of
from ..ir.constants import Null, Undef
from ..ir.dead_code import remove_dead_code
from ..ir.types import (
    CODE,
    CONSTANT,
    FUNCTION,
    GENERIC,
    GLOBAL,
    I8,
    INPUT,
    LOCAL,
    PRIVATE,
    USM_DEVICE,
    USM_HOST,
    struct,
)
from ..ir.values import Function, Instruction, Module, Value
from ..runtime.library import trap_at_dead_ends
from ..target import Target
from ..transform.promote import promote_module
from . import amdgcn, has_odd_spaces, is_flat, nvptx, spirv
from .dialect import WIDENING_RULES, Dialect, nothing_to_prepare
from .openmp import START, expand_openmp
from .pointers import define_in_named_spaces, map_spaces, refuse_short_pointers
from .printing import printf
from .warps import Warp, demand_width

# SYCL's two kinds of unified memory are both global memory.
_SPIR_SPACES: Final = {
    **{space: space for space in (FUNCTION, GLOBAL, CONSTANT, LOCAL, GENERIC, INPUT, PRIVATE)},
    **{USM_DEVICE: GLOBAL, USM_HOST: GLOBAL, CODE: FUNCTION},
}
_SPIR: Final = Dialect(_SPIR_SPACES, spirv.RULES, {}, lambda function: 0, (), nothing_to_prepare)
_FLAT_SPIR: Final = _SPIR._replace(spaces=_SPIR_SPACES | {FUNCTION: GENERIC, CONSTANT: GENERIC, CODE: GENERIC})
# By the start of the triple.
_DIALECTS: Final = {
    "nvptx64": nvptx.NVPTX,
    "amdgcn": amdgcn.AMDGCN,
    "spirv64-amd": amdgcn.AMDGCN._replace(spaces=_SPIR_SPACES, rules=spirv.RULES | amdgcn.AMDGCN.rules),
}
# The vendors' maths, and C's printf, mean the same on any target.
_LIBRARIES: Final[dict[str, Rule]] = {**nvptx.LIBRARY, **amdgcn.LIBRARY, "printf": printf}

_NO_TEXTURES: Final = ("textures and surfaces", "pass the texels in a buffer, or use OpenCL C's images")
_NO_MATRICES: Final = ("matrix instructions", "multiply tiles in shared memory")
# By a part of the name.
_REFUSALS: Final = {
    **dict.fromkeys((".tex", ".tld4", ".suld", ".sust", ".txq", ".suq", ".image", "_image_"), _NO_TEXTURES),
    **dict.fromkeys(("mma", "mfma", "matrix", "tcgen05"), _NO_MATRICES),
    "__printf_alloc": (
        "the functions of AMD's buffered printf",
        "compile HIP with -mprintf-kind=hostcall, and any other language with -fno-builtin-printf",
    ),
}


def _refuse(call: Instruction) -> Unsupported:
    name = callee_of(call).name
    for part, (kind, remedy) in _REFUSALS.items():
        if part in name:
            return Unsupported(f"{kind} are not supported, and '{name}' is one of them", remedy)
    return Unsupported(
        f"'{name}' has no equal outside its vendor's devices",
        "compute it with the functions that docs/languages.md lists, or link in a definition with --link",
    )


class _Calls:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        # The width of a warp in each function that depends on it.
        self.widths: dict[Function, int] = {}

    def expand(self, b: Builder, call: Instruction) -> Value | None:
        if call.callee is None or call.callee.blocks:
            return None
        dialect, name = self.dialect, call.callee.name if call.op == "call" else call.op
        rule = dialect.rules.get(name) or _LIBRARIES.get(name)
        if rule is not None:
            return rule(b, call)
        if name in dialect.warp_rules:
            self.widths[b.function] = dialect.warp_width(b.function)
            return dialect.warp_rules[name](Warp(b, self.widths[b.function]), call)
        if name.startswith(dialect.prefixes):
            raise _refuse(call)
        return None

    def demand_widths(self, module: Module, target: Target) -> None:
        graph = CallGraph(module)
        for width in sorted(set(self.widths.values())):
            users = [function for function in self.widths if self.widths[function] == width]
            for function in graph.reaching(users):
                if function.linkage == "external" and not function.execution_model:
                    message = f"this function needs warps of {width} lanes, which only a kernel can demand"
                    raise Unsupported(message, "translate it together with its kernels, with --link", None, function)
                if function.execution_model:
                    demand_width(function, width, complains=not target.shader)


def _close_variables(module: Module) -> None:
    """Neither OpenCL nor Vulkan lets a host find a variable by its name, as cudaMemcpyToSymbol does."""
    for variable in module.variables.values():
        is_unset = variable.is_constant and isinstance(variable.initializer, (Null, Undef))
        # An empty class has one byte.
        if is_unset and variable.linkage == "external" and variable.content is not struct((I8,)):
            message = "this constant is all zeros, and the host cannot set it"
            module.warnings.append(Unsupported(message, "give it a value, or pass it as a kernel's argument", variable))
        if variable.initializer is not None:
            variable.linkage = "internal"


def adapt_dialect(module: Module, data_layout: str, target: Target) -> None:
    plain = _FLAT_SPIR if not is_offload(module.triple) and is_flat(module) else _SPIR
    dialect = next((found for start, found in _DIALECTS.items() if module.triple.startswith(start)), plain)
    if dialect is not _SPIR or has_odd_spaces(module):
        # A function's address is in the space that the data layout names.
        code = re.search(r"-P(\d+)", data_layout)
        map_spaces(module, dialect.spaces, dialect.spaces.get(int(code[1]) if code else FUNCTION, FUNCTION))
    if dialect is not _SPIR or is_offload(module.triple):
        define_in_named_spaces(module)
    # The rules look at what their operands are made from.
    promote_module(module)
    refuse_short_pointers(module, dialect.spaces, data_layout)
    if START in module.functions and not module.functions[START].blocks:
        expand_openmp(module)
    calls = _Calls(dialect)
    for function in module.definitions():
        dialect.prepare(function)
        ops = [op for op in function.ops if op == "call" or op.startswith(("llvm.spv.", *dialect.prefixes))]
        rules: dict[str, Rule] = dict.fromkeys(ops, calls.expand)
        rewrite(function, rules | WIDENING_RULES if is_offload(module.triple) else rules)
        remove_dead_code(function)
    if calls.widths:
        calls.demand_widths(module, target)
    if is_offload(module.triple) and module.entry_points():
        trap_at_dead_ends(module)
        _close_variables(module)
