"""Describes the source's types."""

from __future__ import annotations

from collections.abc import Generator
from typing import Final

from ..ir import types
from ..lower.types import STORAGE_CLASSES
from ..spirv import grammar
from . import encoding
from .encoding import MOST_PARTS, Encoder, flag_bits
from .nodes import Node, bare, dimensions, members, size_in_bits
from .sources import Sources

# Describing one node: it yields each node that must be written first, is sent that one's id, and returns its own.
# None stands for the compilation unit.
Steps = Generator[Node | None, int, int]

_UNSPECIFIED: Final = 0
_ENCODINGS: Final = {
    "DW_ATE_address": 1,
    "DW_ATE_boolean": 2,
    "DW_ATE_float": 3,
    "DW_ATE_signed": 4,
    "DW_ATE_signed_char": 5,
    "DW_ATE_unsigned": 6,
    "DW_ATE_UTF": 6,
    "DW_ATE_unsigned_char": 7,
}
_QUALIFIERS: Final = {
    "DW_TAG_const_type": 0,
    "DW_TAG_volatile_type": 1,
    "DW_TAG_restrict_type": 2,
    "DW_TAG_atomic_type": 3,
}
# With the flag that makes each a reference.
_POINTERS: Final = {"DW_TAG_pointer_type": 0, "DW_TAG_reference_type": 1 << 11, "DW_TAG_rvalue_reference_type": 1 << 12}
_STRUCTURE: Final = 1
_COMPOSITES: Final = {"DW_TAG_class_type": 0, "DW_TAG_structure_type": _STRUCTURE, "DW_TAG_union_type": 2}
_MOST_LANES: Final = 4


def is_composite(node: Node | None) -> bool:
    return node is not None and node.tag in _COMPOSITES


def namespace_of(node: Node) -> Node | None:
    """Types are described apart from the functions and classes that they are in, which may need them first."""
    scope = node.scope()
    return scope if scope is not None and scope.kind == "DINamespace" else None


class Types:
    def __init__(self, encoder: Encoder, sources: Sources) -> None:
        self.encoder = encoder
        self.sources = sources
        self.has_generic_pointers = "GenericPointer" in encoder.output.capabilities
        # OpenCL.DebugInfo.100 names a composite's members ahead. These are still to be written.
        self.unwritten: list[Steps] = []

    def position(self, node: Node) -> list[int]:
        literal = self.encoder.literal
        return [self.sources.of(node).id, literal(node.number("line")), literal(node.number("column"))]

    def linked(self, node: Node, field: str) -> Steps:
        """The type in that field, where none means void."""
        type = node.link(field)
        return self.basic("void", 0, _UNSPECIFIED) if type is None else (yield type)

    def describe(self, node: Node) -> Steps:
        encoder, literal, name = self.encoder, self.encoder.literal, node.name()
        if node.kind == "DIBasicType":
            return self.basic(name, node.number("size"), _ENCODINGS.get(node.field("encoding"), _UNSPECIFIED))
        if node.kind == "DISubroutineType":
            return (yield from self.signature(node))
        if node.tag in _COMPOSITES:
            return (yield from self._composite(node))
        if node.tag == "DW_TAG_enumeration_type" and node.number("size"):
            return (yield from self._enumeration(node))
        if node.tag == "DW_TAG_typedef":
            return (yield from self._typedef(node))
        if node.tag != "DW_TAG_array_type" and node.tag not in _QUALIFIERS and node.tag not in _POINTERS:
            return self.opaque(node, (yield None))
        base = yield from self.linked(node, "baseType")
        if node.tag in _QUALIFIERS:
            return encoder.intern(encoding.TYPE_QUALIFIER, [base, literal(_QUALIFIERS[node.tag])])
        if node.tag in _POINTERS:
            flags = flag_bits(node) | _POINTERS[node.tag]
            return encoder.intern(encoding.TYPE_POINTER, [base, literal(self._storage_class(node)), literal(flags)])
        return (yield from self._array(node, base))

    def _typedef(self, node: Node) -> Steps:
        """Most releases of spirv-val take one only of a basic type. A struct without a name gets the typedef's."""
        base = bare(node)
        if base is None or base.kind != "DIBasicType":
            if base is not None and is_composite(base):
                base.adopted_name = base.adopted_name or node.name()
            return (yield from self.linked(node, "baseType"))
        type = yield base
        parent = yield namespace_of(node)
        name = self.encoder.string(node.name())
        return self.encoder.write(encoding.TYPEDEF, [name, type, *self.position(node), parent])

    def basic(self, name: str, size: int, kind: int) -> int:
        encoder = self.encoder
        flags = [encoder.constant(0)] if encoder.nonsemantic else []
        return encoder.intern(
            encoding.TYPE_BASIC, [encoder.string(name), encoder.constant(size), encoder.literal(kind), *flags]
        )

    def opaque(self, node: Node, unit: int) -> int:
        """An incomplete struct, for a type that the sets cannot describe, or that would have to follow itself."""
        encoder = self.encoder
        head = [encoder.string(node.name()), encoder.literal(_STRUCTURE), *self.position(node), unit]
        tail = [encoder.string(""), encoder.constant(0), encoder.literal(encoding.IS_FORWARD)]
        return encoder.intern(encoding.TYPE_COMPOSITE, head + tail)

    def signature(self, node: Node | None) -> Steps:
        parts = [] if node is None else node.items("types")[:MOST_PARTS]
        operands = [self.encoder.literal(0), (yield parts[0]) if parts and parts[0] else self.encoder.void]
        for part in parts[1:]:
            if part is not None:
                operands.append((yield part))
        return self.encoder.intern(encoding.TYPE_FUNCTION, operands)

    def _storage_class(self, pointer: Node) -> int:
        """A class that the module does not use may need a capability that it lacks."""
        space = pointer.number("dwarfAddressSpace")
        if space > types.GENERIC or (space == types.GENERIC and not self.has_generic_pointers):
            space = types.FUNCTION
        return grammar.enumerant("StorageClass", STORAGE_CLASSES[space]).number

    def _array(self, node: Node, element: int) -> Steps:
        """One dimension each, since llvm-spirv reads further operands as lower bounds."""
        encoder, counts, lane = self.encoder, dimensions(node), bare(node.link("baseType"))
        is_vector = "DIFlagVector" in node.flags() and len(counts) == 1 and 0 < counts[0] <= _MOST_LANES
        if is_vector and lane is not None and lane.kind == "DIBasicType":
            return encoder.intern(encoding.TYPE_VECTOR, [(yield lane), encoder.literal(counts[0])])
        if not counts or not all(counts[1:]):
            return self.opaque(node, (yield None))
        for count in reversed(counts):
            # OpenCL.DebugInfo.100 has no length 0, and the first element is as far as is known.
            element = encoder.intern(encoding.TYPE_ARRAY, [element, encoder.constant(count or 1)])
        return element

    def _enumeration(self, node: Node) -> Steps:
        encoder, size = self.encoder, node.number("size")
        base = encoder.intern(encoding.NONE, []) if node.link("baseType") is None else (yield node.link("baseType"))
        parent = yield namespace_of(node)
        operands = [encoder.string(node.name()), base, *self.position(node), parent]
        operands += [encoder.constant(size), encoder.literal(flag_bits(node))]
        for each in node.items("elements")[:MOST_PARTS]:
            if each is not None and (size <= 32 or encoder.has_wide_integers() or not each.number("value") >> 32):
                operands += [encoder.constant(each.number("value")), encoder.string(each.name())]
        return encoder.write(encoding.TYPE_ENUM, operands)

    def _composite(self, node: Node) -> Steps:
        encoder = self.encoder
        parent = yield namespace_of(node)
        result = encoder.output.new_id()
        operands = [encoder.string(node.name()), encoder.literal(_COMPOSITES[node.tag]), *self.position(node)]
        operands += [parent, encoder.string(node.text("identifier")), encoder.constant(node.number("size"))]
        operands.append(encoder.literal(flag_bits(node)))
        for member in members(node)[:MOST_PARTS]:
            operands.append(encoder.output.new_id())
            steps = self._member(member, result, operands[-1])
            if encoder.nonsemantic:
                yield from steps
            else:
                self.unwritten.append(steps)
        return encoder.write(encoding.TYPE_COMPOSITE, operands, result)

    def _member(self, node: Node, composite: int, result: int) -> Steps:
        """A base class is a member named after it in NonSemantic, whose readers disagree on DebugTypeInheritance."""
        encoder, name = self.encoder, node.name()
        size = node.number("size") or size_in_bits(node.link("baseType"))
        tail = [encoder.constant(node.number("offset")), encoder.constant(size), encoder.literal(flag_bits(node))]
        base = bare(node.link("baseType")) if node.tag == "DW_TAG_inheritance" else None
        if base is not None and is_composite(base) and not encoder.nonsemantic:
            return encoder.write(encoding.TYPE_INHERITANCE, [composite, (yield base), *tail], result)
        type = yield from self.linked(node, "baseType")
        head = [encoder.string(name if base is None else base.name()), type, *self.position(node)]
        return encoder.write(encoding.TYPE_MEMBER, head + ([] if encoder.nonsemantic else [composite]) + tail, result)
