"""The library that compilers call on their own, and that freestanding C and C++ expect. No device has it."""

from __future__ import annotations

from typing import Final

from ..ir.values import Module

# The virtual tables of the classes with which C++ describes types at run time.
TYPE_INFO_TABLES: Final = "_ZTVN10__cxxabiv1"
# OpenCL C's built-ins have mangled names, but for these few.
BUILTIN_STARTS: Final = ("_Z", "llvm.", "__spirv_", "__translate_sampler", "printf")


def may_call_runtime(module: Module) -> bool:
    """A quick test, which spares most modules the loading of the tables."""
    return any(name.startswith(TYPE_INFO_TABLES) for name in module.variables) or any(
        not function.name.startswith(BUILTIN_STARTS)
        or function.name.startswith("_Zdl")
        or ("noreturn" in function.attributes and not function.name.startswith("llvm."))
        for function in module.functions.values()
        if not function.blocks
    )
