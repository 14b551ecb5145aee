"""SPIR-V ids for IR types."""

from __future__ import annotations

from typing import Final

from .. import spirv
from ..diagnostics import Unsupported
from ..ir import types
from ..ir.types import Decoration, Type
from ..spirv import grammar
from ..spirv.encoding import Operand
from ..target import Target

STORAGE_CLASSES: Final = {
    types.FUNCTION: "Function",
    types.GLOBAL: "CrossWorkgroup",
    types.CONSTANT: "UniformConstant",
    types.LOCAL: "Workgroup",
    types.GENERIC: "Generic",
    types.INPUT: "Input",
    types.OUTPUT: "Output",
    types.PRIVATE: "Private",
    types.STORAGE_BUFFER: "StorageBuffer",
    types.UNIFORM: "Uniform",
    types.PUSH_CONSTANT: "PushConstant",
    types.PHYSICAL_BUFFER: "PhysicalStorageBuffer",
    types.IMAGE_TEXEL: "Image",
}
_MAX_STRUCT_MEMBERS: Final = 16383


class TypeTable:
    def __init__(self, output: spirv.Module, target: Target) -> None:
        self.output = output
        self.target = target
        self.ids: dict[Type, int] = {}

    def id(self, type: Type) -> int:
        found = self.ids.get(type)
        if found is None:
            found = self.ids[type] = self._declare(type)
        return found

    def _declare(self, type: Type) -> int:
        output = self.output
        if type is types.BOOL:
            return output.intern("OpTypeBool")
        if type.is_int:
            assert not type.traits & types.ODD_INTEGER, f"{type} was not legalised"
            return output.intern("OpTypeInt", type.bits, int(type.signed))
        if type is types.BF16:
            return output.intern("OpTypeFloat", 16, "BFloat16KHR")
        if type.is_float:
            return output.intern("OpTypeFloat", type.bits)
        if type.is_vector:
            assert not type.traits & types.ODD_VECTOR, f"{type} was not legalised"
            return output.intern("OpTypeVector", self.id(type.element), type.count)
        if type.is_pointer:
            return self._pointer(type)
        if type.kind == "array":
            return self._array(type)
        if type.kind == "struct":
            return self._struct(type)
        return self._handle(type) if type.kind == "handle" else output.intern("OpTypeVoid")

    def _pointer(self, type: Type) -> int:
        if type.space == types.GENERIC and not self.target.scoped_memory:
            remedy = "compile with -cl-std=CL1.2, or pass --target-env opencl2.0"
            raise Unsupported(f"{self.target.name} has no generic address space", remedy)
        # A pointer that stays opaque, in memory or across a module's boundary, is a pointer to bytes.
        pointee = types.I8 if type.element is types.VOID else type.element
        return self.output.intern("OpTypePointer", STORAGE_CLASSES[type.space], self.id(pointee))

    def function_pointer(self, result: Type, parameters: list[Type]) -> int:
        signature = self.output.intern_list("OpTypeFunction", [self.id(type) for type in (result, *parameters)])
        storage = "CodeSectionINTEL" if self.target.code_section_pointers else "Function"
        return self.output.intern("OpTypePointer", storage, signature)

    def _array(self, type: Type) -> int:
        element = self.id(type.element)
        if type.count == types.RUNTIME:
            return self.output.intern("OpTypeRuntimeArray", element, decorations=type.decorations)
        length_type = self.id(types.I64 if type.count >> 31 else types.I32)
        length = self.output.constant_bits(length_type, type.count, type.spec_id if type.spec_id >= 0 else None)
        return self.output.intern("OpTypeArray", element, length, decorations=type.decorations)

    def _struct(self, type: Type) -> int:
        if type.count > _MAX_STRUCT_MEMBERS:
            raise Unsupported(f"a struct has more than SPIR-V's {_MAX_STRUCT_MEMBERS} members", "use arrays")
        decorations: tuple[Decoration, ...] = type.decorations
        if type.packed and not self.target.shader:
            decorations += (("CPacked",),)
        members = [self.id(field) for field in type.fields]
        return self.output.intern("OpTypeStruct", *members, decorations=decorations, members=type.member_decorations)

    def _handle(self, type: Type) -> int:
        if type.name == "spirv.SampledImage":
            image = types.handle("spirv.Image", type.fields, type.numbers)
            return self.output.intern("OpTypeSampledImage", self.id(image))
        # Only kernels give an image an access qualifier.
        numbers = type.numbers[:6] if type.name == "spirv.Image" and self.target.shader else type.numbers
        entry = grammar.find_instruction("OpType" + type.name.removeprefix("spirv."))
        if entry is None or not type.name.startswith("spirv."):
            raise Unsupported(f"SPIR-V has no type '{type.name}'", 'name its OpTypeX as target("spirv.X", ...)')
        operands: list[Operand] = [self.id(field) for field in type.fields]
        kinds = entry.operands[len(operands) :]
        for index, number in enumerate(numbers):
            # LLVM gives a number also where the instruction takes a constant, as for a matrix's rows.
            is_id = index < len(kinds) and grammar.is_id(kinds[index])
            operands.append(self.output.constant_bits(self.id(types.I32), number) if is_id else number)
        return self.output.intern_list(entry.name, operands)
