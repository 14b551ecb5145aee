"""The table of built-ins, and how a declaration finds its row."""

from __future__ import annotations

from typing import Final

from ..caches import CACHES
from ..diagnostics import Unsupported
from ..ir.values import Function
from . import (
    atomics,
    bits,
    conversions,
    enqueue,
    groups,
    images,
    intel,
    numeric,
    pipes,
    pointers,
    spirv_calls,
    synchronisation,
    workitem,
)
from .call import Builtin, Row
from .demangle import Signature, demangle
from .refusals import refuse_reserved

# Every built-in, by its name in the source. SPIR-V-friendly IR's names need no rows: the grammar is their table.
BUILTINS: Final[dict[str, Row]] = {
    **atomics.ROWS,
    **bits.ROWS,
    **conversions.ROWS,
    **enqueue.ROWS,
    **groups.ROWS,
    **images.ROWS,
    **intel.ROWS,
    **numeric.ROWS,
    **pipes.ROWS,
    **pointers.ROWS,
    **synchronisation.ROWS,
    **workitem.ROWS,
}

_by_symbol: Final[dict[str, Builtin]] = CACHES.table()


def _builtin_named(symbol: str) -> Builtin | None:
    signature = demangle(symbol)
    name = symbol if signature is None else signature.name
    row = BUILTINS.get(name) or spirv_calls.from_grammar(name)
    if signature is None:
        # Clang's run-time functions and printf are never mangled, and other front ends may leave these plain too.
        plain = symbol.startswith("__") or symbol in ("printf", "barrier") or symbol in workitem.ROWS
        return Builtin(Signature(symbol, []), row) if plain and row is not None else None
    if row is None:
        refuse_reserved(name, symbol)
    elif row.accepts(signature.shape):
        is_foreign = name in numeric.ROWS and not numeric.is_overload(signature)
        return None if is_foreign else Builtin(signature, row)
    elif "?" in signature.shape and "U" not in signature.shape:
        raise Unsupported(f"the built-in '{name}' ({symbol}) is not supported", "call one of its standard overloads")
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
    builtin = _by_symbol.get(function.name) or _builtin_named(function.name)
    if builtin is None:
        return None
    _by_symbol[function.name] = builtin
    if not (_parameters_agree(function, builtin) and _result_agrees(function, builtin)):
        raise Unsupported(
            f"'{function.name}' is declared with other types than the built-in '{builtin.signature.name}' has",
            "compile for a SPIR target such as spir64, or correct the declaration",
        )
    return builtin
