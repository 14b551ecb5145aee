"""What the families' tables are made of: a row for each built-in, and the call that a row's expansion is given."""

from __future__ import annotations

from collections.abc import Callable

from ..diagnostics import Unsupported
from ..ir.builder import Builder
from ..ir.constants import Scalar, known_bits
from ..ir.types import GENERIC, VOID, Type
from ..ir.values import Instruction, Value
from ..target import Target
from .demangle import Signature

# Like a rewrite rule, it returns what replaces the call, or None after changing the call itself.
Expansion = Callable[["Call"], Value | None]


class Row:
    """One built-in, with all its overloads.

    `shapes` lists the overloads in the letters of `Parameter`, with n for any number and * for any further parameters.
    `ops` names one operation, or three: for a float, a signed and an unsigned first parameter.
    Without `expand`, a call simply becomes that operation. `result` is the letter of a handle that it returns.
    """

    __slots__ = ("expand", "ops", "result", "shapes")

    def __init__(self, shapes: str, ops: str = "", expand: Expansion | None = None, result: str = "") -> None:
        self.shapes = shapes
        self.ops = ops
        self.expand = expand
        self.result = result

    def accepts(self, shape: str) -> bool:
        return any(_matches(pattern, shape) for pattern in self.shapes.split(" "))

    def op_for(self, signature: Signature) -> str:
        if " " not in self.ops:
            return self.ops
        first = signature.parameters[0]
        return self.ops.split(" ")[0 if first.type.scalar.is_float else 1 if first.signed else 2]


def _matches(pattern: str, shape: str) -> bool:
    if pattern.endswith("*"):
        return _matches(pattern[:-1], shape[: len(pattern) - 1])
    return len(pattern) == len(shape) and all(
        wanted == letter or (wanted == "n" and letter in "if") for wanted, letter in zip(pattern, shape, strict=True)
    )


def rows(names: str, shapes: str, ops: str, expand: Expansion | None = None) -> dict[str, Row]:
    """A row for each name, which takes the place of {} in `ops`."""
    return {name: Row(shapes, ops.replace("{}", name), expand) for name in names.split()}


def underlying(address: Value) -> Value:
    """`address` as it was before any cast to the generic address space."""
    while isinstance(address, Instruction) and (
        address.op == "bitcast" or (address.op == "addrspacecast" and address.type.space == GENERIC)
    ):
        address = address.operands[0]
    return address


def possible_bits(value: Value) -> list[int]:
    """The constants that `value` is one of, if known. LLVM may merge calls that differ only in a constant argument."""
    if not isinstance(value, Instruction) or value.op not in ("phi", "select"):
        return [value.bits] if isinstance(value, Scalar) else []
    choices = value.operands[1:] if value.op == "select" else value.operands
    known = [choice.bits for choice in choices if isinstance(choice, Scalar)]
    return sorted(set(known)) if len(known) == len(choices) else []


class Builtin:
    """A symbol that names a built-in. It depends on the symbol alone, so modules share it."""

    __slots__ = ("op", "row", "signature")

    def __init__(self, signature: Signature, row: Row) -> None:
        self.signature = signature
        self.row = row
        self.op = row.op_for(signature)


class Call:
    __slots__ = ("builder", "instruction", "name", "op", "operands", "signature", "target", "type")

    def __init__(self, builtin: Builtin, builder: Builder, instruction: Instruction, target: Target) -> None:
        self.signature = builtin.signature
        self.name = builtin.signature.name
        self.op = builtin.op
        self.builder = builder
        self.instruction = instruction
        self.operands = instruction.operands
        self.type = instruction.type
        self.target = target

    def become(self, op: str, operands: list[Value], source: Type = VOID) -> None:
        """Turn the call itself into another operation, so that it keeps its name, flags and decorations."""
        instruction = self.instruction
        instruction.op, instruction.operands, instruction.source, instruction.callee = op, operands, source, None
        self.builder.function.note(instruction)

    def is_signed(self, index: int = 0) -> bool:
        return self.signature.parameters[index].signed

    def constant(self, index: int, what: str) -> int:
        bits = known_bits(self.operands[index])
        if bits is None:
            raise Unsupported(f"the {what} of '{self.name}' is not a constant", "pass a literal value")
        return bits

    def widen(self, truth: Value) -> Value:
        """A boolean as the call's result: true is 1 in a scalar and -1 in a vector's lane."""
        return self.builder.resize(truth, self.type.scalar, signed=self.type.is_vector)

    def can_use(self, extension: str) -> bool:
        """Whether to use an OpenCL extension rather than its expansion in core instructions."""
        return not self.target.shader and self.target.allows(extension)

    def need(self, *capabilities: str) -> None:
        """Declare OpenCL capabilities that the grammar does not tie to the instruction."""
        if not self.target.shader:
            self.builder.module.capabilities.update(capabilities)

    def require_opencl_2(self, feature: str) -> None:
        if not self.target.scoped_memory:
            raise Unsupported(
                f"'{self.name.lstrip('_')}' needs {feature}, which {self.target.name} lacks",
                "pass --target-env opencl2.0 or later",
            )
