"""What a location holds with full debug information: a scope, the inlined calls, and the state of all variables."""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Final

from ..ir.types import VOID
from ..ir.values import Argument, Function, Instruction, Location, Value, resolve
from .nodes import Node

# Operations on a value, each as the debug sets number it and then its operands.
Expression = tuple[tuple[int, ...], ...]


class Frame:
    """A call that was inlined: where it stood, and the frame that it was in."""

    def __init__(self, scope: Node, line: int, parent: Frame | None) -> None:
        self.scope = scope
        self.line = line
        self.parent = parent
        # The subprogram into which all of them were inlined.
        self.function: Node | None = scope.function() if parent is None else parent.function


class Local:
    """A variable of the source. Each inlined call has its own."""

    def __init__(self, node: Node, frame: Frame | None) -> None:
        self.node = node
        self.frame = frame


class Piece:
    """Some bits of a variable, or all of it."""

    def __init__(self, local: Local, offset: int, size: int, is_whole: bool) -> None:
        self.local = local
        self.offset = offset
        self.size = size
        self.is_whole = is_whole


class State:
    """The values of all variables: those of `parent`, but that `piece` has `value`, which is None if unknown.

    States form one tree, so a function's states take as much memory as it has assignments.
    """

    def __init__(self, piece: Piece | None, value: Value | None = None, expression: Expression = ()) -> None:
        self.piece = piece
        self.value = value
        # A value that legalising has given another type has other bits.
        self.type = VOID if value is None else value.type
        self.expression = expression
        self.parent: State | None = None
        self.depth = 0
        # The nearest ancestor that is about the same piece.
        self.previous: State | None = None

    def attach(self, parent: State, previous: State | None) -> State:
        self.parent, self.depth, self.previous = parent, parent.depth + 1, previous
        return self


NOTHING_KNOWN: Final = State(None)


class Difference:
    """For one piece: the states that may have given its value so far, and the one that gives it from now on."""

    def __init__(self) -> None:
        self.olds: list[State] = []
        self.new: State | None = None


def differences(olds: list[State], new: State) -> dict[Piece, Difference]:
    """What to restate where control comes from any of `olds`. It walks up the tree only until they all meet."""
    found: dict[Piece, Difference] = {}
    inherited: dict[Piece, State | None] = {}
    states = list(dict.fromkeys([new, *olds]))
    seen = set(states)
    deepest: list[tuple[int, int]] = []
    for index, state in enumerate(states):
        heappush(deepest, (-state.depth, index))
    towards_new = new
    while len(deepest) > 1:
        state = states[heappop(deepest)[1]]
        piece, parent = state.piece, state.parent
        assert piece is not None and parent is not None
        difference = found.get(piece)
        if difference is None:
            difference = found[piece] = Difference()
        # Of several old states, one may descend from a state on the way to the new one.
        if state is not towards_new or len(olds) > 1:
            difference.olds.append(state)
        if state is towards_new:
            towards_new = parent
            difference.new = difference.new or state
        inherited[piece] = state.previous
        if parent not in seen:
            seen.add(parent)
            heappush(deepest, (-parent.depth, len(states)))
            states.append(parent)
    for piece, common in inherited.items():
        if common is not None:
            found[piece].olds.append(common)
            found[piece].new = found[piece].new or common
    return found


class Place(Location):
    """For a function, `scope` is its subprogram; for a global variable, the node that describes it."""

    def __init__(self, file: str, line: int, column: int, scope: Node, frame: Frame | None) -> None:
        super().__init__(file, line, column)
        self.scope = scope
        self.frame = frame
        self.state = NOTHING_KNOWN
        # Of an `alloca`, the variables that live in it; of a function, those that live where an argument points.
        self.residents: list[State] | None = None

    def moved(self, frame: Frame | None, state: State) -> Place:
        place = Place(self.file, self.line, self.column, self.scope, frame)
        place.state = state
        return place

    def function(self) -> Node | None:
        return self.scope.function() if self.frame is None else self.frame.function

    def follow_copy(self, values: dict[Value, Value], into: Function, call: Instruction | None) -> None:
        site = None if call is None else call.location if isinstance(call.location, Place) else into.location
        if isinstance(site, Place):
            copier = _Copier(values, Frame(site.scope, site.line, site.frame), site.state)
        else:
            copier = _Copier(values, None, NOTHING_KNOWN)
        for original, copy in values.items():
            if isinstance(original, Instruction) and isinstance(copy, Instruction):
                place = original.location
                if isinstance(place, Place):
                    copy.location = copier.place(place)


class _Copier:
    """The places of a copied body, which is in `frame` and starts from `state`."""

    def __init__(self, values: dict[Value, Value], frame: Frame | None, state: State) -> None:
        self.values = values
        self.places: dict[Place, Place] = {}
        self.frames: dict[Frame | None, Frame | None] = {None: frame}
        self.states: dict[State | None, State] = {NOTHING_KNOWN: state}
        self.locals: dict[Local, Local] = {}
        self.pieces: dict[Piece, Piece] = {}

    def place(self, place: Place) -> Place:
        copy = self.places.get(place)
        if copy is None:
            copy = self.places[place] = place.moved(self.frame(place.frame), self.state(place.state))
            if place.residents is not None:
                copy.residents = [self.detached(each) for each in place.residents]
        return copy

    def frame(self, frame: Frame | None) -> Frame | None:
        path: list[Frame] = []
        outer = frame
        while outer is not None and outer not in self.frames:
            path.append(outer)
            outer = outer.parent
        for each in reversed(path):
            self.frames[each] = Frame(each.scope, each.line, self.frames[each.parent])
        return self.frames[frame]

    def state(self, state: State) -> State:
        path: list[State] = []
        earlier: State | None = state
        while earlier is not None and earlier not in self.states:
            path.append(earlier)
            earlier = earlier.parent
        for each in reversed(path):
            self.states[each] = self.detached(each).attach(self.states[each.parent], self.states.get(each.previous))
        return self.states[state]

    def detached(self, state: State) -> State:
        assert state.piece is not None
        value = None if state.value is None else resolve(state.value)
        if isinstance(value, (Instruction, Argument)):
            value = self.values.get(value)
        copy = State(self.piece(state.piece), value, state.expression)
        copy.type = state.type
        return copy

    def piece(self, piece: Piece) -> Piece:
        copy = self.pieces.get(piece)
        if copy is None:
            local = self.locals.get(piece.local)
            if local is None:
                local = self.locals[piece.local] = Local(piece.local.node, self.frame(piece.local.frame))
            copy = self.pieces[piece] = Piece(local, piece.offset, piece.size, piece.is_whole)
        return copy
