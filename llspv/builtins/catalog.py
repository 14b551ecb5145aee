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
        is_foreign = signature.name in numeric.ROWS and not numeric.is_overload(signature)
        return None if is_foreign else Builtin(signature, row)
    if (row is not None and "?" in signature.shape and "U" not in signature.shape) or (
        row is None and signature.name.startswith(_RESERVED)
    ):
        raise Unsupported(
            f"the built-in '{signature.name}' ({symbol}) is not supported",
            "use a core or Khronos built-in, or define the function in the module",
        )
    return None  # a user's function, or a user's overload of a built-in's name


def _parameters_agree(function: Function, builtin: Builtin) -> bool:
    """Whether the declaration passes its arguments as the name says, as it does for the SPIR targets."""
    types = [argument.type for argument in function.arguments if "sret" not in argument.attributes]
    shapes, parameters = builtin.row.shapes, builtin.signature.parameters
    if shapes == "*":  # `spirv_calls` checks each call against the grammar
        return True
    if builtin.signature.name == "printf":
        return bool(types) and types[0].is_pointer
    if not function.name.startswith("_Z"):
        return len(types) == len(shapes) and all(
            type.is_int == (letter == "i") for type, letter in zip(types, shapes, strict=True)
        )
    return len(types) == len(parameters) and all(
        type is parameter.type if parameter.letter in "if" else parameter.letter != "p" or type.is_pointer
        for type, parameter in zip(types, parameters, strict=True)
    )


def _result_agrees(function: Function, builtin: Builtin) -> bool:
    name = builtin.signature.name
    if name in workitem.ROWS:
        return function.result.scalar.is_int and function.result.count == (4 if name.endswith("mask") else 1)
    if name in numeric.ROWS and builtin.op.startswith("ocl."):
        return function.result is numeric.result_type(name, [argument.type for argument in function.arguments])
    return True


def find_builtin(function: Function) -> Builtin | None:
    """None for a function that is the user's own."""
    builtin = _builtin_named(function.name)
    if builtin is not None and not (_parameters_agree(function, builtin) and _result_agrees(function, builtin)):
        raise Unsupported(
            f"'{function.name}' is declared with other types than the built-in '{builtin.signature.name}' has",
            "compile for a SPIR target such as spir64, or correct the declaration",
        )
    return builtin
