"""Image reads, writes and queries as a shader makes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, Rule, rewrite
from ...ir.constants import Literal, constant, i32, known_bits
from ...ir.types import BOOL, F32, HAS_HANDLE, I32, VOID, Type, handle, integer, lanes, vector
from ...ir.values import Function, Instruction, Value
from ...layout import KernelLayout
from ...target import Target
from ..memory.choices import Choices
from .events import erase_events
from .image_arguments import ImageArgument, ImageArguments
from .samplers import SAMPLER, LiteralSamplers

# Image operands.
_LOD: Final = 2
_GRAD: Final = 4
_SAMPLE: Final = 0x40
_SIGN_EXTEND: Final = 0x1000
# The host passes OpenCL's own constants, of which SPIR-V counts from these.
_CHANNEL_QUERIES: Final = {
    "OpImageQueryOrder": ("channel_order", 0x10B0),
    "OpImageQueryFormat": ("channel_data_type", 0x10D0),
}
# The widths of the unsigned and the signed `cl_channel_type`s that are narrower than a texel's lanes.
_NARROW_CHANNELS: Final = ({0x10DA: 8, 0x10DB: 16}, {0x10D7: 8, 0x10D8: 16})
# Bits of `sampler_flags`, as in OpenCL C.
_NORMALIZED: Final = 1
_LINEAR: Final = 0x20
_SOURCES: Final = ("OpSampledImage", "OpConstantSampler")


def _has_handle(instruction: Instruction) -> bool:
    traits = instruction.type.traits | instruction.source.traits
    for operand in instruction.operands:
        traits |= operand.type.traits
    return traits & HAS_HANDLE != 0


def _options(instruction: Instruction, first: int) -> tuple[int, list[Value]]:
    """The image operands' mask and values."""
    if len(instruction.operands) <= first:
        return 0, []
    mask = instruction.operands[first]
    assert isinstance(mask, Literal) and isinstance(mask.value, int)
    return mask.value, instruction.operands[first + 1 :]


def _texel_type(instruction: Instruction, data: Type, mask: int) -> Type:
    if data.scalar.is_float:
        return F32
    return integer(32, signed=instruction.detail == "signed" or bool(mask & _SIGN_EXTEND))


def _first_lanes(builder: Builder, value: Value, count: int) -> Value:
    """OpenCL pads three lanes to four."""
    if value.type.count <= count:
        return value
    return builder.extract(value, 0) if count == 1 else builder.shuffle(value, value, list(range(count)))


def _coordinate(builder: Builder, image: ImageArgument, value: Value) -> Value:
    return _first_lanes(builder, value, image.dimensions + image.arrayed)


def _from_texel(builder: Builder, texel: Value, type: Type) -> Value:
    signed = texel.type.element.signed
    plain = builder.bitcast(texel, vector(I32, 4)) if signed else texel
    return builder.resize(_first_lanes(builder, plain, type.count), type.scalar, signed)


def _refuse_level(level: Value) -> None:
    if known_bits(level) != 0:
        raise Unsupported(
            "a shader reaches only one mipmap level of an image that it writes",
            "bind that level as an image of its own",
        )


def _sizes(builder: Builder, image: ImageArgument, level: Value) -> Value:
    type = lanes(I32, image.dimensions + image.arrayed)
    if image.has_levels:
        return builder.keep(Instruction("OpImageQuerySizeLod", type, [image.argument, level]))
    _refuse_level(level)
    return builder.keep(Instruction("OpImageQuerySize", type, [image.argument]))


def _size(_: Images, builder: Builder, instruction: Instruction, image: ImageArgument) -> Value:
    level = instruction.operands[1] if instruction.op == "OpImageQuerySizeLod" else i32(0)
    sizes = builder.split(_sizes(builder, image, level))
    padded = [*sizes, i32(0), i32(0), i32(0)][: instruction.type.count]
    return builder.construct(instruction.type, [builder.resize(size, instruction.type.scalar) for size in padded])


def _count(_: Images, builder: Builder, instruction: Instruction, image: ImageArgument) -> Value:
    if not (image.has_levels if instruction.op == "OpImageQueryLevels" else image.multisampled):
        return constant(instruction.type, 1)
    return builder.keep(instruction.like(instruction.type, [image.argument]))


def _flag(builder: Builder, flags: Value, bit: int) -> Value:
    bits = builder.and_(flags, bit)
    known = known_bits(bits)
    return builder.compare("ne", bits, 0) if known is None else constant(BOOL, known != 0)


def _normalize(builder: Builder, image: ImageArgument, coordinate: Value, flags: Value) -> Value:
    """Scales what the sampler takes as unnormalised. An unfiltered read aims at the texel's centre, so that the
    rounding of the quotient cannot move it to a neighbour."""
    normalized, linear = _flag(builder, flags, _NORMALIZED), _flag(builder, flags, _LINEAR)
    parts, sizes = builder.split(coordinate), builder.split(_sizes(builder, image, i32(0)))
    for axis in range(image.dimensions):
        centre = builder.binary("fadd", builder.emit("glsl.Floor", F32, parts[axis]), 0.5)
        size = builder.emit("uitofp", F32, sizes[axis])
        scaled = builder.binary("fdiv", builder.select(linear, parts[axis], centre), size)
        parts[axis] = builder.select(normalized, parts[axis], scaled)
    return builder.construct(coordinate.type, parts)


class Images:
    """Expands one function. Unless it is a kernel, it takes no sampler, and only images of floats to read."""

    def __init__(
        self, function: Function, target: Target, described: KernelLayout | None, literals: LiteralSamplers
    ) -> None:
        self.function = function
        self.target = target
        self.literals = literals
        self.holders = [each for block in function.blocks for each in block.instructions if _has_handle(each)]
        erase_events(self.holders, function.module.layout.pointer_bits)
        self.choices = Choices(self.holders)
        self.arguments = ImageArguments(function, target, described)

    def expand(self) -> None:
        self._check_uses()
        rules: dict[str, Rule] = dict.fromkeys(_BY_OP, self._for_each_image)
        stale = {each for each in self.holders if each.op in _SOURCES}
        rewrite(self.function, rules)
        self.arguments.decorate(self.target)
        # Each access has made its own.
        for block in self.function.blocks if stale else []:
            block.instructions = [each for each in block.instructions if each not in stale]

    def _check_uses(self) -> None:
        if not self.target.separate_samplers and (
            "OpConstantSampler" in self.function.ops or any(each.type is SAMPLER for each in self.function.arguments)
        ):
            raise Unsupported(
                f"{self.target.name} has no samplers apart from their images",
                "read the image without a sampler, or use a Vulkan target environment",
                function=self.function,
            )
        for user in self.holders:
            if user.op not in _BY_OP and user.op not in _SOURCES:
                kept = [user, *[operand for operand in user.operands if not self._is_passed(operand, user)]]
                if any(value.type.traits & HAS_HANDLE for value in kept):
                    message = f"a shader cannot use an image or sampler in '{user.op}'"
                    remedy = "pass the kernel's argument straight to the image functions"
                    raise Unsupported(message, remedy, user, self.function)

    def _is_passed(self, handle: Value, user: Instruction) -> bool:
        is_defined = user.callee is not None and bool(user.callee.blocks)
        return is_defined and self.target.shares_functions and handle in self.arguments.images

    def _for_each_image(self, builder: Builder, instruction: Instruction) -> Value:
        source, rule = instruction.operands[0], _BY_OP[instruction.op]
        if isinstance(source, Instruction) and source.op == "OpSampledImage":
            source = source.operands[0]
        return self.choices.each(
            builder, source, lambda one: rule(self, builder, instruction, self.arguments.image(one))
        )

    def _channels(self, builder: Builder, instruction: Instruction, image: ImageArgument) -> Value:
        name, first = _CHANNEL_QUERIES[instruction.op]
        value = builder.sub(self.arguments.derive(image.argument, name, "value", I32), first)
        return builder.resize(value, instruction.type)

    def _read(self, builder: Builder, instruction: Instruction, image: ImageArgument) -> Value:
        mask, values = _options(instruction, 2)
        texel = _texel_type(instruction, instruction.type, mask)
        operands = [self.arguments.view(image, texel), _coordinate(builder, image, instruction.operands[1])]
        level = values[0] if mask & _LOD else i32(0)
        if image.has_levels:
            operands += [Literal(_LOD), level]
        else:
            _refuse_level(level)
        if mask & _SAMPLE:
            operands += [Literal(_SAMPLE), values[-1]]
        read = Instruction("OpImageRead" if image.is_storage else "OpImageFetch", vector(texel, 4), operands)
        read.location = instruction.location
        return _from_texel(builder, builder.keep(read), instruction.type)

    def _write(self, builder: Builder, instruction: Instruction, image: ImageArgument) -> Value:
        mask, values = _options(instruction, 3)
        if mask & _LOD:
            _refuse_level(values[0])
        coordinate, data = instruction.operands[1:3]
        texel = _texel_type(instruction, data.type, mask)
        wide = builder.resize(data, F32 if texel.is_float else I32, texel.signed)
        if texel.is_int:
            wide = self._saturated(builder, image, wide, texel.signed)
        if wide.type.count < 4:
            wide = builder.construct(vector(wide.type.scalar, 4), (builder.split(wide) * 4)[:4])
        data = builder.bitcast(wide, vector(texel, 4))
        operands = [self.arguments.view(image, texel, True), _coordinate(builder, image, coordinate), data]
        return builder.keep(instruction.like(VOID, operands))

    def _saturated(self, builder: Builder, image: ImageArgument, data: Value, signed: bool) -> Value:
        """OpenCL clamps an integer to its channel's range. Vulkan leaves the result undefined if it does not fit."""
        channel = self.arguments.derive(image.argument, "channel_data_type", "value", I32)
        greatest: Value = i32(0xFFFFFFFF >> signed)
        for number, bits in _NARROW_CHANNELS[signed].items():
            greatest = builder.select(builder.compare("eq", channel, number), (1 << bits - signed) - 1, greatest)
        greatest = builder.splat(greatest, data.type)
        if signed:
            return builder.emit("glsl.SClamp", data.type, data, builder.not_(greatest), greatest)
        return builder.emit("glsl.UMin", data.type, data, greatest)

    def _sample(self, builder: Builder, instruction: Instruction, image: ImageArgument) -> Value:
        combined = instruction.operands[0]
        if not isinstance(combined, Instruction) or image.is_storage or not image.has_levels:
            raise Unsupported("a shader cannot sample this kind of image", "read it without a sampler")
        return self.choices.each(
            builder, combined.operands[1], lambda one: self._sample_with(builder, instruction, image, one)
        )

    def _sample_with(self, builder: Builder, instruction: Instruction, image: ImageArgument, sampler: Value) -> Value:
        mask, values = _options(instruction, 2)
        texel = _texel_type(instruction, instruction.type, mask)
        view = self.arguments.view(image, texel)
        coordinate = _coordinate(builder, image, instruction.operands[1])
        is_integer = coordinate.type.scalar.is_int
        if is_integer:
            coordinate = builder.emit("sitofp", coordinate.type.with_scalar(F32), coordinate)
        # Vulkan allows unnormalised coordinates only in plain 1D and 2D images.
        must_scale = image.arrayed or image.dimensions == 3
        if must_scale:
            # Integer coordinates are unnormalised and unfiltered.
            flags = i32(0) if is_integer else self._flags(sampler)
            if not (known_bits(flags) or 0) & _NORMALIZED:
                coordinate = _normalize(builder, image, coordinate, flags)
        descriptor = self._descriptor(builder, sampler, must_scale, texel.is_int)
        combined_type = handle("spirv.SampledImage", view.type.fields, view.type.numbers)
        combined = builder.emit("OpSampledImage", combined_type, view, descriptor)
        if mask & _GRAD:
            level = [Literal(_GRAD), *[_first_lanes(builder, value, image.dimensions) for value in values]]
        else:
            level = [Literal(_LOD), values[0]]
        read = builder.keep(instruction.like(vector(texel, 4), [combined, coordinate, *level]))
        return _from_texel(builder, read, instruction.type)

    def _flags(self, sampler: Value) -> Value:
        if isinstance(sampler, Instruction):
            _, normalized, linear = _literal_fields(sampler)
            return i32(normalized * _NORMALIZED | linear * _LINEAR)
        self.arguments.check(sampler)
        return self.arguments.derive(sampler, "sampler_flags", "value", I32)

    def _descriptor(self, builder: Builder, sampler: Value, must_scale: bool, is_integer: bool) -> Value:
        """The border colour of a sampler for integer images is an integer one, so that is another sampler too."""
        if isinstance(sampler, Instruction):
            addressing, normalized, linear = _literal_fields(sampler)
            variable = self.literals.variable(addressing, must_scale or bool(normalized), bool(linear), is_integer)
            return builder.emit("load", SAMPLER, variable)
        self.arguments.check(sampler)
        if not (must_scale or is_integer):
            return sampler
        name = "normalized_" * must_scale + "integer_" * is_integer + "sampler"
        return self.arguments.derive(sampler, name, "sampler", SAMPLER)


def _literal_fields(sampler: Instruction) -> list[int]:
    """An OpConstantSampler's addressing mode, whether it is normalised, and whether it is linear."""
    return [int(operand.value) for operand in sampler.operands if isinstance(operand, Literal)]


_BY_OP: Final[dict[str, Callable[[Images, Builder, Instruction, ImageArgument], Value]]] = {
    "OpImageRead": Images._read,
    "OpImageFetch": Images._read,
    "OpImageWrite": Images._write,
    "OpImageSampleExplicitLod": Images._sample,
    "OpImageQuerySize": _size,
    "OpImageQuerySizeLod": _size,
    "OpImageQueryLevels": _count,
    "OpImageQuerySamples": _count,
    "OpImageQueryOrder": Images._channels,
    "OpImageQueryFormat": Images._channels,
}
