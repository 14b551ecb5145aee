"""Splits vectors that the target lacks into shorter ones, or into scalars. A zero-length array has no parts at all."""

from __future__ import annotations

from ..ir.builder import DROP, Builder
from ..ir.constants import Aggregate, Constant, Scalar, Undef, i32
from ..ir.types import EMPTY_ARRAY, I32, LONG_VECTOR, ODD_INTEGER, ODD_VECTOR, Type, lanes, struct
from ..ir.values import Instruction, Value
from ..target import Target
from .access import load_piece, store_piece
from .arithmetic import is_native
from .bitcasts import load_bits, reinterpret, store_bits
from .splitter import Splitter, refuse


def _is_bit_packed(type: Type) -> bool:
    return type.element.is_int and not is_native(type)


class VectorSplitter(Splitter):
    def __init__(self, target: Target) -> None:
        super().__init__(ODD_VECTOR | ODD_INTEGER | EMPTY_ARRAY | (LONG_VECTOR if target.shader else 0))
        self.lengths = (1, *target.vector_lengths)
        self._chunks: dict[Type, list[Type]] = {}
        self._places: dict[Type, list[tuple[int, int]]] = {}

    def leaf_types(self, type: Type) -> list[Type]:
        if not type.is_vector:
            return [] if type.kind == "array" else [type]
        if type not in self._chunks:
            longest = 1 if type.element.is_pointer or type.traits & ODD_INTEGER else type.count
            chunks: list[Type] = []
            remaining = type.count
            while remaining:
                length = max([length for length in self.lengths if length <= min(remaining, longest)])
                chunks.append(lanes(type.element, length))
                remaining -= length
            self._chunks[type] = chunks
        return self._chunks[type]

    def places(self, type: Type) -> list[tuple[int, int]]:
        """For each lane, its part and its lane in that part."""
        if type not in self._places:
            chunks = self.leaf_types(type)
            self._places[type] = [(at, lane) for at, chunk in enumerate(chunks) for lane in range(chunk.count)]
        return self._places[type]

    def spans(self, type: Type) -> list[tuple[Type, int]]:
        """Each part's type and first lane."""
        starts = [index for index, place in enumerate(self.places(type)) if place[1] == 0]
        return list(zip(self.leaf_types(type), starts, strict=True))

    def leaf_constants(self, value: Constant) -> list[Value]:
        assert isinstance(value, Aggregate)
        return [
            Aggregate(chunk, value.elements[start : start + chunk.count]) if chunk.is_vector else value.elements[start]
            for chunk, start in self.spans(value.type)
        ]

    def lane(self, b: Builder, value: Value, index: int) -> Value:
        at, lane = self.places(value.type)[index]
        part = self.parts(value)[at]
        return b.extract(part, lane) if part.type.is_vector else part

    def assemble(self, b: Builder, type: Type, members: list[Value]) -> Value:
        parts = [b.construct(chunk, members[start : start + chunk.count]) for chunk, start in self.spans(type)]
        return self.join(type, parts)

    def expand(self, b: Builder, instruction: Instruction) -> Value | None:
        op, type, operands = instruction.op, instruction.type, instruction.operands
        if op == "construct":
            return self.assemble(b, type, operands)
        if op == "extractelement":
            return self._extract(b, operands[0], operands[1])
        if op == "insertelement":
            return self._insert(b, operands[0], operands[1], operands[2])
        if op == "shufflevector":
            return self._shuffle(b, instruction)
        if op == "load":
            return self._load(b, instruction)
        if op == "store":
            return self._store(b, instruction)
        if op == "bitcast" and not (
            type.is_vector and operands[0].type.is_vector and type.bits == operands[0].type.bits
        ):
            return reinterpret(b, operands[0], type)
        if op in ("OpAny", "OpAll"):
            verdicts = [b.emit(op, type, part) if part.type.is_vector else part for part in self.parts(operands[0])]
            for verdict in verdicts[1:]:
                verdicts[0] = b.binary("or" if op == "OpAny" else "and", verdicts[0], verdict)
            return verdicts[0]
        return self._lanewise(b, instruction)

    def _lanewise(self, b: Builder, instruction: Instruction) -> Value:
        """The result is a vector, or a struct of vectors as OpUMulExtended's is. Scalar operands go to every part."""
        type, operands = instruction.type, instruction.operands
        results = list(type.fields) if type.kind == "struct" else [type]
        vectors = results + [operand.type for operand in operands if operand.type.is_vector]
        if not all(other.is_vector and other.count == results[0].count for other in vectors):
            raise refuse(instruction)
        shape = [chunk.count for chunk in self.leaf_types(results[0])]
        alike = all([chunk.count for chunk in self.leaf_types(other)] == shape for other in vectors)
        if not alike:
            shape = [1] * results[0].count
        pieces = [
            (
                [operand] * len(shape)
                if not operand.type.is_vector
                else self.parts(operand)
                if alike
                else b.split(operand)
            )
            for operand in operands
        ]
        columns: list[list[Value]] = [[] for _ in results]
        for at, count in enumerate(shape):
            narrow = [lanes(result.element, count) for result in results]
            narrow_operands = [piece[at] for piece in pieces]
            value = b.insert(instruction.like(narrow[0] if type.is_vector else struct(tuple(narrow)), narrow_operands))
            for column, member in zip(columns, [value] if type.is_vector else b.split(value), strict=True):
                column.append(member)
        joined = [
            self.join(result, column) if alike else self.assemble(b, result, column)
            for result, column in zip(results, columns, strict=True)
        ]
        return joined[0] if type.is_vector else b.construct(type, joined)

    def _extract(self, b: Builder, value: Value, index: Value) -> Value:
        count = value.type.count
        if isinstance(index, Scalar):
            return self.lane(b, value, index.bits) if index.bits < count else Undef(value.type.element)
        index = b.resize(index, I32)
        result, *others = b.split(value)
        for at, lane in enumerate(others, 1):
            result = b.select(b.compare("eq", index, at), lane, result)
        return result

    def _insert(self, b: Builder, value: Value, new: Value, index: Value) -> Value:
        type = value.type
        if not isinstance(index, Scalar):
            index = b.resize(index, I32)
            members = [b.select(b.compare("eq", index, at), new, lane) for at, lane in enumerate(b.split(value))]
            return self.assemble(b, type, members)
        if index.bits >= type.count:
            return Undef(type)
        at, lane = self.places(type)[index.bits]
        parts = self.parts(value).copy()
        part = parts[at]
        parts[at] = b.emit("insertelement", part.type, part, new, i32(lane)) if part.type.is_vector else new
        return self.join(type, parts)

    def _shuffle(self, b: Builder, instruction: Instruction) -> Value:
        first, second = instruction.operands
        sources = self.parts(first) + self.parts(second)
        own = self.places(first.type)
        places = own + [(at + len(sources) // 2, lane) for at, lane in own]
        picks = [(-1, -1) if index < 0 else places[index] for index in instruction.numbers]
        parts = [
            _gather(b, chunk, sources, picks[start : start + chunk.count])
            for chunk, start in self.spans(instruction.type)
        ]
        return self.join(instruction.type, parts)

    def _load(self, b: Builder, load: Instruction) -> Value:
        type = load.type
        if _is_bit_packed(type):
            return load_bits(b, load)
        size = b.layout.size(type.element)
        return self.join(type, [load_piece(b, load, chunk, start * size) for chunk, start in self.spans(type)])

    def _store(self, b: Builder, store: Instruction) -> Value:
        value = store.operands[0]
        if _is_bit_packed(value.type):
            return store_bits(b, store)
        size = b.layout.size(value.type.element)
        for part, (_, start) in zip(self.parts(value), self.spans(value.type), strict=True):
            # A driver may write a fourth lane for a vector of three, and that is not padding here.
            pieces = b.split(part) if part.type.count == 3 else [part]
            for index, piece in enumerate(pieces):
                store_piece(b, store, piece, (start + index) * size)
        return DROP


def _gather(b: Builder, type: Type, sources: list[Value], picks: list[tuple[int, int]]) -> Value:
    """The vector of the picked lanes, each named by its source and its lane there; -1 picks nothing."""
    used = list(dict.fromkeys([at for at, _ in picks if at >= 0]))
    if not used:
        return Undef(type)
    first, second = sources[used[0]], sources[used[-1]]
    if len(used) == 1 and first.type is type and all(lane in (-1, index) for index, (_, lane) in enumerate(picks)):
        return first
    if len(used) <= 2 and type.is_vector and first.type.is_vector and first.type is second.type:
        return b.shuffle(
            first, second, [lane if at in (-1, used[0]) else lane + first.type.count for at, lane in picks]
        )
    members = [
        Undef(type.scalar) if at < 0 else b.extract(sources[at], lane) if sources[at].type.is_vector else sources[at]
        for at, lane in picks
    ]
    return b.construct(type, members)
