"""Writes instructions and control flow, and rewrites a function by a table of rules."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final

from ..diagnostics import Unsupported
from .cfg import rename_predecessors
from .constants import Aggregate, Constant, Literal, Scalar, Undef, constant, from_bits, i32, known_bits, member_of
from .types import BOOL, FUNCTION, I8, VOID, Type, pointer, vector
from .values import Argument, Block, Function, Instruction, Location, Module, Value, resolve_operands

# A Python number takes the type of the value beside it.
Operand = Value | int | float

# Given an instruction, a rule emits what replaces it and returns the result (DROP if none is needed).
# It returns None to keep the instruction, which it may have changed, after whatever it emitted.
Rule = Callable[["Builder", Instruction], Value | None]

DROP: Final = Undef(VOID)

_FOLDS: Final[dict[str, Callable[[int, int], int]]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "lshr": operator.rshift,
}
_RIGHT_IDENTITIES: Final = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "lshr": 0, "ashr": 0, "mul": 1, "udiv": 1}


def as_value(operand: Operand, type: Type) -> Value:
    return operand if isinstance(operand, Value) else constant(type, operand)


def fold_binary(op: str, type: Type, left: int, right: int) -> Constant | None:
    """The result of an integer operation on these bits, for the operations that are worth folding."""
    if op in _FOLDS:
        return from_bits(type, _FOLDS[op](left, right))
    return from_bits(type, left << right) if op == "shl" and right < type.bits else None


class Builder:
    """Appends to `block`. What it emits goes through `rules` as well, so one expansion may use another."""

    def __init__(self, function: Function, block: Block, rules: dict[str, Rule] | None = None) -> None:
        self.function = function
        self.module = function.module
        self.layout = function.module.layout
        self.block = block
        self.rules: dict[str, Rule] = rules or {}
        self.location: Location | None = None
        # Blocks started by this builder join the list that `block` ends.
        self.blocks = function.blocks

    def insert(self, instruction: Instruction) -> Value:
        if instruction.location is None:
            instruction.location = self.location
        rule = self.rules.get(instruction.op)
        if rule is not None:
            result = rule(self, instruction)
            if result is not None:
                return result
        return self.keep(instruction)

    def keep(self, instruction: Instruction) -> Instruction:
        """Append without consulting the rules."""
        self.function.note(instruction)
        self.block.instructions.append(instruction)
        return instruction

    def emit(
        self,
        op: str,
        type: Type,
        *operands: Value,
        detail: str = "",
        numbers: tuple[int, ...] = (),
        source: Type = VOID,
        flags: int = 0,
        align: int = 0,
    ) -> Value:
        instruction = Instruction(op, type, list(operands))
        instruction.detail, instruction.numbers, instruction.source = detail, numbers, source
        instruction.flags, instruction.align = flags, align
        return self.insert(instruction)

    def spirv(self, op: str, type: Type, *operands: Value | int | str, source: Type = VOID) -> Value:
        """An "OpX", "ocl.x" or "glsl.X" instruction. Ints and strings are literal operands."""
        values = [operand if isinstance(operand, Value) else Literal(operand) for operand in operands]
        instruction = Instruction(op, type, values)
        instruction.source = source
        return self.insert(instruction)

    def call(self, callee: Function, *arguments: Value) -> Value:
        instruction = Instruction("call", callee.result, list(arguments))
        instruction.callee = callee
        return self.insert(instruction)

    # Arithmetic

    def binary(self, op: str, left: Operand, right: Operand, flags: int = 0) -> Value:
        typed = left if isinstance(left, Value) else right
        assert isinstance(typed, Value)
        type = typed.type
        x, y = as_value(left, type), as_value(right, type)
        if type.scalar.is_int:
            known_x, known_y = known_bits(x), known_bits(y)
            folded = None if known_x is None or known_y is None else fold_binary(op, type, known_x, known_y)
            if folded is not None:
                return folded
            if known_y is not None and known_y == _RIGHT_IDENTITIES.get(op):
                return x
            if known_x == 0 and op in ("add", "or", "xor"):
                return y
        return self.emit(op, type, x, y, flags=flags)

    def add(self, left: Operand, right: Operand) -> Value:
        return self.binary("add", left, right)

    def sub(self, left: Operand, right: Operand) -> Value:
        return self.binary("sub", left, right)

    def mul(self, left: Operand, right: Operand) -> Value:
        return self.binary("mul", left, right)

    def and_(self, left: Operand, right: Operand) -> Value:
        return self.binary("and", left, right)

    def or_(self, left: Operand, right: Operand) -> Value:
        return self.binary("or", left, right)

    def xor(self, left: Operand, right: Operand) -> Value:
        return self.binary("xor", left, right)

    def not_(self, value: Value) -> Value:
        return self.binary("xor", value, -1)

    def shl(self, left: Operand, right: Operand) -> Value:
        return self.binary("shl", left, right)

    def lshr(self, left: Operand, right: Operand) -> Value:
        return self.binary("lshr", left, right)

    def ashr(self, left: Operand, right: Operand) -> Value:
        return self.binary("ashr", left, right)

    def compare(self, predicate: str, left: Value, right: Operand) -> Value:
        """An icmp or fcmp, by the operands' type, with LLVM's name for the predicate."""
        op = "fcmp" if left.type.scalar.is_float else "icmp"
        return self.emit(op, left.type.with_scalar(BOOL), left, as_value(right, left.type), detail=predicate)

    def select(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        typed = if_true if isinstance(if_true, Value) else if_false
        assert isinstance(typed, Value)
        x, y = as_value(if_true, typed.type), as_value(if_false, typed.type)
        if isinstance(condition, Scalar):
            return x if condition.bits else y
        return self.emit("select", typed.type, condition, x, y)

    # Conversions

    def cast(self, op: str, value: Value, type: Type) -> Value:
        if value.type is type:
            return value
        if isinstance(value, Scalar) and not type.is_vector and op in ("trunc", "zext", "sext", "bitcast"):
            return from_bits(type, value.signed if op == "sext" else value.bits)
        return self.emit(op, type, value)

    def bitcast(self, value: Value, type: Type) -> Value:
        return self.cast("bitcast", value, type)

    def resize(self, value: Value, scalar: Type, signed: bool = False) -> Value:
        """Widen or narrow each integer or float lane to `scalar`."""
        widen = scalar.bits > value.type.bits
        if scalar.is_float:
            op = "fpext" if widen else "fptrunc"
        else:
            op = ("sext" if signed else "zext") if widen else "trunc"
        return self.cast(op, value, value.type.with_scalar(scalar))

    # Vectors and aggregates

    def extract(self, value: Value, index: int) -> Value:
        """A lane, element or member."""
        known = member_of(value, index)
        if known is not None:
            return known
        if isinstance(value, Instruction) and value.op == "construct":
            return value.operands[index]
        if value.type.is_vector:
            return self.emit("extractelement", value.type.element, value, i32(index))
        return self.emit("extractvalue", value.type.member(index), value, numbers=(index,))

    def split(self, value: Value) -> list[Value]:
        """All lanes or members; a scalar is its own one lane."""
        if value.type.kind not in ("vector", "array", "struct"):
            return [value]
        return [self.extract(value, index) for index in range(value.type.count)]

    def construct(self, type: Type, members: list[Value]) -> Value:
        """The inverse of `split`."""
        if type.kind not in ("vector", "array", "struct"):
            return members[0]
        if all(isinstance(member, Constant) for member in members):
            return Aggregate(type, members)
        return self.insert(Instruction("construct", type, members.copy()))

    def splat(self, value: Value, like: Type) -> Value:
        """`value` in as many lanes as `like` has, unless it is a vector already."""
        if value.type.is_vector or not like.is_vector:
            return value
        return self.construct(like.with_scalar(value.type), [value] * like.count)

    def shuffle(self, first: Value, second: Value, mask: list[int]) -> Value:
        return self.emit("shufflevector", vector(first.type.element, len(mask)), first, second, numbers=tuple(mask))

    # Memory

    def alloca(self, type: Type) -> Value:
        """In any block: lowering moves it to the function's start."""
        return self.emit("alloca", pointer(FUNCTION), source=type, align=self.layout.align(type))

    def load(self, type: Type, address: Value, align: int = 0, flags: int = 0) -> Value:
        return self.emit("load", type, address, align=align or self.layout.align(type), flags=flags)

    def store(self, value: Value, address: Value, align: int = 0, flags: int = 0) -> Value:
        return self.emit("store", VOID, value, address, align=align or self.layout.align(value.type), flags=flags)

    def element_pointer(self, element: Type, address: Value, index: Value | int) -> Value:
        """`address + index` for a pointer to `element`; the index is signed."""
        offset = as_value(index, self.layout.size_type)
        if known_bits(offset) == 0:
            return address
        return self.emit("getelementptr", address.type, address, offset, source=element)

    def byte_pointer(self, address: Value, offset: Value | int) -> Value:
        return self.element_pointer(I8, address, offset)

    # Control flow

    def start(self, block: Block) -> None:
        self.blocks.append(block)
        self.block = block

    def terminate(self, op: str, operands: list[Value], targets: list[Block], numbers: tuple[int, ...] = ()) -> None:
        instruction = Instruction(op, VOID, operands)
        instruction.blocks, instruction.numbers, instruction.location = targets, numbers, self.location
        self.keep(instruction)

    def jump(self, target: Block) -> None:
        self.terminate("br", [], [target])

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        self.terminate("br", [condition], [if_true, if_false])

    def ret(self, *value: Value) -> None:
        self.terminate("ret", list(value), [])

    def phi(self, values: list[Value], blocks: list[Block]) -> Instruction:
        instruction = Instruction("phi", values[0].type, values)
        instruction.blocks = blocks
        return self.keep(instruction)

    def choose(self, condition: Value, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
        """if/else, giving the value of the arm that ran."""
        arms = [Block(), Block()]
        self.branch(condition, arms[0], arms[1])
        return self._join(arms, [if_true, if_false])

    def switch(self, selector: Value, cases: dict[int, Callable[[], Value]], default: Callable[[], Value]) -> Value:
        arms = [Block() for _ in range(len(cases) + 1)]
        self.terminate("switch", [selector], arms.copy(), tuple(cases))
        return self._join(arms, [default, *cases.values()])

    def _join(self, arms: list[Block], bodies: list[Callable[[], Value]]) -> Value:
        after = Block()
        values: list[Value] = []
        ends: list[Block] = []
        for arm, body in zip(arms, bodies, strict=True):
            self.start(arm)
            values.append(body())
            ends.append(self.block)
            self.jump(after)
        self.start(after)
        return DROP if values[0].type is VOID else self.phi(values, ends)

    def when(self, condition: Value, body: Callable[[], object]) -> None:
        arm, after = Block(), Block()
        self.branch(condition, arm, after)
        self.start(arm)
        body()
        self.jump(after)
        self.start(after)

    def loop(
        self,
        initial: list[Value],
        condition: Callable[[list[Value]], Value],
        step: Callable[[list[Value]], list[Value]],
    ) -> list[Value]:
        """`state = initial; while condition(state): state = step(state)`, giving the last state."""
        before, header, body, after = self.block, Block(), Block(), Block()
        self.jump(header)
        self.start(header)
        phis = [self.phi([value], [before]) for value in initial]
        state: list[Value] = list(phis)
        self.branch(condition(state), body, after)
        self.start(body)
        for phi, value in zip(phis, step(state), strict=True):
            phi.operands.append(value)
            phi.blocks.append(self.block)
        self.jump(header)
        self.start(after)
        return state


def helper_function(
    module: Module, name: str, result: Type, parameters: list[Type], body: Callable[[Builder, list[Value]], Value]
) -> Function:
    """The internal function of that name, which `body` writes on first use. `name` must tell overloads apart."""
    name = f"llspv.{name}"
    function = module.functions.get(name)
    if function is None:
        function = module.functions[name] = Function(module, name, result, [Argument(type) for type in parameters])
        function.blocks.append(Block())
        builder = Builder(function, function.blocks[0])
        value = body(builder, list(function.arguments))
        if result is VOID:
            builder.ret()
        else:
            builder.ret(value)
    return function


def rewrite(function: Function, rules: dict[str, Rule]) -> None:
    """Apply the rule for each instruction's `op`. Operands are up to date when a rule sees them, except a phi's."""
    if not any(op in rules for op in function.ops):
        return
    builder = Builder(function, function.blocks[0], rules)
    builder.blocks = []
    ends: dict[Block, Block] = {}
    replaced = False
    for block in function.blocks:
        builder.start(block)
        instructions, block.instructions = block.instructions, []
        for instruction in instructions:
            rule = rules.get(instruction.op)
            if rule is not None:
                resolve_operands(instruction)
                builder.location = instruction.location
                try:
                    result = rule(builder, instruction)
                except Unsupported as error:
                    error.locate(instruction, function)
                    raise
                if result is not None:
                    instruction.replacement = result
                    replaced = True
                    continue
                function.ops.add(instruction.op)
            builder.block.instructions.append(instruction)
        if builder.block is not block:
            ends[block] = builder.block
    # A block that a rule split is now left from its last piece.
    rename_predecessors(function.blocks, ends)
    function.blocks = builder.blocks
    if replaced:
        function.apply_replacements()


def rewrite_module(module: Module, rules: dict[str, Rule]) -> None:
    """Rewrite every function, and the helper functions that the rules add."""
    done = 0
    while done < len(module.functions):
        functions = list(module.functions.values())[done:]
        done += len(functions)
        for function in functions:
            rewrite(function, rules)
