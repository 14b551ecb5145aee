"""Barriers, fences and atomics, with the scopes and semantics that Vulkan accepts. Expanding twice changes nothing."""

from __future__ import annotations

from functools import partial
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import DROP, Builder, Rule
from ...ir.constants import constant, i32, known_bits, zero
from ...ir.scopes import (
    ACQUIRE,
    ACQUIRE_RELEASE,
    BUFFER_MEMORY,
    CROSS_WORKGROUP_MEMORY,
    DEVICE,
    IMAGE_MEMORY,
    INVOCATION,
    LOCAL_MEMORY,
    RELAXED,
    RELEASE,
    SEQUENTIAL,
    SUBGROUP,
    WORKGROUP,
)
from ...ir.types import BOOL, GLOBAL, I32, LOCAL, VOID, Type, integer, pointer
from ...ir.values import Instruction, Value, Variable

_UPDATES: Final = "IIncrement IDecrement IAdd ISub SMin UMin SMax UMax And Or Xor FAddEXT FMinEXT FMaxEXT"


def execution_scope(value: Value) -> int:
    scope = known_bits(value)
    if scope is None or scope not in (WORKGROUP, SUBGROUP):
        raise Unsupported("a shader synchronises only a work-group or a sub-group", "name one of them as a constant")
    return scope


def _memory_scope(value: Value) -> Value:
    """A wider scope is always safe. There is one device, and Subgroup would demand a capability."""
    return i32(WORKGROUP if known_bits(value) in (WORKGROUP, SUBGROUP, INVOCATION) else DEVICE)


def _stated(value: Value) -> int:
    """Semantics that are known only at run time may be the strongest."""
    bits = known_bits(value)
    return SEQUENTIAL | BUFFER_MEMORY | LOCAL_MEMORY | IMAGE_MEMORY if bits is None else bits


def _semantics(stated: int, allowed: int = ACQUIRE | RELEASE) -> Value:
    """Vulkan wants one order and some memory, or neither, and has no order stronger than AcquireRelease."""
    order = allowed & (ACQUIRE | RELEASE if stated & (ACQUIRE_RELEASE | SEQUENTIAL) else stated)
    memory = stated & (BUFFER_MEMORY | LOCAL_MEMORY | IMAGE_MEMORY)
    if stated & CROSS_WORKGROUP_MEMORY:
        memory |= BUFFER_MEMORY
    return i32((ACQUIRE_RELEASE if order == ACQUIRE | RELEASE else order) | memory if order and memory else 0)


def _atomic_semantics(address: Value, stated: int, allowed: int = ACQUIRE | RELEASE) -> Value:
    """An ordered atomic orders at least the kind of memory that it is in."""
    own = LOCAL_MEMORY if address.type.space == LOCAL else LOCAL_MEMORY | BUFFER_MEMORY
    return _semantics(stated | own, allowed)


def barrier(builder: Builder, memory: int) -> None:
    builder.emit("OpControlBarrier", VOID, i32(WORKGROUP), i32(WORKGROUP), i32(ACQUIRE_RELEASE | memory))


def _control_barrier(builder: Builder, instruction: Instruction) -> None:
    execution, scope, semantics = instruction.operands
    if execution_scope(execution) == SUBGROUP:
        builder.module.capabilities.add("GroupNonUniform")
    instruction.operands = [execution, _memory_scope(scope), _semantics(_stated(semantics))]


def _memory_barrier(_: Builder, instruction: Instruction) -> Value | None:
    scope, semantics = instruction.operands
    instruction.operands = [_memory_scope(scope), _semantics(_stated(semantics))]
    return None if known_bits(instruction.operands[1]) else DROP


def _update(_: Builder, instruction: Instruction) -> None:
    address, scope, semantics = instruction.operands[:3]
    instruction.operands[1:3] = [_memory_scope(scope), _atomic_semantics(address, _stated(semantics))]


def _atomic(builder: Builder, op: str, type: Type, *operands: Value) -> Value:
    return builder.emit(op, type, *operands, source=operands[-1].type if type is VOID else type)


def _on_bits(rule: Rule, builder: Builder, instruction: Instruction) -> Value | None:
    """Loads, stores and exchanges of floats are an optional feature; those of their bits are not."""
    type = instruction.operands[-1].type if instruction.type is VOID else instruction.type
    if not type.is_float:
        return rule(builder, instruction)
    values = [builder.bitcast(value, integer(type.bits)) for value in instruction.operands[3:]]
    result = VOID if instruction.type is VOID else integer(type.bits)
    made = _atomic(builder, instruction.op, result, *instruction.operands[:3], *values)
    return builder.bitcast(made, instruction.type)


# Read-modify-writes that both acquire and release are sequentially consistent among themselves: any two on one
# location synchronise. So a sequentially consistent load, store or failed exchange becomes one.


def _load(builder: Builder, instruction: Instruction) -> Value | None:
    address, scope, semantics = instruction.operands
    type = instruction.type
    if _stated(semantics) & SEQUENTIAL and type.is_int:
        return _atomic(builder, "OpAtomicOr", type, address, scope, semantics, zero(type))
    instruction.operands = [address, _memory_scope(scope), _atomic_semantics(address, _stated(semantics), ACQUIRE)]
    return None


def _store(builder: Builder, instruction: Instruction) -> Value | None:
    address, scope, semantics, value = instruction.operands
    if _stated(semantics) & SEQUENTIAL:
        _atomic(builder, "OpAtomicExchange", value.type, *instruction.operands)
        return DROP
    instruction.operands[1:3] = [_memory_scope(scope), _atomic_semantics(address, _stated(semantics), RELEASE)]
    return None


def _compare_exchange(builder: Builder, instruction: Instruction) -> Value | None:
    address, scope, equal, unequal, desired, expected = instruction.operands
    type, failure = instruction.type, _stated(unequal)
    on_failure = _atomic_semantics(address, failure, ACQUIRE)
    # Failure may be no stronger than success.
    on_success = _atomic_semantics(address, _stated(equal) | _stated(on_failure))
    instruction.op = "OpAtomicCompareExchange"
    instruction.operands[1:4] = [_memory_scope(scope), on_success, on_failure]
    if not (failure & SEQUENTIAL and type.is_int):
        return None

    def attempt(_: list[Value]) -> list[Value]:
        """A failure counts only once a sequentially consistent load confirms it."""
        seen = builder.keep(instruction.like(type, instruction.operands.copy()))
        failed = builder.compare("ne", seen, expected)
        found = builder.choose(
            failed, lambda: _atomic(builder, "OpAtomicLoad", type, address, scope, unequal), lambda: seen
        )
        return [builder.and_(failed, builder.compare("eq", found, expected)), found]

    return builder.loop([constant(BOOL, 1), desired], lambda state: state[0], attempt)[1]


def sequential_fence(builder: Builder, instruction: Instruction) -> Value | None:
    """Such fences take their one order from the updates of one word, with a fence on either side."""
    scope, stated = _memory_scope(instruction.operands[0]), _stated(instruction.operands[1])
    if not (stated & SEQUENTIAL and known_bits(_semantics(stated))):
        return _memory_barrier(builder, instruction)
    space, own = (LOCAL, LOCAL_MEMORY) if known_bits(scope) == WORKGROUP else (GLOBAL, BUFFER_MEMORY)
    name = f"llspv.fence.{space}"
    word = builder.module.variables.get(name) or builder.module.add_variable(
        Variable(pointer(space), name, I32, None if space == LOCAL else i32(0))
    )
    builder.emit("OpMemoryBarrier", VOID, scope, _semantics(stated | own))
    _atomic(builder, "OpAtomicExchange", I32, word, scope, i32(RELAXED), i32(0))
    return builder.emit("OpMemoryBarrier", VOID, scope, _semantics(stated | own))


def _test_and_set(builder: Builder, instruction: Instruction) -> Value:
    return builder.compare("ne", _atomic(builder, "OpAtomicExchange", I32, *instruction.operands, i32(1)), 0)


def _clear(builder: Builder, instruction: Instruction) -> Value:
    return _atomic(builder, "OpAtomicStore", VOID, *instruction.operands, i32(0))


RULES: Final[dict[str, Rule]] = {
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": _memory_barrier,
    "OpAtomicLoad": partial(_on_bits, _load),
    "OpAtomicStore": partial(_on_bits, _store),
    "OpAtomicExchange": partial(_on_bits, _update),
    "OpAtomicCompareExchange": _compare_exchange,
    "OpAtomicCompareExchangeWeak": _compare_exchange,
    "OpAtomicFlagTestAndSet": _test_and_set,
    "OpAtomicFlagClear": _clear,
    **{f"OpAtomic{name}": _update for name in _UPDATES.split()},
}
