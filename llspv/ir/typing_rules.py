"""For each form in `ops.py`, whether an instruction's types fit together. Only the verifier asks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from .types import BOOL, PHYSICAL_BUFFER, VOID, Type, integer
from .values import Function, Instruction


def _same(first: Type, second: Type) -> bool:
    """An integer's signedness is only a label."""
    if first.scalar.is_int and second.scalar.is_int:
        return first.with_scalar(integer(first.bits)) is second.with_scalar(integer(second.bits))
    return first is second


def _all_are(type: Type, instruction: Instruction, first: int = 0) -> bool:
    return all(_same(operand.type, type) for operand in instruction.operands[first:])


def _same_lanes(first: Type, second: Type) -> bool:
    return first.is_vector == second.is_vector and (not first.is_vector or first.count == second.count)


def _integers(instruction: Instruction, function: Function) -> bool:
    type, (left, right) = instruction.type, instruction.operands
    # SPIR-V lets a shift's amount have any width.
    is_shift = instruction.op in ("shl", "lshr", "ashr") and right.type.scalar.is_int and _same_lanes(type, right.type)
    return type.scalar.is_int and _same(left.type, type) and (is_shift or _same(right.type, type))


def _comparison(instruction: Instruction, function: Function) -> bool:
    compared = instruction.operands[0].type
    is_right_kind = compared.scalar.is_float == (instruction.op == "fcmp")
    return is_right_kind and _all_are(compared, instruction) and instruction.type is compared.with_scalar(BOOL)


def _conversion(instruction: Instruction, function: Function) -> bool:
    return _same_lanes(instruction.type, instruction.operands[0].type)


def _resizing(sign: int) -> Callable[[Instruction, Function], bool]:
    def check(instruction: Instruction, function: Function) -> bool:
        before, after = instruction.operands[0].type, instruction.type
        keeps_kind = before.scalar.kind == after.scalar.kind == ("float" if instruction.op[0] == "f" else "int")
        return keeps_kind and _same_lanes(before, after) and (after.bits - before.bits) * sign > 0

    return check


def _bitcast(instruction: Instruction, function: Function) -> bool:
    layout, types = function.module.layout, (instruction.type, instruction.operands[0].type)
    # A device address has 64 bits, whatever the module's pointers have.
    return len({64 if type.space == PHYSICAL_BUFFER else layout.bits(type) for type in types}) == 1


def _select(instruction: Instruction, function: Function) -> bool:
    condition = instruction.operands[0].type
    return condition in (BOOL, instruction.type.with_scalar(BOOL)) and _all_are(instruction.type, instruction, 1)


def _extract_element(instruction: Instruction, function: Function) -> bool:
    vector, index = instruction.operands
    return vector.type.is_vector and _same(vector.type.element, instruction.type) and index.type.is_int


def _insert_element(instruction: Instruction, function: Function) -> bool:
    type, (vector, lane, index) = instruction.type, instruction.operands
    return type.is_vector and _same(vector.type, type) and _same(lane.type, type.element) and index.type.is_int


def _shuffle(instruction: Instruction, function: Function) -> bool:
    type, (first, second) = instruction.type, instruction.operands
    fits = len(instruction.numbers) == type.count and max(instruction.numbers) < first.type.count + second.type.count
    return fits and all(each.type.is_vector and _same(each.type.element, type.element) for each in (first, second))


def _member(type: Type, indices: tuple[int, ...]) -> Type:
    for index in indices:
        type = type.member(index) if type.kind in ("struct", "array", "vector") and index < type.count else VOID
    return type


def _insert_value(instruction: Instruction, function: Function) -> bool:
    aggregate, member = instruction.operands
    return aggregate.type is instruction.type and _same(member.type, _member(instruction.type, instruction.numbers))


def _construct(instruction: Instruction, function: Function) -> bool:
    type, members = instruction.type, instruction.operands
    return len(members) == type.count and all(_same(each.type, type.member(at)) for at, each in enumerate(members))


def _reaches(pointer: Type, content: Type) -> bool:
    return pointer.is_pointer and (pointer.element is VOID or _same(pointer.element, content))


def _element_pointer(instruction: Instruction, function: Function) -> bool:
    base = instruction.operands[0].type.scalar
    has_indices = all(index.type.scalar.is_int for index in instruction.operands[1:])
    return has_indices and base.is_pointer and base.space == instruction.type.scalar.space


def _call(instruction: Instruction, function: Function) -> bool:
    callee, operands = instruction.callee, instruction.operands
    if callee is None or instruction.type is not callee.result:
        return False
    if len(operands) != len(callee.arguments) and not (callee.variadic and len(operands) > len(callee.arguments)):
        return False
    # A shader's passes change the types of what they lower, and only then refuse a call of an undefined function.
    return not callee.blocks or all(_same(operands[at].type, each.type) for at, each in enumerate(callee.arguments))


def _branch(instruction: Instruction, function: Function) -> bool:
    return len(instruction.blocks) == len(instruction.operands) + 1 and _all_are(BOOL, instruction)


def _switch(instruction: Instruction, function: Function) -> bool:
    cases = instruction.numbers
    return instruction.operands[0].type.is_int and len(instruction.blocks) - 1 == len(cases) == len(set(cases))


def _ret(instruction: Instruction, function: Function) -> bool:
    return _same(instruction.operands[0].type if instruction.operands else VOID, function.result)


TYPING_RULES: Final[dict[str, Callable[[Instruction, Function], bool]]] = {
    "any": lambda each, function: True,
    "integers": _integers,
    "floats": lambda each, function: each.type.scalar.is_float and _all_are(each.type, each),
    "comparison": _comparison,
    "conversion": _conversion,
    "narrowing": _resizing(-1),
    "widening": _resizing(1),
    "bitcast": _bitcast,
    "copies": lambda each, function: _all_are(each.type, each),
    "select": _select,
    "extractelement": _extract_element,
    "insertelement": _insert_element,
    "shufflevector": _shuffle,
    "extractvalue": lambda each, function: _same(each.type, _member(each.operands[0].type, each.numbers)),
    "insertvalue": _insert_value,
    "construct": _construct,
    "alloca": lambda each, function: each.source is VOID or _reaches(each.type, each.source),
    "load": lambda each, function: _reaches(each.operands[0].type, each.type),
    "store": lambda each, function: _reaches(each.operands[1].type, each.operands[0].type),
    "getelementptr": _element_pointer,
    "call": _call,
    "br": _branch,
    "switch": _switch,
    "ret": _ret,
}
