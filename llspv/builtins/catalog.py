"""Finds the built-in that a declaration names. A family is imported when its first name is seen."""

from __future__ import annotations

from functools import lru_cache
from typing import Final

from ..diagnostics import Unsupported
from ..ir.values import Function
from . import numeric, synchronisation, workitem
from .call import Builtin, Row
from .demangle import Signature, demangle

_COMMON: Final = {**numeric.ROWS, **workitem.ROWS, **synchronisation.ROWS}
# Mangled names that start so belong to OpenCL C or to a vendor's extension of it.
_RESERVED: Final = ("amd_", "arm_", "intel_", "img_", "qcom_", "async_work_group_", "sub_group_", "work_group_")


def _find_row(name: str) -> Row | None:
    if name in _COMMON:
        return _COMMON[name]
    if name.startswith("__spirv_"):
        from . import spirv_calls

        return spirv_calls.find(name)
    if name.startswith(("convert_", "vload", "vstore")):
        from . import conversions

        return conversions.find(name)
    if name.startswith(("atomic_", "atom_")):
        from . import atomics

        return atomics.find(name)
    if "_image" in name or "_sampler" in name:
        from . import images

        return images.ROWS.get(name)
    if name.startswith(("work_group_", "sub_group_", "clock_read_")):
        from . import groups

        return groups.find(name)
    if name.startswith(("bit", "dot_")):
        from . import bits

        return bits.ROWS.get(name)
    if name.startswith(("printf", "__to_", "get_fence")):
        from . import pointers

        return pointers.ROWS.get(name)
    from . import enqueue, pipes

    return pipes.ROWS.get(name) or enqueue.ROWS.get(name)


@lru_cache(maxsize=4096)
def _builtin_named(symbol: str) -> Builtin | None:
    signature = demangle(symbol)
    if signature is None:
        # Clang's run-time functions and printf are never mangled, and other front ends may leave these plain too.
        plain = symbol.startswith("__") or symbol in ("printf", "barrier") or symbol in workitem.ROWS
        row = _find_row(symbol) if plain else None
        return None if row is None else Builtin(Signature(symbol, []), row)
    row = _find_row(signature.name)
    if row is not None and row.accepts(signature.shape):
        return Builtin(signature, row)
    if (row is not None and "?" in signature.shape and "U" not in signature.shape) or (
        row is None and signature.name.startswith(_RESERVED)
    ):
        raise Unsupported(
            f"the built-in '{signature.name}' ({symbol}) is not supported",
            "use a core or Khronos built-in, or define the function in the module",
        )
    return None  # a user's function, or a user's overload of a built-in's name


def _agrees(function: Function, builtin: Builtin) -> bool:
    """Whether the declaration passes its arguments as the name says, as it does for the SPIR targets."""
    types = [argument.type for argument in function.arguments if "sret" not in argument.attributes]
    if not function.name.startswith("_Z"):
        return builtin.row.shapes.endswith("*") or len(types) == len(builtin.row.shapes)
    parameters = builtin.signature.parameters
    if builtin.row.shapes == "*" or function.variadic:
        return True
    return len(types) == len(parameters) and all(
        type is parameter.type for type, parameter in zip(types, parameters, strict=True) if parameter.letter in "if"
    )


def find_builtin(function: Function) -> Builtin | None:
    """None for a function that is the user's own."""
    builtin = _builtin_named(function.name)
    if builtin is not None and not _agrees(function, builtin):
        raise Unsupported(
            f"'{function.name}' is declared with other parameters than the built-in '{builtin.signature.name}' has",
            "compile for a SPIR target, such as spir64",
        )
    return builtin
