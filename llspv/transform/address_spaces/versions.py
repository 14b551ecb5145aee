"""Writes the versions of each function that a plan names, with their pointers in named spaces."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.calls import callee_of
from ...ir.constants import Null, Undef, i32
from ...ir.copying import copy_function
from ...ir.types import (
    CONSTANT,
    FUNCTION,
    GLOBAL,
    LOCAL,
    Type,
    pointer,
)
from ...ir.values import Block, Function, Instruction, Module, Value, resolve_operands
from .origins import CARRIERS, FLAT, QUERIES, Flow, Key, takes_any_space
from .plan import Plan
from .renumbering import summarise

_FENCES: Final = {LOCAL: 0x100, GLOBAL: 0x200, FUNCTION: 0x200}


class Version:
    """One function's body, for one combination of its parameters' spaces."""

    def __init__(self, plan: Plan, flow: Flow, key: Key, function: Function) -> None:
        self.plan = plan
        self.flow = flow
        self.key = key
        self.function = function
        self.b = Builder(function, Block())
        # Pairs of an instruction and the one that `flow` knows it by.
        self.pairs = [
            list(zip(block.instructions, original.instructions, strict=True))
            for block, original in zip(function.blocks, flow.function.blocks, strict=True)
        ]
        self.callees = {call: plan.called(flow, key, call) for call in flow.calls}
        self.flat = {each: [operand.type is FLAT for operand in each.operands] for row in self.pairs for each, _ in row}

    def _pointer(self, origins: int) -> Type:
        return pointer(self.plan.space(origins, self.key))

    def set_signature(self) -> None:
        function, flow = self.function, self.flow
        if not flow.is_fixed:
            for argument, original in zip(function.arguments, flow.function.arguments, strict=True):
                if original in flow.origins:
                    argument.type = self._pointer(flow.origins[original])
            if function.result is FLAT:
                function.result = self._pointer(flow.result)

    def rewrite(self, functions: dict[tuple[Flow, Key], Function]) -> None:
        for row in self.pairs:
            for instruction, original in row:
                if original in self.callees:
                    instruction.callee = functions[self.callees[original]]
                    instruction.type = instruction.callee.result
                elif original in self.flow.origins:
                    instruction.type = self._pointer(self.flow.origins[original])
                    if instruction.op == "addrspacecast" and instruction.type is not FLAT:
                        instruction.replacement = instruction.operands[0]
        phis: list[Instruction] = []
        for block in self.function.blocks:
            self.b.block = block
            instructions, block.instructions = block.instructions, []
            for instruction in instructions:
                if instruction.op == "phi":
                    phis.append(instruction)
                elif instruction.replacement is None and True in self.flat[instruction]:
                    resolve_operands(instruction)
                    self.b.location = instruction.location
                    instruction.replacement = self._adapt(instruction)
                if instruction.replacement is None:
                    block.instructions.append(instruction)
        self.function.apply_replacements()
        for phi in phis:
            for index, source in enumerate(phi.blocks if True in self.flat[phi] else []):
                self.b.block, last = source, source.instructions.pop()
                phi.operands[index] = self._converted(phi.operands[index], phi.type)
                source.instructions.append(last)
        summarise(self.function)

    def _converted(self, value: Value, type: Type) -> Value:
        if value.type is type:
            return value
        if isinstance(value, (Null, Undef)) or FLAT not in (value.type, type):
            # A pointer is cast from one named space to another only if it is null, or on a path that never runs.
            return Null(type)
        return self.b.cast("addrspacecast", value, type)

    def _adapt(self, instruction: Instruction) -> Value | None:
        """Give it operands that suit it, or give what replaces it."""
        op, operands = instruction.op, instruction.operands
        if op == "icmp":
            return self._compare(instruction)
        if op in QUERIES and operands[0].type is not FLAT:
            if op == "OpGenericPtrMemSemantics":
                return i32(_FENCES[operands[0].type.space])
            return self._converted(operands[0], instruction.type)
        for position, operand in enumerate(operands):
            if not self.flat[instruction][position] or op in QUERIES or takes_any_space(op, position):
                continue
            # A pointer's number may be its named form's only if it cannot meet that of a generic pointer.
            if op == "ptrtoint" and not self.plan.keeps_generic and not isinstance(operand, (Null, Undef)):
                continue
            wanted = pointer(GLOBAL) if self.plan.memory == 1 << GLOBAL else FLAT
            if op in CARRIERS and instruction.type.is_pointer and instruction.type.element is FLAT.element:
                wanted = instruction.type
            elif op == "ret":
                wanted = self.function.result
            elif op == "call" and position < len(callee_of(instruction).arguments):
                wanted = callee_of(instruction).arguments[position].type
            operands[position] = self._converted(operand, wanted)
        return None

    def _compare(self, instruction: Instruction) -> Value | None:
        b, operands = self.b, instruction.operands
        types = {operand.type for operand in operands if not isinstance(operand, (Null, Undef))}
        # No generic pointer can lead to a constant that has moved.
        are_apart = len(types) == 2 and (FLAT not in types or pointer(CONSTANT) in types)
        if are_apart and instruction.detail in ("eq", "ne"):
            # Pointers into different spaces are equal only if both are null.
            left, right = [b.compare(instruction.detail, operand, Null(operand.type)) for operand in operands]
            return b.and_(left, right) if instruction.detail == "eq" else b.or_(left, right)
        common = types.pop() if len(types) == 1 else FLAT if types else pointer(GLOBAL)
        instruction.operands = [self._converted(operand, common) for operand in operands]
        return None


def apply_plan(module: Module, flows: dict[Function, Flow], plan: Plan) -> None:
    versions: list[Version] = []
    for function, flow in flows.items():
        keys = plan.versions.get(flow, [])
        if not keys:
            del module.functions[function.name]
        elif not flow.is_fixed and (flow.parameters or function.result is FLAT):
            # Another module's copy of a `linkonce` function would have another signature.
            function.linkage = "internal"
        # The original comes last, since the copies are read through it.
        for number, key in reversed(list(enumerate(keys))):
            body = function
            if number:
                body = copy_function(function, f"{function.name}.llspv.{number}")
                body.attributes, body.result_attributes = function.attributes, function.result_attributes
                module.functions[body.name] = body
            versions.append(Version(plan, flow, key, body))
    for version in versions:
        version.set_signature()
    functions = {(version.flow, version.key): version.function for version in versions}
    for version in versions:
        version.rewrite(functions)
