"""The guard of a C++ static local, which lets one work-item initialise it while the others wait.

Work-items that run in lockstep would deadlock if some spun while the winner stood beyond their loop. So the
initialiser is made part of the loop, and all go round again until they see that it is done:

    retry:  state = compare-exchange(guard, FREE, BUSY); if state is BUSY, go to meet
            if state is FREE { initialise; guard = DONE; go to meet }
            go on
    meet:   fence; go to retry
"""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder, rewrite
from ..ir.cfg import instructions_of, order_blocks, reverse_postorder
from ..ir.constants import i32
from ..ir.dominators import Dominators
from ..ir.scopes import ACQUIRE, ACQUIRE_RELEASE, DEVICE, RELEASE
from ..ir.types import BOOL, FUNCTION, I32, PRIVATE, VOID, struct
from ..ir.values import Block, Function, Instruction, Value
from .routine import uncast

ACQUIRE_GUARD: Final = "__cxa_guard_acquire"
_RELEASE_GUARD: Final = "__cxa_guard_release"
# The C++ ABI gives the guard's first byte to the caller's own test for "done".
_FREE: Final = 0
_DONE: Final = 1
_BUSY: Final = 0x100


def _calls(call: Instruction, name: str) -> bool:
    return call.callee is not None and call.callee.name == name and not call.callee.blocks


def _pair_up(function: Function) -> dict[Instruction, Block]:
    """The block to meet in, for each call that takes a guard and for the calls that release it."""
    blocks = reverse_postorder(function)
    tree = Dominators(blocks)
    meetings: dict[Instruction, Block] = {}
    taken: dict[Value, list[tuple[int, Block]]] = {}
    for node, block in enumerate(blocks):
        for call in block.instructions:
            if _calls(call, ACQUIRE_GUARD):
                meetings[call] = Block()
                taken.setdefault(uncast(call.operands[0]), []).append((node, meetings[call]))
            elif _calls(call, _RELEASE_GUARD):
                for home, meeting in reversed(taken.get(uncast(call.operands[0]), [])):
                    if tree.dominates(home, node):
                        meetings[call] = meeting
                        break
                else:
                    message = "the optimiser has merged the initialisers of static locals"
                    raise Unsupported(message, "mark the functions that hold them 'noinline'", call, function)
    return meetings


def expand_guards(function: Function) -> None:
    if not any(_calls(call, ACQUIRE_GUARD) for call in instructions_of(function, "call")):
        return
    meetings = _pair_up(function)

    def expand(b: Builder, call: Instruction) -> Value | None:
        if call not in meetings:
            return None
        guard, takes = uncast(call.operands[0]), _calls(call, ACQUIRE_GUARD)
        if guard.type.space in (FUNCTION, PRIVATE):
            # Each invocation of a shader has its own.
            state = b.load(I32, guard) if takes else b.store(i32(_DONE), guard)
        else:
            state = _take(b, guard, meetings[call]) if takes else _release(b, guard, meetings[call])
        return b.resize(b.compare("eq", state, _FREE), call.type) if takes else DROP

    rewrite(function, {"call": expand})
    order_blocks(function)


def _take(b: Builder, guard: Value, meeting: Block) -> Value:
    retry, onward = Block(), Block()
    b.jump(retry)
    b.start(meeting)
    # This also keeps a driver from dissolving the block, which would give the waiters a loop of their own.
    b.emit("fence", VOID, numbers=(DEVICE, ACQUIRE_RELEASE))
    b.jump(retry)
    b.start(retry)
    orders = (DEVICE, ACQUIRE, ACQUIRE)
    state = b.extract(b.emit("cmpxchg", struct((I32, BOOL)), guard, i32(_FREE), i32(_BUSY), numbers=orders, align=4), 0)
    b.branch(b.compare("eq", state, _BUSY), meeting, onward)
    b.start(onward)
    return state


def _release(b: Builder, guard: Value, meeting: Block) -> Value:
    """What followed the call is left unreachable: the winner goes on by the same path as the others."""
    b.emit("atomicstore", VOID, i32(_DONE), guard, numbers=(DEVICE, RELEASE), align=4)
    b.jump(meeting)
    b.start(Block())
    return DROP
