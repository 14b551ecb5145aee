"""The atomic functions of OpenCL C 1.x and of C11. They become LLVM's atomic operations, which `legalize` lowers."""

from __future__ import annotations

from typing import Final

from ..ir.constants import constant, i32
from ..ir.scopes import ACQUIRE, ACQUIRE_RELEASE, DEVICE, RELAXED, RELEASE
from ..ir.types import BOOL, I32, VOID, Type, integer, struct
from ..ir.values import Value
from .call import Call, Row, underlying
from .synchronisation import in_scope, memory_order

# A load cannot release, nor a store acquire.
_LOAD_ORDERS: Final = {RELEASE: RELAXED, ACQUIRE_RELEASE: ACQUIRE}
_STORE_ORDERS: Final = {ACQUIRE: RELAXED, ACQUIRE_RELEASE: RELEASE}


def _atomic(call: Call, op: str, type: Type, operands: list[Value], orders: tuple[int, ...], scope_at: int) -> Value:
    detail = call.op if op == "atomicrmw" else ""
    # The C11 functions take generic pointers, but drivers do better with the address space that was cast away.
    operands = [underlying(operand) if operand.type.is_pointer else operand for operand in operands]

    def emit(scope: int) -> Value:
        return call.builder.emit(op, type, *operands, detail=detail, numbers=(scope, *orders))

    return in_scope(call, scope_at, DEVICE, emit)


def _legacy_update(call: Call) -> Value:
    value = call.operands[1] if len(call.operands) == 2 else constant(call.type, 1)
    return _atomic(call, "atomicrmw", call.type, [call.operands[0], value], (RELAXED,), 2)


def _legacy_compare_exchange(call: Call) -> Value:
    pair = _atomic(call, "cmpxchg", struct((call.type, BOOL)), call.operands, (RELAXED, RELAXED), 3)
    return call.builder.extract(pair, 0)


def _initialise(call: Call) -> Value:
    return call.builder.store(call.operands[1], underlying(call.operands[0]))


def _update(call: Call) -> Value:
    return _atomic(call, "atomicrmw", call.type, call.operands[:2], (memory_order(call, 2),), 3)


def _load(call: Call) -> Value:
    order = memory_order(call, 1)
    return _atomic(call, "atomicload", call.type, call.operands[:1], (_LOAD_ORDERS.get(order, order),), 2)


def _store_value(call: Call, value: Value, order_at: int) -> Value:
    order = memory_order(call, order_at)
    return _atomic(
        call, "atomicstore", VOID, [value, call.operands[0]], (_STORE_ORDERS.get(order, order),), order_at + 1
    )


def _store(call: Call) -> Value:
    return _store_value(call, call.operands[1], 2)


def _clear_flag(call: Call) -> Value:
    return _store_value(call, i32(0), 1)


def _set_flag(call: Call) -> Value:
    previous = _atomic(call, "atomicrmw", I32, [call.operands[0], i32(1)], (memory_order(call, 1),), 2)
    return call.widen(call.builder.compare("ne", previous, 0))


def _compare_exchange(call: Call) -> Value:
    """Floats are compared by their bits. `expected` is written only on failure: it may be shared memory."""
    builder = call.builder
    address, expected_at, desired = call.operands[0], underlying(call.operands[1]), call.operands[2]
    bits = integer(desired.type.bits)
    expected = builder.bitcast(builder.load(desired.type, expected_at), bits)
    success, failure = memory_order(call, 3), memory_order(call, 4)
    orders = (success, _LOAD_ORDERS.get(failure, failure))
    pair = _atomic(
        call, "cmpxchg", struct((bits, BOOL)), [address, expected, builder.bitcast(desired, bits)], orders, 5
    )
    found, swapped = builder.split(pair)
    builder.when(builder.not_(swapped), lambda: builder.store(builder.bitcast(found, desired.type), expected_at))
    return call.widen(swapped)


_UPDATES: Final = {
    "add": "fadd add add",
    "sub": "fsub sub sub",
    "min": "fmin min umin",
    "max": "fmax max umax",
    "and": "and",
    "or": "or",
    "xor": "xor",
}
_LEGACY: Final = {
    **{name: Row("pi", ops, _legacy_update) for name, ops in _UPDATES.items()},
    "xchg": Row("pn", "xchg", _legacy_update),
    "inc": Row("p", "add", _legacy_update),
    "dec": Row("p", "sub", _legacy_update),
    "cmpxchg": Row("pii", expand=_legacy_compare_exchange),
}
# Each has an _explicit form too, with orders and perhaps a scope.
_C11: Final = {
    **{f"fetch_{name}": Row("pn*" if " " in ops else "pi*", ops, _update) for name, ops in _UPDATES.items()},
    "init": Row("pn", expand=_initialise),
    "exchange": Row("pn*", "xchg", _update),
    "load": Row("p*", expand=_load),
    "store": Row("pn*", expand=_store),
    "compare_exchange_strong": Row("ppn*", expand=_compare_exchange),
    "compare_exchange_weak": Row("ppn*", expand=_compare_exchange),
    "flag_test_and_set": Row("p*", "xchg", _set_flag),
    "flag_clear": Row("p*", expand=_clear_flag),
}

ROWS: Final[dict[str, Row]] = {
    **{f"{prefix}_{name}": row for name, row in _LEGACY.items() for prefix in ("atomic", "atom")},
    **{f"atomic_{name}{suffix}": row for name, row in _C11.items() for suffix in ("", "_explicit")},
}
