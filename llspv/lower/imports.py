"""What to tell the user about a function or variable that the module uses and does not define."""

from __future__ import annotations

from typing import Final

from ..diagnostics import UNDEFINED_REMEDY, Unsupported
from ..ir.types import LOCAL
from ..ir.values import Function, Instruction, Variable

_LINK: Final = "pass the file that defines it too, with --link"
_HOSTED: Final = (
    "abort", "calloc", "exit", "fflush", "fprintf", "fputs", "free", "malloc", "realloc", "snprintf", "sprintf",
    "strcmp", "strcpy", "strlen",
)  # fmt: skip
# The mangled operators new, new[], delete and delete[].
_ALLOCATORS: Final = ("_Znw", "_Zna", "_Zdl", "_Zda")
# Intel's runtime supplies these to SYCL programs itself.
_SUPPLIED: Final = ("__devicelib_", "__itt_", "__imf_")


def likely_cause(function: Function) -> str:
    name = function.name
    if function.variadic:
        return "SPIR-V has no variadic functions but printf: declare its parameters, and define it"
    if name in _HOSTED or name.startswith(_ALLOCATORS):
        return "a device has no C library and no heap: define it yourself, or let the host do this"
    if name.startswith("__"):
        return f"it is probably part of a compiler's run-time library, which a device lacks: {_LINK}"
    if name.startswith("_Z"):
        return f"if it is meant to be a built-in, none has these parameters; otherwise {_LINK}"
    return UNDEFINED_REMEDY


def unresolved_imports(
    first_calls: dict[Function, tuple[Instruction, Function]], variables: list[Variable]
) -> list[Unsupported]:
    """The warnings for a module with kernels, which no driver builds until these are linked."""
    warnings: list[Unsupported] = []
    for callee, (call, caller) in first_calls.items():
        # An intrinsic is only imported on request.
        if not callee.name.startswith(("llvm.", *_SUPPLIED)):
            message = f"the function '{callee.name}' is not defined, and stays an import"
            warnings.append(Unsupported(message, likely_cause(callee), call, caller))
    for variable in variables:
        if variable.initializer is None and variable.linkage != "internal" and variable.type.space != LOCAL:
            warnings.append(Unsupported("this variable is not defined, and stays an import", _LINK, variable))
    return warnings
