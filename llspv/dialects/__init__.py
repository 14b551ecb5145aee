"""IR for other targets than SPIR, and from other languages than OpenCL C, put into the form that clang gives OpenCL C.

`adapt.py` is the pass. Each dialect is one record of tables, and nothing after the pass knows which it was.
"""

from __future__ import annotations

from ..frontend.triples import is_offload
from ..ir.cfg import instructions_of
from ..ir.constants import addresses_in
from ..ir.types import CONSTANT, FUNCTION, GLOBAL, LOCAL, ODD_SPACE, VOID
from ..ir.values import Function, Module, Value


def is_dialect(module: Module) -> bool:
    """A quick test, which spares other modules the loading of the tables."""
    if is_offload(module.triple):
        return True
    if "vulkan" in module.triple or any(function.execution_model != "Kernel" for function in module.entry_points()):
        return False
    prefixes = ("llvm.spv.", "llvm.newer.spv.", "__nv_", "__ocml_")
    return any(name.startswith(prefixes) for name in module.functions) or has_odd_spaces(module) or is_flat(module)


def has_odd_spaces(module: Module) -> bool:
    traits = [function.traits for function in module.functions.values()]
    traits += [variable.type.traits | variable.content.traits for variable in module.variables.values()]
    return any(each & ODD_SPACE for each in traits)


def is_flat(module: Module) -> bool:
    """Whether a SPIR module takes address space 0 for all memory, as plain C does, and not for private memory."""
    if module.metadata.get("opencl.ocl.version"):
        return False
    # In IR that no C compiler wrote, a variable there is each work-item's own.
    is_compiled = bool(module.metadata.get("llvm.module.flags"))
    casts: list[tuple[Value, Value]] = []
    for variable in module.variables.values():
        if is_compiled and variable.type.space == FUNCTION and not variable.is_constant:
            return True
        casts += [(each.base, each) for each in addresses_in(variable.initializer) if each.base is not None]
    for function in module.definitions():
        arguments = function.arguments if function.execution_model else []
        if any(each.type.is_pointer and each.type.space == FUNCTION and each.pointee is VOID for each in arguments):
            return True
        casts += [(cast.operands[0], cast) for cast in instructions_of(function, "addrspacecast")]
    return any(
        {source.type.space, cast.type.space} in ({FUNCTION, GLOBAL}, {FUNCTION, CONSTANT}, {FUNCTION, LOCAL})
        for source, cast in casts
        if cast.type.is_pointer and not isinstance(source, Function)
    )
