"""What to tell the user about a function or variable that the module uses and does not define."""

from __future__ import annotations

from typing import Final

from ..diagnostics import LINK_REMEDY, Unsupported, undefined_remedy
from ..ir.types import LOCAL
from ..ir.values import Function, Instruction, Variable

# Intel's runtime supplies these to SYCL programs itself.
_SUPPLIED: Final = ("__devicelib_", "__itt_", "__imf_")


def unresolved_imports(
    first_calls: dict[Function, tuple[Instruction, Function]], variables: list[Variable]
) -> list[Unsupported]:
    """The warnings for a module with kernels, which no driver builds until these are linked."""
    warnings: list[Unsupported] = []
    for callee, (call, caller) in first_calls.items():
        # An intrinsic is only imported on request.
        if not callee.name.startswith(("llvm.", *_SUPPLIED)):
            message = f"the function '{callee.name}' is not defined, and stays an import"
            warnings.append(Unsupported(message, undefined_remedy(callee.name, callee.variadic), call, caller))
    for variable in variables:
        if variable.initializer is None and variable.linkage != "internal" and variable.type.space != LOCAL:
            warnings.append(Unsupported("this variable is not defined, and stays an import", LINK_REMEDY, variable))
    return warnings
