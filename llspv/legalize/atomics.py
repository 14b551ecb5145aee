"""LLVM's atomic instructions, as an OpenCL module spells them.

SPIR-V has atomics on 32- and 64-bit integers. Floats, vectors and pointers go through their bits; narrower values
through the word that holds them; operations that it lacks through a compare-exchange loop.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir import scopes
from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import constant, i32
from ..ir.types import BF16, CONSTANT, FUNCTION, I32, PRIVATE, VOID, Type, integer
from ..ir.values import Block, Instruction, Value
from ..target import Target

# LLVM's orderings cover all memory; SPIR-V's only the classes that they name.
_ALL_MEMORY: Final = scopes.LOCAL_MEMORY | scopes.CROSS_WORKGROUP_MEMORY

_NATIVE: Final = {
    "xchg": "OpAtomicExchange", "add": "OpAtomicIAdd", "sub": "OpAtomicISub",
    "and": "OpAtomicAnd", "or": "OpAtomicOr", "xor": "OpAtomicXor",
    "max": "OpAtomicSMax", "min": "OpAtomicSMin", "umax": "OpAtomicUMax", "umin": "OpAtomicUMin",
}  # fmt: skip
# The instruction, and the end of its capability's name.
_NATIVE_FLOAT: Final = {
    "fadd": ("OpAtomicFAddEXT", "Add"),
    "fsub": ("OpAtomicFAddEXT", "Add"),
    "fmin": ("OpAtomicFMinEXT", "MinMax"),
    "fmax": ("OpAtomicFMaxEXT", "MinMax"),
}
_INTRINSICS: Final = {
    "max": "llvm.smax", "min": "llvm.smin", "umax": "llvm.umax", "umin": "llvm.umin", "usub_sat": "llvm.usub.sat",
    "fmax": "llvm.maxnum", "fmin": "llvm.minnum", "fmaximum": "llvm.maximum", "fminimum": "llvm.minimum",
    "fmaximumnum": "llvm.maximumnum", "fminimumnum": "llvm.minimumnum",
}  # fmt: skip


def _apply(b: Builder, operation: str, value: Value, old: Value) -> Value:
    """What `atomicrmw` stores."""
    if operation == "xchg":
        return value
    if operation == "nand":
        return b.not_(b.and_(old, value))
    if operation == "uinc_wrap":
        return b.select(b.compare("uge", old, value), 0, b.add(old, 1))
    if operation == "udec_wrap":
        return b.select(b.compare("uge", b.sub(old, 1), value), value, b.sub(old, 1))
    if operation == "usub_cond":
        return b.select(b.compare("uge", old, value), b.sub(old, value), old)
    return b.emit(_INTRINSICS.get(operation, operation), old.type, old, value)


def _semantics(order: int) -> Value:
    return i32(order | _ALL_MEMORY if order else scopes.RELAXED)


def _barrier(b: Builder, target: Target, scope: int, order: int) -> None:
    if not target.scoped_memory:
        scope, order = scopes.WORKGROUP, scopes.SEQUENTIAL
    b.spirv("OpMemoryBarrier", VOID, i32(scope), _semantics(order))


class _Location:
    """The memory that one atomic instruction works on, seen as part of an integer word."""

    def __init__(self, b: Builder, target: Target, instruction: Instruction, address: Value, type: Type) -> None:
        self.b = b
        self.target = target
        self.type = type
        self.address = address
        self.bits = integer(b.layout.bits(type))
        self.word = I32 if self.bits.bits < 32 else self.bits
        self.shift: Value = constant(self.word, 0)
        scope, order, *rest = instruction.numbers
        failure = rest[0] if instruction.op == "cmpxchg" else scopes.RELAXED
        # SPIR-V forbids a failure order that is stronger than the success order.
        if failure == scopes.SEQUENTIAL or order == scopes.RELAXED:
            order = failure
        elif failure == scopes.ACQUIRE and order == scopes.RELEASE:
            order = scopes.ACQUIRE_RELEASE
        self.fenced = order != scopes.RELAXED and not target.scoped_memory
        self.scope = i32(
            scopes.DEVICE if not target.scoped_memory else scopes.WORKGROUP if scope == scopes.INVOCATION else scope
        )
        self.order = _semantics(order if target.scoped_memory else scopes.RELAXED)
        self.failure = _semantics(failure if target.scoped_memory else scopes.RELAXED)
        if self.bits.bits > 64:
            raise Unsupported(
                f"an atomic operation on {type} is wider than 64 bits", "split it, or guard it with a lock"
            )

    @property
    def is_whole(self) -> bool:
        return self.word is self.bits

    def find_word(self, align: int) -> None:
        b = self.b
        if self.word.bits == 64:
            b.module.capabilities.add("Int64Atomics")
        if not self.is_whole and align < 4:
            within = b.and_(b.cast("ptrtoint", self.address, b.layout.size_type), 3)
            self.address = b.byte_pointer(self.address, b.sub(0, within))
            self.shift = b.shl(b.resize(within, I32), 3)

    def fence(self) -> None:
        """OpenCL 1.2's atomics are all relaxed, so a stronger one stands between two barriers."""
        if self.fenced:
            _barrier(self.b, self.target, scopes.WORKGROUP, scopes.SEQUENTIAL)

    def to_word(self, value: Value) -> Value:
        bits = self.b.cast("ptrtoint" if value.type.is_pointer else "bitcast", value, self.bits)
        return self.b.shl(self.b.resize(bits, self.word), self.shift)

    def from_word(self, word: Value) -> Value:
        bits = self.b.resize(self.b.lshr(word, self.shift), self.bits)
        return self.b.cast("inttoptr" if self.type.is_pointer else "bitcast", bits, self.type)

    def emit(self, op: str, type: Type, *operands: Value) -> Value:
        return self.b.spirv(op, type, self.address, self.scope, *operands, source=self.word if type is VOID else type)

    def exchange_if(self, expected: Value, new: Value) -> Value:
        return self.emit("OpAtomicCompareExchange", self.word, self.order, self.failure, new, expected)

    def update(self, change: Callable[[Value], Value]) -> Value:
        """Replace the value by `change` of it, and give the old one."""
        b = self.b
        neighbours = b.not_(b.shl(constant(self.word, (1 << self.bits.bits) - 1), self.shift))
        first = self.emit("OpAtomicLoad", self.word, _semantics(scopes.RELAXED))
        before, again, done = b.block, Block(), Block()
        b.jump(again)
        b.start(again)
        guess = b.phi([first], [before])
        old = self.from_word(guess)
        new = self.to_word(change(old))
        seen = self.exchange_if(guess, new if self.is_whole else b.or_(b.and_(guess, neighbours), new))
        guess.operands.append(seen)
        guess.blocks.append(b.block)
        b.branch(b.compare("eq", seen, guess), done, again)
        b.start(done)
        return old


def _load(at: _Location, instruction: Instruction) -> Value:
    return at.from_word(at.emit("OpAtomicLoad", at.word, at.order))


def _store(at: _Location, instruction: Instruction) -> Value:
    value = instruction.operands[0]
    if at.is_whole:
        at.emit("OpAtomicStore", VOID, at.order, at.to_word(value))
    else:
        at.update(lambda old: value)
    return DROP


def _exchange(b: Builder, expected: Value, new: Value, old: Value) -> Value:
    return b.select(b.compare("eq", old, expected), new, old)


def _compare_exchange(at: _Location, instruction: Instruction) -> Value:
    b, (expected, new) = at.b, instruction.operands[1:]
    if at.is_whole:
        wanted = at.to_word(expected)
        seen = at.exchange_if(wanted, at.to_word(new))
        return b.construct(instruction.type, [at.from_word(seen), b.compare("eq", seen, wanted)])
    old = at.update(partial(_exchange, b, expected, new))
    return b.construct(instruction.type, [old, b.compare("eq", old, expected)])


def _modify(at: _Location, instruction: Instruction) -> Value:
    operation, value = instruction.detail, instruction.operands[1]
    if operation in _NATIVE and at.is_whole and (value.type.is_int or operation == "xchg"):
        return at.from_word(at.emit(_NATIVE[operation], at.word, at.order, at.to_word(value)))
    return at.update(partial(_apply, at.b, operation, value))


def _has_float_instruction(target: Target, instruction: Instruction) -> bool:
    if instruction.detail not in _NATIVE_FLOAT or not instruction.type.is_float or instruction.type is BF16:
        return False
    if _NATIVE_FLOAT[instruction.detail][1] == "MinMax":
        return target.allows("SPV_EXT_shader_atomic_float_min_max")
    for_half = instruction.type.bits != 16 or target.allows("SPV_EXT_shader_atomic_float16_add")
    return for_half and target.allows("SPV_EXT_shader_atomic_float_add")


def _modify_float(at: _Location, instruction: Instruction) -> Value:
    op, family = _NATIVE_FLOAT[instruction.detail]
    value = instruction.operands[1]
    at.b.module.capabilities.add(f"AtomicFloat{value.type.bits}{family}EXT")
    return at.emit(
        op, value.type, at.order, at.b.emit("fneg", value.type, value) if instruction.detail == "fsub" else value
    )


def _unshared(b: Builder, instruction: Instruction, address: Value, type: Type) -> Value:
    """No other work-item can write this memory, and Vulkan has no atomics on it."""
    if instruction.op == "atomicstore":
        return b.store(instruction.operands[0], address, instruction.align, instruction.flags)
    old = b.load(type, address, instruction.align, instruction.flags)
    if instruction.op == "atomicrmw":
        b.store(_apply(b, instruction.detail, instruction.operands[1], old), address, instruction.align)
    elif instruction.op == "cmpxchg":
        expected, new = instruction.operands[1:]
        b.store(_exchange(b, expected, new, old), address, instruction.align)
        return b.construct(instruction.type, [old, b.compare("eq", old, expected)])
    return old


_EXPANSIONS: Final[dict[str, Callable[[_Location, Instruction], Value]]] = {
    "atomicload": _load,
    "atomicstore": _store,
    "atomicrmw": _modify,
    "cmpxchg": _compare_exchange,
}


def _atomic(target: Target, b: Builder, instruction: Instruction) -> Value:
    stores = instruction.op == "atomicstore"
    address = instruction.operands[1 if stores else 0]
    type = instruction.type if instruction.op == "atomicload" else instruction.operands[0 if stores else 1].type
    if address.type.space in (FUNCTION, PRIVATE, CONSTANT):
        return _unshared(b, instruction, address, type)
    at = _Location(b, target, instruction, address, type)
    at.fence()
    if _has_float_instruction(target, instruction):
        result = _modify_float(at, instruction)
    else:
        at.find_word(instruction.align)
        result = _EXPANSIONS[instruction.op](at, instruction)
    at.fence()
    return result


def _fence(target: Target, b: Builder, instruction: Instruction) -> Value:
    scope, order = instruction.numbers[:2]
    # A fence against signal handlers orders nothing on a device.
    if scope != scopes.INVOCATION:
        _barrier(b, target, scope, order)
    return DROP


def atomic_rules(target: Target) -> dict[str, Rule]:
    return {**dict.fromkeys(_EXPANSIONS, partial(_atomic, target)), "fence": partial(_fence, target)}
