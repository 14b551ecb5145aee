"""Checks the IR's own rules, and what each stage of the pipeline promises. A failure is a bug in llspv."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ..options import STAGES
from ..target import Target
from .cfg import reverse_postorder
from .dominators import Dominators
from .ops import ANY_NUMBER, TERMINATORS, Op, find_op
from .printer import Printer
from .types import HAS_BFLOAT, LONG_VECTOR, ODD_INTEGER, ODD_VECTOR, VOID
from .typing_rules import TYPING_RULES
from .values import Argument, Block, Function, Instruction, Module, Value, Variable


class BrokenIR(Exception):
    pass


_EXPANDED: Final = frozenset({"frem", "atomicload", "atomicstore", "atomicrmw", "cmpxchg", "fence"})
_SHADER_INTRINSICS: Final = ("llvm.memcpy", "llvm.memmove", "llvm.memset", "llvm.spv.")


def _is_expanded(instruction: Instruction, target: Target) -> bool:
    op = instruction.op
    if op.startswith("llvm."):
        return target.shader and op.startswith(_SHADER_INTRINSICS)
    return op not in _EXPANDED


def _suits_target(instruction: Instruction, target: Target) -> bool:
    return not (target.shader and instruction.op.startswith(("ocl.", "llvm.spv.")))


def _has_legal_types(instruction: Instruction, target: Target) -> bool:
    illegal = ODD_INTEGER | ODD_VECTOR | (LONG_VECTOR if target.shader else 0)
    illegal |= 0 if target.allows("SPV_KHR_bfloat16") else HAS_BFLOAT
    values = [instruction, *instruction.operands]
    return not any(value.type.traits & illegal and not value.type.is_pointer for value in values)


def _has_typed_pointers(instruction: Instruction, target: Target) -> bool:
    values = [instruction, *instruction.operands]
    return not (target.shader and any(value.type.is_pointer and value.type.element is VOID for value in values))


# What holds of every instruction from that stage on.
_PROMISES: Final[dict[str, tuple[str, Callable[[Instruction, Target], bool]]]] = {
    "builtins": ("intrinsics and atomic instructions are expanded", _is_expanded),
    "expand": ("a shader holds only a shader's operations", _suits_target),
    "legalize": ("every type is one that the target has", _has_legal_types),
    "pointers": ("a shader's pointers are typed", _has_typed_pointers),
}


def verify_module(module: Module, stage: str, target: Target) -> None:
    """`stage` is the one that has just ended."""
    passed = STAGES[: STAGES.index(stage) + 1]
    symbols: set[Value] = {*module.functions.values(), *module.variables.values()}
    for function in module.definitions():
        _Verifier(function, symbols, stage).run(passed, target)


class _Verifier:
    def __init__(self, function: Function, symbols: set[Value], stage: str) -> None:
        self.function = function
        self.symbols = symbols
        self.stage = stage
        self.arguments: set[Value] = set(function.arguments)
        self.homes: dict[Value, Block] = {}
        self.predecessors: dict[Block, set[Block]] = {block: set() for block in function.blocks}

    def require(self, holds: object, rule: str, at: Instruction | None = None) -> None:
        if not holds:
            place = f"\n  at: {Printer().instruction(at)[:500]}" if at else ""
            raise BrokenIR(f"after '{self.stage}', in '{self.function.name}', this does not hold: {rule}{place}")

    def run(self, passed: tuple[str, ...], target: Target) -> None:
        function = self.function
        self.require(len(self.predecessors) == len(function.blocks), "a block is listed once")
        for block in function.blocks:
            self.block(block)
        self.require(not self.predecessors[function.blocks[0]], "nothing branches to the first block")
        promises = [_PROMISES[stage] for stage in passed if stage in _PROMISES]
        for block in function.blocks:
            for instruction in block.instructions:
                self.instruction(instruction, block)
                for rule, check in promises:
                    self.require(check(instruction, target), rule, instruction)
        tree = Dominators(reverse_postorder(function))
        self.dominance(tree)
        if "pointers" in passed and target.shader and function.execution_model:
            self.require(not function.arguments, "a shader's entry point takes no arguments")
        if self.stage == "structurize" and any(block.merge is not None for block in function.blocks):
            self.structure(tree)

    def block(self, block: Block) -> None:
        self.require(block.instructions and block.instructions[-1].op in TERMINATORS, "a block ends in a terminator")
        self.require(not block.marked, "no block stays marked")
        last = block.instructions[-1]
        phi_count = len(block.phis())
        for index, instruction in enumerate(block.instructions):
            self.require(instruction not in self.homes, "an instruction is listed once", instruction)
            self.require(instruction is last or instruction.op not in TERMINATORS, "a terminator is last", instruction)
            self.require(instruction.op != "phi" or index < phi_count, "phis come first", instruction)
            self.homes[instruction] = block
        for successor in last.blocks:
            self.require(successor in self.predecessors, "a branch leads to a block of its function", last)
            self.predecessors[successor].add(block)

    def instruction(self, instruction: Instruction, block: Block) -> None:
        function, operands = self.function, instruction.operands
        row = find_op(instruction.op)
        self.require(row is not None, "an operation is in the table", instruction)
        assert row is not None
        counted = row.least <= len(operands) and (row.most == ANY_NUMBER or len(operands) <= row.most)
        self.require(counted, "an operation has as many operands as its row says", instruction)
        self.require(_uses_only_its_fields(instruction, row), "an operation sets only its row's fields", instruction)
        self.require(not instruction.marked, "no instruction stays marked", instruction)
        traits = instruction.type.traits | instruction.source.traits
        for operand in operands:
            self.require(operand.replacement is None, "no operand has been replaced", instruction)
            self.require(self.is_in_scope(operand), "an operand belongs to its function or its module", instruction)
            traits |= operand.type.traits
        if instruction.op == "call":
            self.require(instruction.callee in self.symbols, "a callee belongs to the module", instruction)
        self.require(TYPING_RULES[row.form](instruction, function), f"the types suit a '{row.form}'", instruction)
        self.require(instruction.op in function.ops, "`Function.ops` has every operation", instruction)
        self.require(not traits & ~function.traits, "`Function.traits` has every trait", instruction)
        if instruction.op == "phi":
            sources = self.predecessors[block]
            listed = len(operands) == len(instruction.blocks) == len(sources) and sources == set(instruction.blocks)
            self.require(listed, "a phi lists each predecessor once", instruction)

    def is_in_scope(self, value: Value) -> bool:
        if isinstance(value, Instruction):
            return value in self.homes
        if isinstance(value, Argument):
            return value in self.arguments
        return value in self.symbols if isinstance(value, (Function, Variable)) else type(value) is not Value

    def dominance(self, tree: Dominators) -> None:
        """An `alloca` may stand anywhere, since lowering moves it to the start."""
        for block, node in tree.nodes.items():
            seen: set[Value] = set()
            for instruction in block.instructions:
                for index, operand in enumerate(instruction.operands):
                    if not isinstance(operand, Instruction) or operand.op == "alloca":
                        continue
                    home = self.homes[operand]
                    if instruction.op == "phi":
                        user = tree.nodes.get(instruction.blocks[index], -1)
                        reaches = user < 0 or (home in tree.nodes and tree.dominates(tree.nodes[home], user))
                    elif home is block:
                        reaches = operand in seen
                    else:
                        reaches = home in tree.nodes and tree.dominates(tree.nodes[home], node)
                    self.require(reaches, "a definition dominates its uses", instruction)
                seen.add(instruction)

    def structure(self, tree: Dominators) -> None:
        blocks = list(tree.nodes)
        position = {block: index for index, block in enumerate(self.function.blocks)}
        merges = [block.merge for block in self.function.blocks if block.merge is not None]
        self.require(len(merges) == len(set(merges)), "a block is the merge of one construct")
        self.require(all(merge in position for merge in merges), "a merge is a block of its function")
        for node, block in enumerate(blocks):
            last = block.instructions[-1]
            self.require(position[blocks[tree.parent[node]]] <= position[block], "a block follows its dominator", last)
            self.require(last.op != "switch" or block.merge is not None, "a switch has a merge", last)
            for successor in last.blocks:
                if tree.dominates(tree.nodes[successor], node):
                    self.require(successor.continue_target is not None, "a loop has a continue target", last)


def _uses_only_its_fields(instruction: Instruction, row: Op) -> bool:
    used = {
        "blocks": bool(instruction.blocks),
        "callee": instruction.callee is not None,
        "source": instruction.source is not VOID,
        "detail": bool(instruction.detail),
        "numbers": bool(instruction.numbers),
        "align": bool(instruction.align),
    }
    return all(field in row.fields for field, is_set in used.items() if is_set)
