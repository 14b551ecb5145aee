"""What metadata and attributes say about a symbol: decorations, execution models and execution modes."""

from __future__ import annotations

import re
from typing import Final

from ..diagnostics import Unsupported
from ..ir.constants import Scalar, constant, known_bits
from ..ir.types import F32, Decoration
from ..ir.values import Function, Value
from ..spirv import grammar

_HLSL_STAGES: Final = {"vertex": "Vertex", "pixel": "Fragment", "compute": "GLCompute"}
_SIZE_MODES: Final = {
    "reqd_work_group_size": "LocalSize",
    "work_group_size_hint": "LocalSizeHint",
    "intel_reqd_sub_group_size": "SubgroupSize",
}
_HINT_CODES: Final = {"i8": 0, "i16": 1, "i32": 2, "i64": 3, "half": 4, "float": 5, "double": 6}


def _literals(node: object) -> Decoration:
    """A node of numbers and strings, such as one decoration."""
    if isinstance(node, tuple) and node:
        literals = [operand.bits if isinstance(operand, Scalar) else operand for operand in node]
        if all(isinstance(literal, (int, str)) for literal in literals):
            return tuple(literals)
    raise Unsupported("a decoration or execution mode is malformed", "write it as a node of integers and strings")


def spelled(kind: str, node: object) -> Decoration:
    """A Decoration or an ExecutionMode, with each enumerant under its one name, where metadata has a number."""
    key, *operands = _literals(node)
    entry = _enumerant(kind, key)
    for index, operand_kind in enumerate(entry.kinds[: len(operands)]):
        if operand_kind.form == grammar.ENUMERANT:
            operands[index] = _enumerant(operand_kind.name, operands[index]).name
    return (entry.name, *operands)


def _enumerant(kind: str, key: str | int) -> grammar.Entry:
    entry = grammar.find(kind, key)
    if entry is None:
        raise Unsupported(f"{key} is no {kind}", "give the number that the SPIR-V specification lists")
    return entry


def decorations_of(node: object) -> tuple[Decoration, ...]:
    return tuple([spelled("Decoration", item) for item in node]) if isinstance(node, tuple) else ()


def error_bound(attributes: dict[str, str]) -> tuple[Decoration, ...]:
    """The accuracy, in ulp, that a call of `llvm.fpbuiltin.*` asks for. The operand is a float's bits."""
    bound = attributes.get("fpbuiltin-max-error", "").removesuffix("f")
    if not re.fullmatch(r"\d{1,30}(\.\d*)?", bound):
        return ()
    return (("FPMaxErrorDecorationINTEL", known_bits(constant(F32, float(bound))) or 0),)


def hlsl_execution_model(attributes: dict[str, str]) -> str:
    stage = attributes.get("hlsl.shader")
    if stage is None or stage in _HLSL_STAGES:
        return _HLSL_STAGES.get(stage or "", "")
    others = {"geometry": "Geometry", "hull": "TessellationControl", "domain": "TessellationEvaluation"}
    if stage not in others:
        raise Unsupported(f"{stage} shaders are not supported", "use a vertex, pixel or compute shader")
    return others[stage]


def annotate(function: Function) -> None:
    metadata = function.metadata
    function.decorations = decorations_of(metadata.get("spirv.Decorations"))
    for argument, node in zip(function.arguments, metadata.get("spirv.ParameterDecorations"), strict=False):
        argument.decorations = decorations_of(node)
    if not function.execution_model:
        return
    modes = function.execution_modes
    for name, mode in _SIZE_MODES.items():
        if sizes := metadata.get(name):
            padding = () if mode == "SubgroupSize" else (1,) * (3 - len(sizes))
            modes.append((mode, *_literals(sizes), *padding))
    if threads := function.attributes.get("hlsl.numthreads"):
        if not all(size.isdecimal() for size in threads.split(",")):
            raise Unsupported(f"'{threads}' is no thread count", "give three numbers in numthreads")
        modes.append(("LocalSize", *[int(size) for size in threads.split(",")]))
    hint = metadata.get("vec_type_hint")
    if hint and isinstance(hint[0], Value) and repr(hint[0].type.scalar) in _HINT_CODES:
        lanes = hint[0].type.count if hint[0].type.is_vector else 0
        modes.append(("VecTypeHint", lanes << 16 | _HINT_CODES[repr(hint[0].type.scalar)]))
