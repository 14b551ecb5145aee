"""Capabilities that depend on an operand's value or type, which the grammar cannot express."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from . import grammar

# An instruction's name and the words after its result.
Definition = tuple[str, list[int]]
_UNKNOWN: Final[Definition] = ("", [])


class Facts:
    """What the rules know of a module."""

    def __init__(self) -> None:
        self.kernel = False
        # Types, and the constants that may be zero.
        self.definitions: dict[int, Definition] = {}
        self.value_types: dict[int, int] = {}
        # For a type that holds 8- or 16-bit numbers, the sum of those widths.
        self.narrow_widths: dict[int, int] = {}

    def define(self, result: int, name: str, words: list[int]) -> None:
        self.definitions[result] = (name, words)
        widths = 0
        if name in ("OpTypeInt", "OpTypeFloat"):
            widths = words[0] if words[0] in (8, 16) else 0
        elif name in ("OpTypeStruct", "OpTypeVector", "OpTypeMatrix", "OpTypeArray", "OpTypeRuntimeArray"):
            for part in words if name == "OpTypeStruct" else words[:1]:
                widths |= self.narrow_widths.get(part, 0)
        if widths:
            self.narrow_widths[result] = widths

    def definition(self, result: int) -> Definition:
        return self.definitions.get(result, _UNKNOWN)

    def type_of(self, value: int) -> Definition:
        return self.definition(self.value_types.get(value, 0))

    def is_bfloat(self, type: int) -> bool:
        return self.definition(type) == ("OpTypeFloat", [16, 0])

    def is_zero(self, value: int) -> bool:
        name, words = self.definition(value)
        return name == "OpConstantNull" or (name == "OpConstant" and not any(words))


# A rule gets the instruction's name, its result type and the words after its result.
Rule = Callable[[Facts, str, int, list[int]], list[str]]

_1D, _CUBE, _RECT, _BUFFER, _SUBPASS = 0, 3, 4, 5, 6
_STORAGE_IMAGE: Final = 2
_READ_WRITE: Final = 2
_LOD: Final = 2
_STORAGE_DIMS: Final = {_1D: "Image1D", _RECT: "ImageRect", _BUFFER: "ImageBuffer"}
_NARROW_STORAGE: Final = {
    "StorageBuffer": {8: "StorageBuffer8BitAccess", 16: "StorageBuffer16BitAccess"},
    "PhysicalStorageBuffer": {8: "StorageBuffer8BitAccess", 16: "StorageBuffer16BitAccess"},
    "Uniform": {8: "UniformAndStorageBuffer8BitAccess", 16: "UniformAndStorageBuffer16BitAccess"},
    "PushConstant": {8: "StoragePushConstant8", 16: "StoragePushConstant16"},
    "Input": {16: "StorageInputOutput16"},
    "Output": {16: "StorageInputOutput16"},
}


def _integer_type(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    width = words[0]
    return [] if width == 32 else [f"Int{width}" if width in (8, 16, 64) else "ArbitraryPrecisionIntegersINTEL"]


def _float_type(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    if words[0] == 32 or len(words) > 1:
        return []
    # A kernel may point to halves without computing on them: see `Module._computes_on_halves`.
    return ["Float16Buffer" if facts.kernel and words[0] == 16 else f"Float{words[0]}"]


def _vector_type(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    return [] if 2 <= words[1] <= 4 else ["Vector16" if words[1] in (8, 16) else "VectorAnyINTEL"]


def _pointer_type(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    widths = facts.narrow_widths.get(words[1], 0)
    by_width = _NARROW_STORAGE.get(grammar.enumerant("StorageClass", words[0]).name, {})
    return [capability for width, capability in by_width.items() if widths & width and not facts.kernel]


def _image_type(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    texel, dim, _, arrayed, multisampled, sampled = words[:6]
    storage = sampled == _STORAGE_IMAGE
    needs = {
        "ImageBasic": facts.kernel,
        "ImageReadWrite": words[7:] == [_READ_WRITE],
        "ImageCubeArray" if storage else "SampledCubeArray": dim == _CUBE and arrayed == 1,
        "StorageImageMultisample": storage and multisampled == 1 and dim != _SUBPASS,
        "ImageMSArray": storage and multisampled == 1 and arrayed == 1,
        "Int64ImageEXT": facts.definition(texel)[0] == "OpTypeInt" and facts.definition(texel)[1][0] == 64,
    }
    if dim in _STORAGE_DIMS:
        needs[_STORAGE_DIMS[dim]] = storage
    return [capability for capability, needed in needs.items() if needed]


def _matrix_type(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    return ["BFloat16CooperativeMatrixKHR"] if facts.is_bfloat(words[0]) else []


def _float_dot(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    return ["BFloat16DotProductKHR"] if facts.is_bfloat(result_type) else []


def _sampler_type(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    return ["ImageBasic"] if facts.kernel else []


def _image_access(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    writes = name == "OpImageWrite"
    if facts.kernel:
        operands = words[3 if writes else 2 :]
        return ["ImageMipmap"] if operands and operands[0] & _LOD and not facts.is_zero(operands[1]) else []
    kind, image = facts.type_of(words[0])
    if kind != "OpTypeImage" or image[1] == _SUBPASS or image[6] != 0:
        return []
    return ["StorageImageWriteWithoutFormat" if writes else "StorageImageReadWithoutFormat"]


def _mipmap_query(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    return ["ImageMipmap"] if facts.kernel and (len(words) == 1 or not facts.is_zero(words[1])) else []


def _atomic(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    kind, scalar = facts.definition(result_type) if result_type else facts.type_of(words[-1])
    return ["Int64Atomics"] if kind == "OpTypeInt" and scalar[0] == 64 else []


def _float_atomic(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    kind, scalar = facts.definition(result_type)
    if kind != "OpTypeFloat":
        return ["AtomicFloat16VectorNV"]
    return [f"AtomicFloat{scalar[0]}{'Add' if name == 'OpAtomicFAddEXT' else 'MinMax'}EXT"]


def _group_arithmetic(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    # Clustered and partitioned operations bring their own capability, and that does not enable the others.
    return [] if words[1] > 2 else ["GroupNonUniformArithmetic"]


def _dot_product(facts: Facts, name: str, result_type: int, words: list[int]) -> list[str]:
    kind, vector = facts.type_of(words[0])
    if kind != "OpTypeVector":
        return ["DotProductInput4x8BitPacked"]
    four_bytes = vector[1] == 4 and facts.definition(vector[0])[1][0] == 8
    return ["DotProductInput4x8Bit" if four_bytes else "DotProductInputAll"]


_RULES: Final[dict[str, Rule]] = {
    "OpTypeInt": _integer_type,
    "OpTypeFloat": _float_type,
    "OpTypeVector": _vector_type,
    "OpTypePointer": _pointer_type,
    "OpTypeImage": _image_type,
    "OpTypeCooperativeMatrixKHR": _matrix_type,
    "OpDot": _float_dot,
    "OpTypeSampler": _sampler_type,
    "OpImageRead": _image_access,
    "OpImageSparseRead": _image_access,
    "OpImageWrite": _image_access,
    "OpImageSampleExplicitLod": _image_access,
    "OpImageQuerySizeLod": _mipmap_query,
    "OpImageQueryLevels": _mipmap_query,
    "OpAtomicFAddEXT": _float_atomic,
    "OpAtomicFMinEXT": _float_atomic,
    "OpAtomicFMaxEXT": _float_atomic,
}


def find_rule(instruction: grammar.Entry) -> Rule | None:
    if instruction.name in _RULES:
        return _RULES[instruction.name]
    if instruction.name.startswith("OpAtomic"):
        return _atomic
    if "GroupNonUniformArithmetic" in instruction.capabilities:
        return _group_arithmetic
    return _dot_product if "DotProduct" in instruction.capabilities else None
