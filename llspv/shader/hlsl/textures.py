"""The texture intrinsics as image instructions, and the texel types that a shader's image instructions must have."""

from __future__ import annotations

from functools import partial
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, Rule
from ...ir.constants import Constant, Literal, Undef, constant, known_bits
from ...ir.images import ARRAYED, DIM, DIM_BUFFER, FORMAT, MULTISAMPLED, SAMPLED
from ...ir.types import F32, I32, VOID, Type, handle, integer, lanes, vector
from ...ir.values import Instruction, Value

# Values in an image type's `numbers`.
SUBPASS: Final = 6
STORAGE: Final = 2

_CUBE: Final = 3
_SIZE_LANES: Final = {0: 1, 2: 3, DIM_BUFFER: 1}
_OPERAND_BITS: Final = {"bias": 1, "lod": 2, "dx": 4, "dy": 4, "offset": 8, "moving": 16, "sample": 64, "clamp": 128}
# Each intrinsic's instruction, and what follows its image, its sampler if it has one, and its coordinate.
_ACCESSES: Final = {
    "sample": ("OpImageSampleImplicitLod", "offset"),
    "sample.clamp": ("OpImageSampleImplicitLod", "offset clamp"),
    "samplebias": ("OpImageSampleImplicitLod", "bias offset"),
    "samplebias.clamp": ("OpImageSampleImplicitLod", "bias offset clamp"),
    "samplegrad": ("OpImageSampleExplicitLod", "dx dy offset"),
    "samplegrad.clamp": ("OpImageSampleExplicitLod", "dx dy offset clamp"),
    "samplelevel": ("OpImageSampleExplicitLod", "lod offset"),
    "samplecmp": ("OpImageSampleDrefImplicitLod", "fixed offset"),
    "samplecmp.clamp": ("OpImageSampleDrefImplicitLod", "fixed offset clamp"),
    "samplecmplevelzero": ("OpImageSampleDrefExplicitLod", "fixed offset"),
    "gather": ("OpImageGather", "fixed offset"),
    "gather.cmp": ("OpImageDrefGather", "fixed offset"),
    "load.level": ("OpImageFetch", "lod offset"),
    "load.ms": ("OpImageFetch", "sample offset"),
    "load.typedbuffer": ("OpImageFetch", ""),
}
_GIVES_TEXEL: Final = ("OpImageSample", "OpImageFetch", "OpImageRead", "OpImageGather", "OpImageDrefGather")


def sampled_type(image: Type) -> Type:
    return handle("spirv.SampledImage", image.fields, image.numbers)


def image_type(type: Type) -> Type:
    """As a shader declares it: with no access qualifier, and with texels of at least 32 bits."""
    if not type.fields:
        return type
    scalar = type.fields[0]
    if not (scalar.is_int or (scalar.is_float and scalar.bits <= 32)):
        raise Unsupported(f"a shader has no images of {scalar}", "use float, int or uint texels")
    sampled = F32 if scalar.is_float else integer(max(scalar.bits, 32), type.name == "spirv.SignedImage")
    name = "spirv.Image" if type.name == "spirv.SignedImage" else type.name
    return handle(name, (sampled,), type.numbers[: FORMAT + 1])


def coordinate_count(image: Type) -> int:
    """How many integers pick a texel. A cube's face and layer are one number."""
    if len(image.numbers) <= FORMAT:
        return 0
    return min(_SIZE_LANES.get(image.numbers[DIM], 2) + (image.numbers[ARRAYED] or image.numbers[DIM] == _CUBE), 3)


def _unsigned(type: Type) -> Type:
    return type.with_scalar(integer(type.bits)) if type.scalar.signed else type


def _with_lanes(b: Builder, value: Value, count: int) -> Value:
    """The first `count` lanes, with zeros for those it lacks."""
    if value.type.count == count:
        return value
    parts = b.split(value)[:count] + [constant(value.type.scalar, 0)] * (count - value.type.count)
    return b.construct(lanes(value.type.scalar, count), parts)


def with_image_types(b: Builder, instruction: Instruction) -> Value:
    """Emit `instruction`. If it moves texels, they have four lanes of the image's own type, sign included."""
    op, operands, wanted = instruction.op, instruction.operands, instruction.type
    instruction.location = b.location
    first = operands[0].type
    if op == "OpImageWrite":
        scalar = first.fields[0]
        texel = b.resize(_with_lanes(b, operands[2], 4), _unsigned(scalar), scalar.signed)
        operands[2] = b.bitcast(texel, vector(scalar, 4))
    elif op == "OpImage":
        instruction.type = handle("spirv.Image", first.fields, first.numbers)
    elif op.startswith(_GIVES_TEXEL) and op != "OpImageSampleFootprintNV":
        scalar = first.fields[0]
        instruction.type = scalar if op.startswith("OpImageSample") and "Dref" in op else vector(scalar, 4)
        texel = b.bitcast(b.keep(instruction), _unsigned(instruction.type))
        return b.resize(_with_lanes(b, texel, wanted.count), wanted.scalar)
    return b.keep(instruction)


def _misfit(call: Instruction) -> Unsupported:
    return Unsupported(f"the arguments of '{call.op}' do not fit", "pass what clang's HLSL front end passes")


def _access(op: str, roles: list[str], b: Builder, call: Instruction) -> Value:
    image, *rest = call.operands
    has_sampler = op != "OpImageFetch"
    if len(rest) != has_sampler + 1 + len(roles) or len(image.type.numbers) <= FORMAT:
        raise _misfit(call)
    source = b.spirv("OpSampledImage", sampled_type(image.type), image, rest.pop(0)) if has_sampler else image
    coordinate, given = rest[0], dict(zip(roles, rest[1:], strict=True))
    if op == "OpImageSampleDrefExplicitLod":
        given["lod"] = constant(F32, 0)
    elif not has_sampler and image.type.numbers[SAMPLED] == STORAGE:
        op = "OpImageRead"
        given.pop("lod", None)
    offset = given.pop("offset", None)
    if offset is not None and known_bits(offset) != 0 and not isinstance(offset, Undef):
        if not has_sampler:
            coordinate = b.add(coordinate, _with_lanes(b, offset, coordinate.type.count))
        elif isinstance(offset, Constant) or "Gather" in op:
            given["offset" if isinstance(offset, Constant) else "moving"] = offset
        else:
            raise Unsupported("a sample's texel offset is not a constant", "add it to the coordinate instead")
    fixed = [given.pop("fixed")] if "fixed" in given else []
    mask = sum({_OPERAND_BITS[role] for role in given})
    optional = [given[role] for role in _OPERAND_BITS if role in given]
    return b.spirv(op, call.type, source, coordinate, *fixed, *([Literal(mask)] if mask else []), *optional)


def _level_of_detail(lane: int, b: Builder, call: Instruction) -> Value:
    if len(call.operands) != 3:
        raise _misfit(call)
    image, sampler, coordinate = call.operands
    combined = b.spirv("OpSampledImage", sampled_type(image.type), image, sampler)
    return b.extract(b.spirv("OpImageQueryLod", vector(F32, 2), combined, coordinate), lane)


def _dimensions(count_query: str, b: Builder, call: Instruction) -> Value | None:
    """The size, then the number of levels or samples if `count_query` asks for one."""
    image, *level = call.operands
    if image.type.name == "spirv.VulkanBuffer":
        return None
    numbers = image.type.numbers
    if len(numbers) <= FORMAT:
        raise _misfit(call)
    size_type = lanes(I32, _SIZE_LANES.get(numbers[DIM], 2) + numbers[ARRAYED])
    if numbers[SAMPLED] == STORAGE or numbers[MULTISAMPLED] or numbers[DIM] == DIM_BUFFER:
        size = b.spirv("OpImageQuerySize", size_type, image)
    else:
        size = b.spirv("OpImageQuerySizeLod", size_type, image, level[0] if level else constant(I32, 0))
    if not count_query:
        return _with_lanes(b, size, call.type.count)
    return b.construct(call.type, [*b.split(size)[: call.type.count - 1], b.spirv(count_query, I32, image)])


def _rules() -> dict[str, Rule]:
    rules: dict[str, Rule] = {name: partial(_access, op, roles.split()) for name, (op, roles) in _ACCESSES.items()}
    rules["store.typedbuffer"] = lambda b, call: b.spirv("OpImageWrite", VOID, *call.operands)
    rules["calculate.lod"] = partial(_level_of_detail, 0)
    rules["calculate.lod.unclamped"] = partial(_level_of_detail, 1)
    for form, query in (("", ""), ("levels.", "OpImageQueryLevels"), ("ms.", "OpImageQuerySamples")):
        for axes in ("x", "xy", "xyz"):
            rules[f"getdimensions.{form}{axes}"] = partial(_dimensions, query)
    return {f"llvm.spv.resource.{name}": rule for name, rule in rules.items()}


RULES: Final[dict[str, Rule]] = _rules()
