"""The storage of an image or sampler. A pointer into an image has an offset among the channels of one texel."""

from __future__ import annotations

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import i32
from ...ir.images import FORMAT, SAMPLED
from ...ir.types import CONSTANT, I32, IMAGE_TEXEL, VOID, Type, lanes, pointer, vector
from ...ir.values import Instruction, Value, Variable
from ...spirv import grammar
from ..memory.access import Place, Storage
from ..memory.storage import Descriptor
from .textures import STORAGE, coordinate_count, image_type, with_image_types


class HandleStorage(Storage):
    """`type` is the IR's for the handle, `declared` a shader's, and `stored` what `variable` holds."""

    def __init__(self, descriptor: Descriptor, variable: Variable, type: Type, stored: Type) -> None:
        super().__init__()
        self.descriptor = descriptor
        self.variable = variable
        self.declared, self.stored = image_type(type), stored
        self.texel = vector(type.fields[0], 4) if type.fields else VOID
        self._sampler: Storage | None = None

    def _through(self, b: Builder, place: Place, op: str, type: Type, *operands: Value) -> Value:
        """An instruction on the descriptor's address, which is as NonUniform as that is."""
        is_array = self.descriptor.count != 1
        address = self.descriptor.chain(b, CONSTANT, self.stored, place, [self.variable]) if is_array else self.variable
        made = Instruction(op, type, [address, *operands])
        made.decorations = address.decorations if isinstance(address, Instruction) else ()
        return b.keep(made)

    def handle(self, b: Builder, place: Place) -> Value:
        loaded = self._through(b, place, "load", self.stored)
        return loaded if self.stored is self.declared else b.spirv("OpImage", self.declared, loaded)

    def with_sampler(self, b: Builder, place: Place, sampler: Place) -> Value | None:
        """The sampled image, if the descriptor is one already, as OpenGL's textures are."""
        if self.stored is self.declared:
            return None
        if self._sampler not in (None, sampler.storage):
            message = f"'{self.descriptor.name}' has two samplers, but an OpenGL texture has one"
            raise Unsupported(message, "bind it twice")
        self._sampler = sampler.storage
        return self._through(b, place, "load", self.stored)

    def _locate(self, b: Builder, place: Place, type: Type) -> tuple[Value, Value, int]:
        """The texel, and the first and the number of the channels, that a `type` takes."""
        width, lane = type.bits * type.count, self.texel.bits
        if not 0 < width <= 4 * lane or width % lane:
            message = f"a texel of '{self.descriptor.name}' is accessed as {type}"
            raise Unsupported(message, f"access its channels as {self.texel.scalar}")
        count = coordinate_count(self.declared)
        texel = b.construct(lanes(I32, count), place.coordinates[1 : 1 + count])
        return texel, place.index(b, lane // 8), width // lane

    def _read(self, b: Builder, place: Place, texel: Value) -> Value:
        op = "OpImageRead" if self.declared.numbers[SAMPLED] == STORAGE else "OpImageFetch"
        return with_image_types(b, Instruction(op, self.texel, [self.handle(b, place), texel]))

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        """For an atomic."""
        texel, type = self._locate(b, place, unit)[0], pointer(IMAGE_TEXEL, self.declared.fields[0])
        return self._through(b, place, "OpImageTexelPointer", type, texel, i32(0))

    def load(self, b: Builder, place: Place, type: Type, alignment: int, flags: int) -> Value:
        texel, first, count = self._locate(b, place, type)
        whole, lane = self._read(b, place, texel), self.texel.scalar
        if count == 4:
            return b.bitcast(whole, type)
        parts = [b.emit("extractelement", lane, whole, b.add(first, index)) for index in range(count)]
        return b.bitcast(b.construct(lanes(lane, count), parts), type)

    def store(self, b: Builder, place: Place, value: Value, alignment: int, flags: int) -> None:
        """A store to some of a texel's channels keeps the others."""
        texel, first, count = self._locate(b, place, value.type)
        whole = b.bitcast(value, lanes(self.texel.scalar, count))
        if count < self._channels():
            parts, whole = b.split(whole), self._read(b, place, texel)
            for index, part in enumerate(parts):
                whole = b.emit("insertelement", self.texel, whole, part, b.add(first, index))
        with_image_types(b, Instruction("OpImageWrite", VOID, [self.handle(b, place), texel, whole]))

    def _channels(self) -> int:
        format = grammar.enumerant("ImageFormat", self.declared.numbers[FORMAT]).name
        return 4 if format == "Unknown" else sum([letter in "RGBA" for letter in format.removesuffix("Snorm").upper()])
