"""libatomic's functions of fixed size, which clang 14 to 17 call for the `__atomic_*` built-ins.

They are declared with private pointers, whatever their callers have, so the casts are looked through.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from ..ir.builder import Builder
from ..ir.constants import known_bits
from ..ir.scopes import ACQUIRE, ACQUIRE_RELEASE, DEVICE, RELAXED, RELEASE, SEQUENTIAL
from ..ir.types import BOOL, struct
from ..ir.values import Instruction, Value
from .routine import Routine, uncast

_ORDERS: Final[dict[int | None, int]] = {0: RELAXED, 1: ACQUIRE, 2: ACQUIRE, 3: RELEASE, 4: ACQUIRE_RELEASE}


def _atomic(op: str, detail: str, b: Builder, call: Instruction) -> Value:
    address, *values, order = call.operands
    operands = [*values, uncast(address)] if op == "atomicstore" else [uncast(address), *values]
    numbers = (DEVICE, _ORDERS.get(known_bits(order), SEQUENTIAL))
    align = b.layout.size(values[0].type if values else call.type)
    return b.emit(op, call.type, *operands, detail=detail, numbers=numbers, align=align)


def _compare_exchange(b: Builder, call: Instruction) -> Value:
    address, expected_at, new = uncast(call.operands[0]), uncast(call.operands[1]), call.operands[2]
    numbers = (DEVICE, *[_ORDERS.get(known_bits(order), SEQUENTIAL) for order in call.operands[3:]])
    expected, align = b.load(new.type, expected_at), b.layout.size(new.type)
    pair = b.emit("cmpxchg", struct((new.type, BOOL)), address, expected, new, numbers=numbers, align=align)
    found, swapped = b.split(pair)
    b.when(b.not_(swapped), lambda: b.store(found, expected_at))
    return b.resize(swapped, call.type)


_UPDATES: Final = ("add", "sub", "and", "or", "xor", "nand", "min", "max", "umin", "umax")
_ANY_SIZE: Final = {
    "load": Routine("ipi", partial(_atomic, "atomicload", "")),
    "store": Routine("vpii", partial(_atomic, "atomicstore", "")),
    "exchange": Routine("ipii", partial(_atomic, "atomicrmw", "xchg")),
    "compare_exchange": Routine("ippiii", _compare_exchange),
    **{f"fetch_{name}": Routine("ipii", partial(_atomic, "atomicrmw", name)) for name in _UPDATES},
}
ROUTINES: Final[dict[str, Routine]] = {
    f"__atomic_{name}_{size}": row for name, row in _ANY_SIZE.items() for size in (1, 2, 4, 8)
}
