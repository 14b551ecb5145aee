"""A handle becomes a pointer into its array of descriptors, so that the pointer lowering follows it like any other.

The real handle is loaded at each use. Casting such a pointer to memory gives the start of the buffer or image.
"""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, Rule, rewrite
from ...ir.constants import Constant, Undef, known_bits
from ...ir.ops import POINTER_CASTS
from ...ir.types import I32, Type, pointer
from ...ir.values import Function, Instruction, Module, Value, Variable
from ...legalize.words.stored_pointers import FIRST_HANDLE_SPACE, is_handle, is_opaque
from ..memory.access import Place
from ..memory.objects import Object
from ..memory.pointer_facts import TEXEL_POINTER, FunctionFacts, Pointer
from ..memory.storage import BufferStorage
from ..memory.values import PointerValues
from .images import HandleStorage
from .roots import Root
from .textures import coordinate_count, sampled_type, with_image_types
from .typed import InterfaceStorage

_PREFIX: Final = "llvm.spv.resource."
# The instructions that make one handle of others, and all that take a handle or an input's address.
_DERIVING: Final = ("OpSampledImage", "OpImage")
_TAKING: Final = (*_DERIVING, "OpArrayLength", "glsl.InterpolateAt")


class HandlePointers:
    def __init__(self, module: Module, roots: dict[Value, Root]) -> None:
        """`roots` has that of each global, and of each call that makes a handle."""
        self.module = module
        self.roots = roots
        self._pointers: dict[Type, Type] = {}
        self._handles: dict[Type, Type] = {}
        self._variables: dict[Root, Variable] = {}

    def convert(self) -> dict[Variable, Object]:
        """Gives the root that each variable now stands for."""
        bound: dict[Variable, Object] = {key: root for key, root in self.roots.items() if isinstance(key, Variable)}
        for root in dict.fromkeys(self.roots.values()):
            if root.type.kind == "handle":
                variable = Variable(self._pointer(root.type), root.name, root.type)
                self._variables[root], root.space = self.module.add_variable(variable), variable.type.space
                bound[variable] = root
        for function in self.module.definitions():
            self._retype(function)
            rewrite(function, {op: self._intrinsic for op in function.ops if op.startswith("llvm.spv.")})
        return bound

    def _pointer(self, type: Type) -> Type:
        found = self._pointers.setdefault(type, pointer(FIRST_HANDLE_SPACE + len(self._pointers)))
        self._handles[found] = type
        return found

    def _retype(self, function: Function) -> None:
        for instruction in [each for block in function.blocks for each in block.instructions]:
            op, operands = instruction.op, instruction.operands
            for position, operand in enumerate(operands):
                if isinstance(operand, Constant) and operand.type.kind == "handle":
                    operands[position] = Undef(self._pointer(operand.type))
                elif isinstance(operand, Instruction) and operand.op in _DERIVING and not op.startswith(_TAKING):
                    message, remedy = "a sampled image is stored or chosen", "do that to its parts, then combine them"
                    raise Unsupported(message, remedy, instruction, function)
            if instruction in self.roots:
                # Only the index into the array is left to say. A counter has that of its buffer.
                main = operands[0]
                instruction.operands = main.operands.copy() if isinstance(main, Instruction) else [operands[3]]
            if instruction.type.kind == "handle" and op not in _DERIVING:
                instruction.op = "freeze" if op in POINTER_CASTS else op
                instruction.type = self._pointer(instruction.type)
                function.note(instruction)

    def _intrinsic(self, b: Builder, call: Instruction) -> Value:
        if call in self.roots:
            return b.element_pointer(call.type, self._variables[self.roots[call]], call.operands[0])
        name = call.op.removeprefix(_PREFIX)
        type = self._handles.get(call.operands[0].type) if call.operands else None
        if type is not None and name == "getpointer" and type.name != "spirv.VulkanBuffer":
            if call.operands[1].type.count != coordinate_count(type):
                raise Unsupported(f"the index picks no texel of {type}", "pass one lane for each of its dimensions")
            return b.emit(TEXEL_POINTER, call.type, *call.operands)
        if type is not None and name in ("getpointer", "getbasepointer"):
            start = b.cast("addrspacecast", call.operands[0], call.type)
            return _indexed(b, type, start, call.operands[1]) if len(call.operands) > 1 else start
        if type is not None and name == "getdimensions.x":
            content = type.fields[0]
            stride = b.layout.size(content if content.count else content.element)
            return b.emit("OpArrayLength", I32, call.operands[0], numbers=(stride,))
        raise Unsupported(f"'{call.op}' is not supported here", "use the IR as the front end wrote it")


def _indexed(b: Builder, type: Type, start: Value, index: Value) -> Value:
    """The index picks an element of a structured buffer, or a member of a constant buffer."""
    content, member = type.fields[0], known_bits(index)
    if content.kind != "struct":
        return b.element_pointer(content.element, start, index)
    if member is None or member >= content.count:
        raise Unsupported("the index names no member of the buffer", "pass a constant within its struct")
    return b.byte_pointer(start, b.layout.offset(content, member))


class _Derived(Value):
    """The result of an OpSampledImage or OpImage, which must be made again in each block that uses it."""

    __slots__ = ("instruction",)

    def __init__(self, instruction: Instruction) -> None:
        super().__init__(instruction.type)
        self.instruction = instruction


def _pointers_of(user: Instruction) -> list[Value]:
    groups = [_pointers_of(each.instruction) if isinstance(each, _Derived) else [each] for each in user.operands]
    return [each for group in groups for each in group if is_opaque(each.type)]


def use_rules(facts: FunctionFacts, values: PointerValues) -> dict[str, Rule]:
    def rule(b: Builder, user: Instruction) -> Value | None:
        if not _pointers_of(user):
            return None
        return _Derived(user) if user.op in _DERIVING else _dispatch(values, b, user, {})

    return {op: rule for op in facts.function.ops if op.startswith(_TAKING) and op != TEXEL_POINTER}


def _dispatch(values: PointerValues, b: Builder, user: Instruction, places: dict[Value, Place]) -> Value:
    """Make `user` once for each choice of roots. `places` has those that are chosen so far."""
    pending = [each for each in _pointers_of(user) if each not in places]
    if pending:
        known = chosen = values.pointers[pending[0]]
        if not any(object.has_memory for object in known.objects):
            raise Unsupported("a resource is used, but never bound", "initialise it from a global resource")
        if is_handle(pending[0].type):
            chosen = Pointer()
            chosen.objects, chosen.tag = known.objects, known.tag
            chosen.coordinates = values.coordinates_of(b, known, [])
        return values.dispatch(b, chosen, user.type, lambda at: _dispatch(values, b, user, places | {pending[0]: at}))
    first = next(iter(places.values()))
    if user.op == "OpArrayLength" and user.numbers and isinstance(first.storage, BufferStorage):
        return first.storage.length(b, first, user.numbers[0])
    return _remade(b, user, places)


def _remade(b: Builder, user: Instruction, places: dict[Value, Place]) -> Value:
    first = places.get(user.operands[0])
    if user.op == "OpSampledImage" and first is not None and isinstance(first.storage, HandleStorage):
        fused = first.storage.with_sampler(b, first, places[user.operands[1]])
        if fused is not None:
            return fused
    made = user.like(user.type, [_real(b, operand, user, places) for operand in user.operands])
    made.name = user.name
    if user.op == "OpSampledImage":
        image, sampler = made.operands
        made.type = sampled_type(image.type)
        made.decorations = image.decorations or sampler.decorations
    return with_image_types(b, made)


def _real(b: Builder, operand: Value, user: Instruction, places: dict[Value, Place]) -> Value:
    if isinstance(operand, _Derived):
        return _remade(b, operand.instruction, places)
    place = places.get(operand)
    if place is None:
        return operand
    if isinstance(place.storage, HandleStorage) and is_handle(operand.type):
        return place.storage.handle(b, place)
    if isinstance(place.storage, InterfaceStorage) and user.op.startswith("glsl."):
        return place.storage.pointer_to(b, place, user.type)
    raise Unsupported(f"'{user.op}' cannot take this kind of resource", "pass an image or a sampler, or else an input")
