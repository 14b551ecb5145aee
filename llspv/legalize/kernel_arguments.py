"""Kernel arguments of types that the target lacks. The host still passes the same bytes."""

from __future__ import annotations

from functools import partial

from ..ir.builder import Builder, rewrite
from ..ir.types import FUNCTION, Type, integer, pointer, struct
from ..ir.values import Argument, Block, Function, Instruction, Module, Value


def legalize_kernel_arguments(module: Module, traits: int) -> None:
    """An argument with any of `traits` becomes the integer that holds it, or else a `byval` pointer."""
    changed: set[Function] = set()
    for kernel in module.entry_points():
        if any(argument.type.traits & traits for argument in kernel.arguments):
            b = Builder(kernel, Block())
            kernel.arguments = [_receive(b, old) if old.type.traits & traits else old for old in kernel.arguments]
            kernel.blocks[0].instructions[:0] = b.block.instructions
            kernel.apply_replacements()
            changed.add(kernel)
    if changed:
        for function in module.definitions():
            rewrite(function, {"call": partial(_pass, changed)})


def _receive(b: Builder, old: Argument) -> Argument:
    size = b.layout.size(old.type)
    if old.type.is_int and size <= 8:
        new = Argument(integer(8 * size), old.name)
        old.replacement = b.resize(new, old.type)
        return new
    new = Argument(pointer(FUNCTION), old.name)
    # Drivers expect what is passed by value to be a struct.
    new.attributes, new.pointee, new.align = frozenset({"byval"}), struct((old.type,)), b.layout.align(old.type)
    old.replacement = b.load(old.type, new)
    return new


def _pass(changed: set[Function], b: Builder, call: Instruction) -> None:
    if call.callee is not None and call.callee in changed:
        pairs = zip(call.operands, call.callee.arguments, strict=True)
        call.operands = [_send(b, value, argument.type) for value, argument in pairs]


def _send(b: Builder, value: Value, type: Type) -> Value:
    if value.type is type:
        return value
    if type.is_int:
        return b.resize(value, type)
    slot = b.alloca(value.type)
    b.store(value, slot)
    return slot
