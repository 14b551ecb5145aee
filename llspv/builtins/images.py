"""Image reads, writes and queries, and literal samplers."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder
from ..ir.constants import Literal, constant, i32
from ..ir.images import ARRAYED, DIM, DIM_BUFFER, MULTISAMPLED
from ..ir.types import F32, I32, VOID, Type, lanes, vector
from ..ir.values import Instruction, Value
from ..target import Target
from .call import Call, Row, possible_bits
from .handle_types import SAMPLER, sampled_image

# Image operands.
_LOD: Final = Literal(2)
_GRAD: Final = Literal(4)
_SAMPLE: Final = Literal(0x40)
_EXTENSIONS: Final = {"signed": 0x1000, "unsigned": 0x2000}
_FIRST_LEVEL: Final = constant(F32, 0)

# Normalised coordinates (1), the addressing mode (0xE) and linear filtering (0x20). Repeating needs the first.
_SAMPLER_BITS: Final = 0x2F
_EVERY_SAMPLER: Final = [linear | mode for linear in (0, 0x20) for mode in (0, 1, 2, 3, 4, 5, 7, 9)]

_AXES: Final = {"get_image_width": 0, "get_image_height": 1, "get_image_depth": 2, "get_image_array_size": -1}
# OpenCL C's constants are SPIR-V's enumerants, counted from CLK_R and CLK_SNORM_INT8.
_FIRST_CONSTANT: Final = {"OpImageQueryOrder": 0x10B0, "OpImageQueryFormat": 0x10D0}


def literal_sampler(builder: Builder, bits: int) -> Value:
    addressing, normalized, linear = bits >> 1 & 7, bits & 1, bits >> 5 & 1
    return builder.spirv("OpConstantSampler", SAMPLER, addressing, normalized, linear)


def _translate_sampler(call: Call) -> Value:
    builder, bits = call.builder, call.operands[0]
    choices = possible_bits(bits) or _EVERY_SAMPLER
    sampler = literal_sampler(builder, choices[0])
    for other in choices[1:]:
        matches = builder.compare("eq", builder.and_(bits, _SAMPLER_BITS), other & _SAMPLER_BITS)
        sampler = builder.select(matches, literal_sampler(builder, other), sampler)
    return sampler


def mark_texel_sign(access: Instruction, target: Target) -> None:
    """Say by an image operand what `detail` says, if the target asks for that. It needs SPIR-V 1.4."""
    if not (access.detail in _EXTENSIONS and target.marks_texel_signs and target.max_version >= (1, 4)):
        return
    at = 3 if access.op == "OpImageWrite" else 2
    given = access.operands[at] if at < len(access.operands) else None
    mask = int(given.value) if isinstance(given, Literal) else 0
    if not mask & sum(_EXTENSIONS.values()):
        access.operands[at : at + 1] = [Literal(mask | _EXTENSIONS[access.detail])]


def _access(call: Call, op: str, type: Type, operands: list[Value]) -> Value:
    access = Instruction(op, type, operands)
    access.detail = call.op
    mark_texel_sign(access, call.target)
    return call.builder.insert(access)


def _read(call: Call) -> Value:
    if call.signature.shape[1] == "S":
        return _sample(call)
    if len(call.operands) == 3:
        return _access(call, "OpImageRead", call.type, [*call.operands[:2], _SAMPLE, call.operands[2]])
    return _access(call, "OpImageRead", call.type, call.operands.copy())


def _sample(call: Call) -> Value:
    image, sampler, coordinate = call.operands[:3]
    level = call.operands[3:]
    if level:
        call.need("ImageMipmap")
        # A gradient has one lane for each dimension; OpenCL C pads three to four.
        level = [call.builder.shuffle(each, each, [0, 1, 2]) if each.type.count == 4 else each for each in level]
    combined = call.builder.emit("OpSampledImage", sampled_image(image.type), image, sampler)
    operands: list[Value] = [combined, coordinate, _GRAD if len(level) == 2 else _LOD]
    operands += level or [_FIRST_LEVEL]
    # Sampling gives four lanes even for a depth image.
    texel = _access(call, "OpImageSampleExplicitLod", vector(call.type.scalar, 4), operands)
    return texel if call.type.is_vector else call.builder.extract(texel, 0)


def _write(call: Call) -> Value:
    if len(call.operands) == 3:
        return _access(call, "OpImageWrite", VOID, call.operands)
    image, coordinate, level, texel = call.operands
    call.need("ImageMipmap")
    return _access(call, "OpImageWrite", VOID, [image, coordinate, texel, _LOD, level])


def _sizes(call: Call) -> Value:
    """One lane for each dimension, then the number of layers."""
    image = call.operands[0]
    numbers = image.type.numbers
    is_buffer = numbers[DIM] == DIM_BUFFER
    type = lanes(I32, (1 if is_buffer else numbers[DIM] + 1) + numbers[ARRAYED])
    if is_buffer or numbers[MULTISAMPLED]:
        return call.builder.emit("OpImageQuerySize", type, image)
    return call.builder.emit("OpImageQuerySizeLod", type, image, i32(0))


def _extent(call: Call) -> Value:
    sizes = _sizes(call)
    size = call.builder.extract(sizes, _AXES[call.name] % sizes.type.count) if sizes.type.is_vector else sizes
    return call.builder.resize(size, call.type)


def _dimensions(call: Call) -> Value:
    sizes = _sizes(call)
    if sizes.type is call.type:
        return sizes
    return call.builder.construct(call.type, [*call.builder.split(sizes), i32(0)][: call.type.count])


def _channels(call: Call) -> Value:
    return call.builder.add(call.builder.emit(call.op, call.type, call.operands[0]), _FIRST_CONSTANT[call.op])


def _levels(call: Call) -> None:
    call.need("ImageMipmap")
    call.become("OpImageQueryLevels", call.operands)


_SIGNEDNESS: Final = {"f": "", "h": "", "i": "signed", "ui": "unsigned"}

ROWS: Final[dict[str, Row]] = {
    **{f"read_image{kind}": Row("Ii Iii ISn ISff ISfff", sign, _read) for kind, sign in _SIGNEDNESS.items()},
    **{f"write_image{kind}": Row("Iin Iiin", sign, _write) for kind, sign in _SIGNEDNESS.items()},
    **{name: Row("I", expand=_extent) for name in _AXES},
    "get_image_dim": Row("I", expand=_dimensions),
    "get_image_channel_order": Row("I", "OpImageQueryOrder", _channels),
    "get_image_channel_data_type": Row("I", "OpImageQueryFormat", _channels),
    "get_image_num_mip_levels": Row("I", expand=_levels),
    "get_image_num_samples": Row("I", "OpImageQuerySamples"),
    "__translate_sampler_initializer": Row("i", expand=_translate_sampler, result="S"),
}
