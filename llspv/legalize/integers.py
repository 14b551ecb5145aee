"""Integers of odd widths. Up to 64 bits they live in an i32 or i64, beyond that in 32-bit limbs.

Bits above the width are always zero. Vectors of such integers have become scalars before this pass.
"""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder
from ..ir.constants import Constant, Scalar, Undef, constant, from_bits, i32, zero
from ..ir.types import I32, I64, ODD_INTEGER, Type, integer
from ..ir.values import Instruction, Value
from . import limbs, wide_integers
from .access import load_piece, store_piece
from .bitcasts import reinterpret
from .limbs import LIMB_BITS
from .splitter import Splitter, refuse

_BITWISE: Final = frozenset({"and", "or", "xor"})
_SHIFTS: Final = frozenset({"shl", "lshr", "ashr"})
_DIVISIONS: Final = frozenset({"udiv", "urem", "sdiv", "srem"})
_ARITHMETIC: Final = _BITWISE | _SHIFTS | _DIVISIONS | {"add", "sub", "mul"}
_SIGNED: Final = frozenset({"ashr", "sdiv", "srem", "sext", "sitofp", "fptosi"})
# Given clean operands, these set no bit above the width.
_CLEAN: Final = _BITWISE | {"lshr", "udiv", "urem", "zext"}


def _memory_pieces(type: Type) -> list[tuple[Type, int]]:
    """Legal integers, with their offsets, that cover exactly the bytes of `type`."""
    pieces: list[tuple[Type, int]] = []
    offset, end = 0, (type.bits + 7) // 8
    while offset < end:
        size = min(4, 1 << ((end - offset).bit_length() - 1))
        pieces.append((integer(8 * size), offset))
        offset += size
    return pieces


class IntegerSplitter(Splitter):
    def __init__(self) -> None:
        super().__init__(ODD_INTEGER)

    def leaf_types(self, type: Type) -> list[Type]:
        if not type.traits & ODD_INTEGER:
            return [type]
        return [I64] if 32 < type.bits < 64 else [I32] * -(-type.bits // LIMB_BITS)

    def leaf_constants(self, value: Constant) -> list[Value]:
        if not isinstance(value, Scalar):
            raise Unsupported(f"a specialisation constant has type {value.type}", "use 8, 16, 32 or 64 bits")
        return [from_bits(part, value.bits >> (LIMB_BITS * at)) for at, part in enumerate(self.leaf_types(value.type))]

    def parts(self, value: Value) -> list[Value]:
        """An OpUndef would have bits above the width."""
        is_undefined = isinstance(value, Undef) and self.is_illegal(value.type)
        return super().parts(zero(value.type) if is_undefined else value)

    def read(self, b: Builder, value: Value, signed: bool) -> list[Value]:
        """The parts; if `signed`, with the sign copied into the spare bits."""
        parts = self.parts(value)
        spare = -value.type.bits % parts[-1].type.bits
        return [*parts[:-1], b.ashr(b.shl(parts[-1], spare), spare)] if signed else parts

    def finish(self, b: Builder, type: Type, parts: list[Value], is_clean: bool = False) -> Value:
        used = type.bits % parts[-1].type.bits
        if used and not is_clean:
            parts = [*parts[:-1], b.and_(parts[-1], (1 << used) - 1)]
        return self.join(type, parts)

    def expand(self, b: Builder, instruction: Instruction) -> Value | None:
        op, type, operands = instruction.op, instruction.type, instruction.operands
        if op in _ARITHMETIC:
            return self._arithmetic(b, op, operands[0], operands[1])
        if op in ("trunc", "zext", "sext"):
            return self._resize(b, op, operands[0], type)
        if op == "icmp":
            xs, ys = [self.read(b, operand, instruction.detail[0] == "s") for operand in operands]
            if len(xs) == 1:
                return b.compare(instruction.detail, xs[0], ys[0])
            return limbs.compare(b, instruction.detail, xs, ys)
        if op in ("uitofp", "sitofp"):
            if operands[0].type.bits > 64:
                return wide_integers.to_float(b, operands[0], type, op in _SIGNED)
            return b.insert(instruction.like(type, self.read(b, operands[0], op in _SIGNED)))
        if op in ("fptoui", "fptosi"):
            if type.bits > 64:
                return wide_integers.from_float(b, operands[0], type)
            return self.finish(b, type, [b.cast(op, operands[0], self.packed_type(type))])
        if op == "bitcast":
            return reinterpret(b, operands[0], type)
        if op == "ptrtoint":
            return b.resize(b.cast(op, operands[0], b.layout.size_type), type)
        if op == "load":
            return self._load(b, instruction)
        if op == "store":
            for piece, offset in _memory_pieces(operands[0].type):
                store_piece(b, instruction, b.resize(b.lshr(operands[0], 8 * offset), piece), offset)
            return DROP
        if op == "switch":
            self._switch(b, instruction)
        elif op in ("getelementptr", "inttoptr", "extractelement", "insertelement"):
            instruction.operands = [
                b.resize(operand, b.layout.size_type, op == "getelementptr")
                if self.is_illegal(operand.type)
                else operand
                for operand in operands
            ]
        else:
            raise refuse(instruction)
        return None

    def _arithmetic(self, b: Builder, op: str, x: Value, y: Value) -> Value:
        if op in _DIVISIONS and x.type.bits > 64:
            return wide_integers.divide(b, op, x, y)
        xs, ys = self.read(b, x, op in _SIGNED), self.read(b, y, op in ("sdiv", "srem"))
        if len(xs) == 1 or op in _BITWISE:
            parts = [b.binary(op, left, right) for left, right in zip(xs, ys, strict=True)]
        elif op in _SHIFTS:
            parts = limbs.shift(b, op, xs, ys[0])
        elif op == "mul":
            parts = limbs.multiply(b, xs, ys)
        else:
            parts = limbs.add(b, xs, ys) if op == "add" else limbs.subtract(b, xs, ys)
        return self.finish(b, x.type, parts, op in _CLEAN)

    def _resize(self, b: Builder, op: str, value: Value, type: Type) -> Value:
        signed = op in _SIGNED
        parts, wanted = self.read(b, value, signed), self.leaf_types(type)
        if len(wanted) == 1:
            result = b.resize(parts[0], wanted[0], signed)
            if len(parts) > 1 and wanted[0] is I64:
                result = b.or_(result, b.shl(b.resize(parts[1], I64), LIMB_BITS))
            return self.finish(b, type, [result], op in _CLEAN)
        if len(parts) == 1:
            whole = parts[0]
            parts = [b.resize(b.lshr(whole, start), I32, signed) for start in range(0, whole.type.bits, LIMB_BITS)]
        fill = b.ashr(parts[-1], LIMB_BITS - 1) if signed else i32(0)
        return self.finish(b, type, (parts + [fill] * len(wanted))[: len(wanted)], op in _CLEAN)

    def _load(self, b: Builder, load: Instruction) -> Value:
        parts: list[Value] = [constant(part, 0) for part in self.leaf_types(load.type)]
        container = parts[0].type
        for piece, offset in _memory_pieces(load.type):
            at, shift = divmod(8 * offset, container.bits)
            parts[at] = b.or_(parts[at], b.shl(b.resize(load_piece(b, load, piece, offset), container), shift))
        return self.finish(b, load.type, parts, load.type.bits % 8 == 0)

    def _switch(self, b: Builder, switch: Instruction) -> None:
        """A wide selector becomes the number of the case that it matches."""
        selector = switch.operands[0]
        if selector.type.bits <= 64:
            switch.operands = self.parts(selector).copy()
            return
        matched: Value = i32(0)
        for index, case in enumerate(switch.numbers):
            matched = b.select(b.compare("eq", selector, case), index + 1, matched)
        switch.operands, switch.numbers = [matched], tuple(range(1, len(switch.numbers) + 1))
