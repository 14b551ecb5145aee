"""Vector and half loads and stores, and shuffles."""

from __future__ import annotations

from typing import Final

from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import Literal, known_bits, member_of
from ..ir.expr import Expr, map_lanes, select
from ..ir.types import I16, I32, Type
from ..ir.values import Instruction, Value
from .conversions import rounding_mode
from .narrowing import from_half_bits, to_half_bits
from .routine import operands_of, widened


def _place(builder: Builder, type: Type, offset: Value, base: Value, aligned: bool) -> tuple[Value, int]:
    """The address and alignment of the `offset`th `type` after `base`. Aligned, three lanes take the room of four."""
    stride = 4 if aligned and type.count == 3 else type.count
    address = builder.element_pointer(type.scalar, base, builder.mul(offset, stride))
    return address, type.bits // 8 * (stride if aligned else 1)


def _load(builder: Builder, instruction: Instruction) -> Value | None:
    offset, base = instruction.operands[:2]
    return builder.load(instruction.type, *_place(builder, instruction.type, offset, base, False))


def _store(builder: Builder, instruction: Instruction) -> Value | None:
    data, offset, base = instruction.operands
    return builder.store(data, *_place(builder, data.type, offset, base, False))


def _load_halves(builder: Builder, instruction: Instruction) -> Value | None:
    offset, base = instruction.operands[:2]
    type = instruction.type.with_scalar(I16)
    bits = Expr(builder, builder.load(type, *_place(builder, type, offset, base, "vloada" in instruction.op)))
    return map_lanes(from_half_bits, bits.resize(I32)).resize(instruction.type.scalar).value


def _store_halves(builder: Builder, instruction: Instruction) -> Value | None:
    data, offset, base = instruction.operands[:3]
    last = instruction.operands[-1]
    mode = rounding_mode(last.value) if isinstance(last, Literal) else "RTE"
    bits = map_lanes(lambda lane: to_half_bits(lane, mode), widened(Expr(builder, data))).resize(I16)
    return builder.store(bits.value, *_place(builder, bits.type, offset, base, "vstorea" in instruction.op))


def _known_lanes(mask: Value) -> list[int]:
    """The lanes that are constants."""
    members = [member_of(mask, lane) for lane in range(mask.type.count)]
    known = [known_bits(member) for member in members if member is not None]
    return [bits for bits in known if bits is not None]


def _shuffle(builder: Builder, instruction: Instruction) -> Value | None:
    """Lengths are powers of two, and only the bits of the mask that can name a lane count."""
    *sources, mask = operands_of(builder, instruction)
    count = sources[0].type.count
    known = _known_lanes(mask.value)
    if len(known) == mask.type.count:
        return builder.shuffle(sources[0].value, sources[-1].value, [lane % (count * len(sources)) for lane in known])

    def pick(index: Expr) -> Expr:
        lane = (index & (count - 1)).value
        found = [index.wrap(builder.emit("extractelement", item.type.scalar, item.value, lane)) for item in sources]
        return found[0] if len(found) == 1 else select((index & count).eq(0), found[0], found[1])

    return map_lanes(pick, mask.resize(I32)).value


RULES: Final[dict[str, Rule]] = {
    "ocl.prefetch": lambda builder, instruction: DROP,
    "ocl.shuffle": _shuffle,
    "ocl.shuffle2": _shuffle,
    "ocl.vloadn": _load,
    "ocl.vstoren": _store,
    **dict.fromkeys(("ocl.vload_half", "ocl.vload_halfn", "ocl.vloada_halfn"), _load_halves),
    **dict.fromkeys(("ocl.vstore_half", "ocl.vstore_halfn", "ocl.vstorea_halfn"), _store_halves),
    **dict.fromkeys(("ocl.vstore_half_r", "ocl.vstore_halfn_r", "ocl.vstorea_halfn_r"), _store_halves),
}
