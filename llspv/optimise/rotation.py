"""Moves a loop's test from its end back to its start, where the source had it.

    if (0 < n) do { ...; i++; } while (i < n);    ->    if (0 < n) while (i < n) { ...; i++; }

LLVM puts the test last, which saves a CPU one jump. Mesa jumps twice either way, and with the test last it must also
keep the old and the new value of every variable alive across the exit.
"""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder
from ..ir.cfg import order_blocks, rename_predecessors
from ..ir.constants import Scalar, Undef
from ..ir.dead_code import remove_dead_code
from ..ir.dominators import Dominators
from ..ir.types import BOOL, HAS_HANDLE, HAS_POINTER
from ..ir.values import Block, Function, Instruction, Value
from .folding import fold
from .loops import Loop, innermost_loops

_SWAPPED: Final = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_NEGATED: Final = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
# How many dominators are searched for the branch that guards a loop.
_MOST_GUARDS: Final = 16

# A predicate of `icmp`, and its operands. A constant is its bits.
Fact = tuple[str, Value | int, Value | int]


def move_tests_first(function: Function) -> None:
    """The blocks must be reachable, and in reverse post-order. They stay so."""
    loops = [loop for loop in innermost_loops(function) if _suits(loop)]
    if not loops:
        return
    tree = Dominators(function.blocks)
    leaving = _values_that_leave(function, loops)
    moved = [_move_test(function, loop, tree, leaving[loop]) for loop in loops]
    if any(moved):
        order_blocks(function)
        remove_dead_code(function)


def _suits(loop: Loop) -> bool:
    """Beside a barrier the jumps hardly count, and lavapipe runs such a loop slower with its test first."""
    if len(loop.entries) != 1 or [source for source, _ in loop.exits] != [loop.latch]:
        return False
    return all(instruction.op != "OpControlBarrier" for instruction in loop.instructions())


def _values_that_leave(function: Function, loops: list[Loop]) -> dict[Loop, dict[Value, list[Instruction]]]:
    """For each loop, the instructions after it that use each of its values."""
    loop_of = {block: loop for loop in loops for block in loop.blocks}
    homes: dict[Value, Loop] = {instruction: loop for loop in loops for instruction in loop.instructions()}
    found: dict[Loop, dict[Value, list[Instruction]]] = {loop: {} for loop in loops}
    for block in function.blocks:
        here = loop_of.get(block)
        for instruction in block.instructions:
            for operand in instruction.operands:
                if operand in homes and homes[operand] is not here:
                    found[homes[operand]].setdefault(operand, []).append(instruction)
    return found


def _move_test(function: Function, loop: Loop, tree: Dominators, leaving: dict[Value, list[Instruction]]) -> bool:
    header, latch, after = loop.header, loop.latch, loop.exits[0][1]
    branch, phis = latch.instructions[-1], header.phis()
    test = branch.operands[0]
    if branch.op != "br" or not isinstance(test, Instruction) or test.op != "icmp":
        return False
    # The header's phi holds in each iteration what the one before left in its operand.
    carriers = {phi.operands[phi.blocks.index(latch)]: phi for phi in phis}
    counter, (value, bound) = carriers.get(test.operands[0]), test.operands
    if counter is None or bound in loop.instructions() or not value.type.is_int or value.type is BOOL:
        return False
    if any(each not in carriers and each.type.traits & (HAS_POINTER | HAS_HANDLE) for each in leaving):
        return False
    entering = 1 - counter.blocks.index(latch)
    first, entry = counter.operands[entering], counter.blocks[entering]
    if not _passes_at_first(function, loop, tree, test.like(test.type, [first, bound]), branch.blocks[0] is header):
        return False

    body = Block()
    body.instructions, header.instructions = header.instructions[len(phis) :], phis
    builder = Builder(function, header)
    builder.location = branch.location
    for left, users in leaving.items():
        carrier = carriers.get(left) or builder.phi([Undef(left.type), left], [entry, latch])
        for user in users:
            user.operands = [carrier if operand is left else operand for operand in user.operands]
    goes_on = builder.keep(test.like(test.type, [counter, bound]))
    builder.terminate("br", [goes_on], [body if target is header else target for target in branch.blocks])
    branch.operands, branch.blocks = [], [header]
    rename_predecessors([after], {latch: header})
    rename_predecessors(body.successors, {header: body})
    return True


def _passes_at_first(function: Function, loop: Loop, tree: Dominators, test: Instruction, outcome: bool) -> bool:
    """Whether `test` is known to have this outcome when the loop is entered."""
    known = fold(test, test.operands)
    if isinstance(known, Scalar):
        return bool(known.bits) == outcome
    wanted = _facts(test, outcome)[0]
    node = tree.nodes[loop.header]
    for _ in range(_MOST_GUARDS):
        entered, node = node, tree.parent[node]
        branch = function.blocks[node].instructions[-1]
        is_only_way = tree.predecessors[entered] == [node] or (function.blocks[entered] is loop.header)
        guard = branch.operands[0] if branch.op == "br" and branch.operands else None
        if is_only_way and isinstance(guard, Instruction) and guard.op == "icmp":
            outcomes = [target is function.blocks[entered] for target in branch.blocks]
            if outcomes[0] != outcomes[1] and wanted in _facts(guard, outcomes[0]):
                return True
    return False


def _facts(test: Instruction, outcome: bool) -> list[Fact]:
    """What follows from a comparison's outcome. The first is the comparison itself."""
    sign, relation = test.detail[:-2], test.detail[-2:] if outcome else _NEGATED[test.detail[-2:]]
    left, right = [each.bits if isinstance(each, Scalar) else each for each in test.operands]
    facts: list[Fact] = [(sign + relation, left, right)]
    if relation in ("lt", "gt"):
        facts.append(("ne", left, right))
    if right == 0 and sign + relation in ("ne", "sgt"):
        facts.append(("ugt", left, 0))
    if right == 1 and relation == "ge":
        facts += [(predicate, left, 0) for predicate in (sign + "gt", "ugt", "ne")]
    return facts + [(predicate[:-2] + _SWAPPED[predicate[-2:]], y, x) for predicate, x, y in facts]
