"""Turns a function's assignments into the state at each of its instructions.

This is the construction of SSA form, for variables of the source. Where it would place a phi, the variable is unknown
until a record or a load says more.
"""

from __future__ import annotations

from typing import Final

from ..ir.dominators import Dominators
from ..ir.values import Function, Instruction
from .nodes import size_in_bits
from .places import NOTHING_KNOWN, Local, Piece, Place, State

# An assignment to one piece is compared with all others, so a variable in more pieces is not followed.
_MOST_PIECES: Final = 64
# Many variables that meet at many joins would take quadratic time. Past this, a function's values are all unknown.
_MOST_JOINS_PER_INSTRUCTION: Final = 32


class Assignments:
    """What happens to the variables of one function, before each of its instructions."""

    def __init__(self) -> None:
        self.before: dict[Instruction, list[State]] = {}
        # Those that assign nothing: a load showed the value that the piece has had since its last assignment or join.
        self.sightings: set[State] = set()
        self.pieces: dict[Local, dict[tuple[int, int], Piece]] = {}
        self.sizes: dict[Local, int] = {}
        # Variables of which the function does not show every change.
        self.unreliable: set[Local] = set()

    def size(self, local: Local) -> int:
        if local not in self.sizes:
            self.sizes[local] = max(size_in_bits(local.node.link("type")), 1)
        return self.sizes[local]

    def piece(self, local: Local, offset: int, size: int) -> Piece:
        pieces = self.pieces.setdefault(local, {})
        found = pieces.get((offset, size))
        if found is None:
            found = pieces[offset, size] = Piece(local, offset, size, offset == 0 and size >= self.size(local))
        return found

    def add(self, following: Instruction, state: State) -> None:
        self.before.setdefault(following, []).append(state)

    def overlaps(self) -> dict[Piece, list[Piece]]:
        """Each piece that is followed, with the others that share bits with it."""
        found: dict[Piece, list[Piece]] = {}
        for local, pieces in self.pieces.items():
            if len(pieces) <= _MOST_PIECES and local not in self.unreliable:
                for piece in pieces.values():
                    found[piece] = [other for other in pieces.values() if other is not piece and _meet(piece, other)]
        return found


def _meet(first: Piece, second: Piece) -> bool:
    return first.offset < second.offset + second.size and second.offset < first.offset + first.size


def give_states(function: Function, assignments: Assignments) -> None:
    """The blocks must be reachable, and in reverse post-order."""
    walk = _Walk(assignments)
    blocks = function.blocks
    if len(blocks) == 1:
        walk.block(blocks[0].instructions)
        return
    tree = Dominators(blocks)
    joins = walk.joins(function, tree)
    if joins is None:
        return
    ends = [NOTHING_KNOWN] * len(blocks)
    for _, node in sorted([(entered, node) for node, entered in enumerate(tree.entered)]):
        walk.return_to(ends[tree.parent[node]])
        for piece in joins.get(node, []):
            walk.push(State(piece))
        walk.block(blocks[node].instructions)
        ends[node] = walk.state


class _Walk:
    """Down the tree of dominators."""

    def __init__(self, assignments: Assignments) -> None:
        self.assignments = assignments
        self.overlaps = assignments.overlaps()
        self.state = NOTHING_KNOWN
        self.current: dict[Piece | None, State | None] = {}

    def joins(self, function: Function, tree: Dominators) -> dict[int, list[Piece]] | None:
        """By block, the pieces that may arrive there with different values; None if there are too many."""
        homes: dict[Piece, list[int]] = {}
        for node, block in enumerate(function.blocks):
            for instruction in block.instructions:
                for state in self.assignments.before.get(instruction, []):
                    if state.piece in self.overlaps and state not in self.assignments.sightings:
                        for piece in [state.piece, *self.overlaps[state.piece]]:
                            homes.setdefault(piece, []).append(node)
        frontiers = tree.frontiers()
        found: dict[int, list[Piece]] = {}
        allowance = _MOST_JOINS_PER_INSTRUCTION * sum([len(block.instructions) for block in function.blocks])
        for piece, nodes in homes.items():
            if allowance < 0:
                return None
            pending = list(dict.fromkeys(nodes))
            while pending:
                for join in frontiers[pending.pop()]:
                    pieces = found.setdefault(join, [])
                    if not pieces or pieces[-1] is not piece:
                        pieces.append(piece)
                        pending.append(join)
                        allowance -= 1
        return found

    def push(self, state: State) -> None:
        self.state = self.current[state.piece] = state.attach(self.state, self.current.get(state.piece))

    def return_to(self, ancestor: State) -> None:
        while self.state is not ancestor and self.state.parent is not None:
            self.current[self.state.piece] = self.state.previous
            self.state = self.state.parent

    def block(self, instructions: list[Instruction]) -> None:
        plain: Place | None = None
        place: Place | None = None
        for instruction in instructions:
            for state in self.assignments.before.get(instruction, []):
                self.take(state)
                plain = None
            location = instruction.location
            if isinstance(location, Place) and location.residents is None:
                if location is not plain:
                    plain, place = location, location.moved(location.frame, self.state)
                instruction.location = place

    def take(self, state: State) -> None:
        if state.piece not in self.overlaps:
            return
        if state not in self.assignments.sightings:
            for other in self.overlaps[state.piece]:
                self.push(State(other))
            self.push(state)
            return
        current = self.current.get(state.piece)
        if current is None:
            self.push(state)
        elif current.value is None:
            # Promotion replaces the load by a value, often a phi, that is at hand from that earlier point on.
            current.value, current.type = state.value, state.type
