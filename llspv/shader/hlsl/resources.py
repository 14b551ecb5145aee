"""Finds the resources of a module, and gives a binding to each that the source left without one."""

from __future__ import annotations

from itertools import product
from typing import Final

from ...diagnostics import Unsupported
from ...ir.cfg import instructions_of
from ...ir.constants import Aggregate, Scalar, Undef, known_bits
from ...ir.datalayout import round_up
from ...ir.types import LOCAL, PUSH_CONSTANT, RUNTIME, STORAGE_BUFFER, UNIFORM, VOID, Type
from ...ir.values import Instruction, Module, Value, Variable
from ...target import Target
from ..memory.pointer_facts import BARRIERS
from .cbuffers import ROW, MemberRoot, host_offsets, host_size
from .descriptors import Binding, BufferRoot, HandleRoot, ResourceRoot
from .roots import Root, literal

_PREFIX: Final = "llvm.spv.resource."
# A VulkanBuffer names a SPIR-V storage class.
_SPACES: Final = {2: UNIFORM, 12: STORAGE_BUFFER}


def _number(call: Instruction, index: int) -> int:
    value = call.operands[index]
    if not isinstance(value, Scalar):
        raise Unsupported("a resource's set, binding or array size is not a constant", "pass literal values", call)
    return value.signed


def _take_name(module: Module, string: Value) -> str:
    """The variable that holds it has no other use."""
    if not isinstance(string, Variable) or not isinstance(string.initializer, Aggregate):
        return "resource"
    module.variables.pop(string.name, None)
    letters = [known_bits(letter) or 0 for letter in string.initializer.elements]
    return bytes(letters).partition(b"\0")[0].decode(errors="replace")


class Resources:
    def __init__(self, module: Module, target: Target) -> None:
        self.module = module
        self.target = target
        # The root of each global, and of each call that makes a handle.
        self.roots: dict[Value, Root] = {}
        self._known: dict[tuple[int, int, str, Type], ResourceRoot] = {}
        # Implicit bindings, by the order of declaration that the front end numbers them in.
        self._implicit: dict[int, Binding] = {}
        self._bindings: list[Binding] = []
        for kind, add in (("handle", self._add_handle), ("counterhandle", self._add_counter)):
            for way, function in product(("binding", "implicitbinding"), module.definitions()):
                for call in instructions_of(function, f"{_PREFIX}{kind}from{way}"):
                    add(call, way == "binding")
        self._add_constant_buffers()
        for variable in module.variables.values():
            if variable not in self.roots:
                self._add_variable(variable)
        self._mark_sharing()

    def _add_handle(self, call: Instruction, explicit: bool) -> None:
        descriptor_set, number = _number(call, not explicit), _number(call, explicit)
        count, name = _number(call, 2), _take_name(self.module, call.operands[4])
        self._add_call(call, name, Binding(descriptor_set, number, count if count > 0 else RUNTIME), explicit)

    def _add_counter(self, call: Instruction, explicit: bool) -> None:
        main = self.roots.get(call.operands[0])
        if not isinstance(main, ResourceRoot):
            raise Unsupported("a counter belongs to no one buffer", "make it where its buffer's handle is made", call)
        binding = Binding(_number(call, 2), _number(call, 1), main.binding.count)
        self._add_call(call, f"{main.name}.counter", binding, explicit)

    def _add_call(self, call: Instruction, name: str, binding: Binding, explicit: bool) -> None:
        """An implicit binding's `number` is its place in the order of declaration."""
        order = binding.number
        if not explicit:
            binding = self._implicit.setdefault(order, binding)
            binding.number = -1
        key = (binding.descriptor_set, order if explicit else -1 - order, name, call.type)
        if key not in self._known:
            try:
                self._known[key] = self._root(name, call.type, binding)
            except Unsupported as error:
                error.locate(call, None)
                raise
        self.roots[call] = self._known[key]

    def _root(self, name: str, type: Type, binding: Binding) -> ResourceRoot:
        self._bindings.append(binding)
        if type.name != "spirv.VulkanBuffer":
            return HandleRoot(name, type, binding, self.target)
        if len(type.fields) != 1 or len(type.numbers) != 2 or type.numbers[0] not in _SPACES:
            raise Unsupported(f"{type} is no uniform or storage buffer", "give its type, storage class and access")
        return self._buffer(name, type, binding, _SPACES[type.numbers[0]], type.fields[0])

    def _buffer(self, name: str, type: Type, binding: Binding, space: int, content: Type) -> ResourceRoot:
        size = self.module.layout.size(content if content.count else content.element)
        return BufferRoot(name, type, binding, self.target, space, size)

    def _add_constant_buffers(self) -> None:
        """`hlsl.cbs` lists each cbuffer's handle, then a global for each member of its layout that is not padding."""
        stored = {
            store.operands[1]: self.roots[store.operands[0]]
            for function in self.module.definitions()
            for store in instructions_of(function, "store")
            if store.operands[0] in self.roots
        }
        for node in self.module.metadata.get("hlsl.cbs"):
            holder, *members = node if isinstance(node, tuple) and node else (None,)
            buffer = stored.get(holder) if isinstance(holder, Variable) else None
            if not isinstance(buffer, BufferRoot):
                continue
            layout, content = self.module.layout, buffer.type.fields[0]
            buffer.size = round_up(host_size(layout, content), ROW)
            for member, start in zip(members, host_offsets(layout, content).values(), strict=False):
                if isinstance(member, Variable):
                    self.roots[member] = MemberRoot(member.name, member.content, buffer, start)
                    buffer.members[member.name] = start

    def _add_variable(self, variable: Variable) -> None:
        """A global is a resource if its address space, or its decorations, say so."""
        space, content, decorations = variable.type.space, variable.content, variable.decorations
        number = literal(decorations, "Binding")
        binding = Binding(literal(decorations, "DescriptorSet") or 0, number or 0, 1)
        binding.decorations = tuple([each for each in decorations if each[0] not in ("Binding", "DescriptorSet")])
        variable.linkage = "internal"
        if space == LOCAL:
            # HLSL leaves groupshared memory undefined, though clang writes it as zeros.
            variable.initializer = Undef(content)
        elif space == PUSH_CONSTANT:
            self.roots[variable] = self._buffer(variable.name, VOID, binding, space, content)
        elif space in (UNIFORM, STORAGE_BUFFER) and number is not None:
            self._bindings.append(binding)
            self.roots[variable] = self._buffer(variable.name, VOID, binding, space, content)
        elif number is not None:
            binding.count = (content.count or RUNTIME) if content.kind == "array" else 1
            self.roots[variable] = self._root(variable.name, content.element, binding)

    def assign_bindings(self) -> None:
        """As LLVM does: each that is used takes the lowest free number of its set; on OpenGL, one for each element."""
        roots = [root for root in self.roots.values() if isinstance(root, ResourceRoot)]
        used = {root.binding for root in roots if root.used and root.has_descriptor}
        taken: set[tuple[int, int]] = set()
        explicit = [binding for binding in self._bindings if binding.number >= 0]
        implicit = [self._implicit[order] for order in sorted(self._implicit) if self._implicit[order] in used]
        for binding in explicit + implicit:
            span = range(1 if self.target.descriptor_sets else max(binding.count, 1))
            if binding.number < 0:
                binding.number = 0
                while any((binding.descriptor_set, binding.number + step) in taken for step in span):
                    binding.number += 1
            taken.update([(binding.descriptor_set, binding.number + step) for step in span])

    def _mark_sharing(self) -> None:
        """An optimiser may move or merge what NonUniformResourceIndex marks, so one mark covers every array."""
        non_uniform = _PREFIX + "nonuniformindex" in self.module.functions
        coherent = any(not function.ops.isdisjoint(BARRIERS) for function in self.module.definitions())
        for binding in self._bindings:
            binding.non_uniform, binding.coherent = non_uniform, coherent
