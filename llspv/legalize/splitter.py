"""What the passes share that replace each value of an illegal type by parts of legal types.

While such a pass runs, a rewritten value is a `Parts`: it keeps its old type, so a rule may express one illegal
operation through others and let the builder's rules take them apart in turn. Where SPIR-V needs one value (an
argument, a result, a member of an aggregate) the parts are packed into a struct.
"""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir.builder import Builder, Rule, rewrite
from ..ir.constants import Aggregate, Constant, Null, Undef, zero
from ..ir.dead_code import remove_dead_code
from ..ir.ops import OPS
from ..ir.types import Type, array, struct
from ..ir.values import Argument, Block, Function, Instruction, Module, Value, resolve
from .access import load_members, store_members


class Parts(Value):
    __slots__ = ("parts",)

    def __init__(self, type: Type, parts: list[Value]) -> None:
        super().__init__(type)
        self.parts = parts


def is_aggregate(type: Type) -> bool:
    return type.kind == "struct" or (type.kind == "array" and type.count != 0)


class Splitter:
    """A subclass says how its types, their constants and the operations on them come apart."""

    def __init__(self, traits: int) -> None:
        # A type without any of these traits is legal.
        self.traits = traits
        self._packed: dict[Type, Type] = {}
        self._phis: dict[Value, list[Value]] = {}

    def leaf_types(self, type: Type) -> list[Type]:
        """The types of the parts of something that is no aggregate; `[type]` if it is legal."""
        raise NotImplementedError

    def leaf_constants(self, value: Constant) -> list[Value]:
        raise NotImplementedError

    def expand(self, b: Builder, instruction: Instruction) -> Value | None:
        """The rule for an instruction that has an illegal operand or result."""
        raise NotImplementedError

    # Types and values

    def is_illegal(self, type: Type) -> bool:
        return type.traits & self.traits != 0 and self.packed_type(type) is not type

    def packed_type(self, type: Type) -> Type:
        if not type.traits & self.traits:
            return type
        packed = self._packed.get(type)
        if packed is None:
            if not is_aggregate(type):
                parts = self.leaf_types(type)
                packed = parts[0] if len(parts) == 1 else struct(tuple(parts))
            elif type.kind == "array":
                packed = array(self.packed_type(type.element), type.count)
            else:
                packed = struct(tuple([self.packed_type(field) for field in type.fields]), type.packed)
            self._packed[type] = packed
        return packed

    def part_types(self, type: Type) -> list[Type]:
        return [self.packed_type(type)] if is_aggregate(type) else self.leaf_types(type)

    def parts(self, value: Value) -> list[Value]:
        if isinstance(value, Parts):
            return value.parts
        type = value.type
        if not self.is_illegal(type):
            return [value]
        if isinstance(value, Undef):
            return [Undef(part) for part in self.part_types(type)]
        if isinstance(value, Null):
            return [zero(part) for part in self.part_types(type)]
        if isinstance(value, Aggregate) and is_aggregate(type):
            return [Aggregate(self.packed_type(type), [self._packed_constant(member) for member in value.elements])]
        if isinstance(value, Constant):
            return self.leaf_constants(value)
        # A phi's parts exist from its first use; `_split_phis` gives them their operands.
        if value not in self._phis:
            assert isinstance(value, Instruction) and value.op == "phi"
            self._phis[value] = [value.like(part, []) for part in self.part_types(type)]
        return self._phis[value]

    def _packed_constant(self, value: Value) -> Value:
        parts = self.parts(value)
        return parts[0] if len(parts) == 1 else Aggregate(self.packed_type(value.type), parts)

    def join(self, type: Type, parts: list[Value]) -> Value:
        return Parts(type, parts) if self.is_illegal(type) else parts[0]

    def pack(self, b: Builder, value: Value) -> Value:
        parts = self.parts(value)
        return parts[0] if len(parts) == 1 else b.construct(self.packed_type(value.type), parts)

    def unpack(self, b: Builder, type: Type, packed: Value) -> Value:
        if not self.is_illegal(type):
            return packed
        return Parts(type, [packed] if len(self.part_types(type)) == 1 else b.split(packed))

    # The pass

    def run(self, module: Module) -> None:
        """Each function's traits must cover its signature too."""
        for function in module.functions.values():
            if function.traits & self.traits:
                self._split_function(function)

    def _split_function(self, function: Function) -> None:
        if self.is_illegal(function.result):
            function.result, function.result_attributes = self.packed_type(function.result), frozenset()
        old_arguments = function.arguments
        function.arguments = [self._packed_argument(argument) for argument in old_arguments]
        if not function.blocks:
            return
        prologue = Builder(function, Block())
        for old, new in zip(old_arguments, function.arguments, strict=True):
            if new is not old:
                old.replacement = self.unpack(prologue, old.type, new)
        function.blocks[0].instructions[:0] = prologue.block.instructions
        rules: dict[str, Rule] = dict.fromkeys([*function.ops, *OPS], self._rule)
        rules.pop("phi", None)
        rewrite(function, rules)
        if "phi" in function.ops:
            self._split_phis(function)
        remove_dead_code(function)

    def _packed_argument(self, argument: Argument) -> Argument:
        return Argument(self.packed_type(argument.type), argument.name) if self.is_illegal(argument.type) else argument

    def _split_phis(self, function: Function) -> None:
        for block in function.blocks:
            old_phis = block.phis()
            new_phis: list[Instruction] = []
            for phi in old_phis:
                incoming = [self.parts(resolve(operand)) for operand in phi.operands]
                for index, part in enumerate(self.parts(phi)):
                    assert isinstance(part, Instruction)
                    part.operands, part.blocks = [parts[index] for parts in incoming], phi.blocks.copy()
                    function.note(part)
                    new_phis.append(part)
            block.instructions[: len(old_phis)] = new_phis

    def _rule(self, b: Builder, instruction: Instruction) -> Value | None:
        type, operands, op = instruction.type, instruction.operands, instruction.op
        if not self.is_illegal(type) and not any(self.is_illegal(operand.type) for operand in operands):
            return None
        if op in ("call", "ret", "insertvalue", "extractvalue") or (op == "construct" and not type.is_vector):
            return self._packed_operation(b, instruction)
        if op == "load" and type.kind in ("array", "struct"):
            return load_members(b, instruction)
        if op == "store" and operands[0].type.kind in ("array", "struct"):
            return store_members(b, instruction)
        if op == "freeze":
            return Parts(type, [b.emit(op, part.type, part) for part in self.parts(operands[0])])
        if op == "select" and not operands[0].type.is_vector:
            pairs = zip(self.parts(operands[1]), self.parts(operands[2]), strict=True)
            return Parts(type, [x if x is y else b.select(operands[0], x, y) for x, y in pairs])
        return self.expand(b, instruction)

    def _packed_operation(self, b: Builder, instruction: Instruction) -> Value:
        operands = [self.pack(b, operand) for operand in instruction.operands]
        if instruction.op == "extractvalue":
            result = operands[0]
            for index in instruction.numbers:
                result = b.extract(result, index)
        else:
            result = b.keep(instruction.like(self.packed_type(instruction.type), operands))
        return self.unpack(b, instruction.type, result)


def refuse(instruction: Instruction) -> Unsupported:
    types = ", ".join([repr(value.type) for value in (instruction, *instruction.operands) if value.type.traits])
    return Unsupported(
        f"'{instruction.op}' cannot work on {types}", "use 8, 16, 32 or 64 bits, in vectors of at most four lanes"
    )
