"""The host may bind one buffer to two arguments, and a shader cannot tell. This file finds where that matters."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.cfg import reverse_postorder
from ...ir.constants import Constant, Undef, known_bits
from ...ir.ops import POINTER_STEPS, PURE_OPS, is_pure
from ...ir.types import VOID, Type
from ...ir.values import Block, Function, Instruction, Value
from ...legalize.words.stored_pointers import HOLDS_ADDRESS, is_opaque
from .objects import MAX_ALIGNMENT, OWN, Object
from .pointer_facts import COMPARISONS, FunctionFacts
from .units import natural_unit
from .usage import ADDRESSES_REMEDY, alignment_of

# The origin of a number that depends on where two arguments lie.
_MIXED: Final = Undef(VOID)
# No device asks for more alignment of a descriptor's offset, so lower bits say nothing of which buffer it is.
_ALIGNMENT_BITS: Final = 256


class _Origins:
    """Follows each address, as a pointer or a number, back to the value that it is an offset from.

    Addresses with one origin are in the same argument at run time, whichever argument that is.
    """

    def __init__(self, facts: FunctionFacts) -> None:
        self.facts = facts
        self.exposed = tuple([object for object in facts.objects if object.exposed])
        self.of: dict[Value, Value] = {}
        # The phis that merge several origins, and the objects and types that addresses are stored in as numbers.
        self.merges: set[Value] = set()
        self.holders: set[tuple[Object, Type]] = set()
        self.instructions = [each for block in reverse_postorder(facts.function) for each in block.instructions]
        while self._trace():
            pass

    def _trace(self) -> bool:
        """One pass, which trusts each loop to keep the origin that enters it. Gives whether it assumed too much."""
        assumed = len(self.merges) + len(self.holders)
        self.of = {object.source: object.source for object in self.facts.objects if object.source is not None}
        for instruction in self.instructions:
            origin = self._origin(instruction)
            if origin is not None:
                self.of[instruction] = origin
        for each in self.instructions:
            if each.op == "phi" and any(origin is not self.of.get(each) for origin in self._among(each.operands)):
                self.merges.add(each)
            elif each.op == "store" and each.detail != HOLDS_ADDRESS and each.operands[0] in self.of:
                self.holders.update([(object, each.operands[0].type) for object in self._objects(each.operands[1])])
        return len(self.merges) + len(self.holders) > assumed

    def _among(self, values: list[Value]) -> list[Value]:
        return list(dict.fromkeys([self.of[value] for value in values if value in self.of]))

    def _objects(self, value: Value) -> tuple[Object, ...]:
        return self.facts.pointers[value].objects if is_opaque(value.type) else self.exposed

    def _origin(self, instruction: Instruction) -> Value | None:
        op, operands = instruction.op, instruction.operands
        origins = self._among(operands[:1] if op in POINTER_STEPS else operands)
        if op == "load":
            is_opaque_load = is_opaque(operands[0].type)
            holders = [(object, instruction.type) for object in self._objects(operands[0]) if is_opaque_load]
            return None if self.holders.isdisjoint(holders) else instruction
        if op in ("phi", "select") and (len(origins) > 1 or instruction in self.merges):
            return _MIXED if _MIXED in origins else instruction
        if op == "inttoptr" and (not origins or origins[0] is _MIXED):
            return instruction
        if not origins or op in COMPARISONS or op.startswith("OpAtomic") or _keeps_only_alignment(instruction):
            return None
        if self._are_mixed(origins):
            return _MIXED
        return None if op == "sub" and all(operand in self.of for operand in operands) else origins[0]

    def _are_mixed(self, origins: list[Value]) -> bool:
        arguments = [{object for object in self._objects(origin) if object.is_aliasable} for origin in origins]
        found = [objects for objects in arguments if objects]
        return _MIXED in origins or (len(found) > 1 and len(found[0].union(*found[1:])) > 1)

    def first_dependent(self) -> Instruction | None:
        """An instruction whose effect depends on whether two arguments are one buffer."""
        for each in self.instructions:
            # A callee that is passed two numbers may compare them. `inlining.py` sees to those that get pointers.
            operands = [value for value in each.operands if each.op != "call" or not is_opaque(value.type)]
            origins = self._among(operands)
            may_compare = each.op in COMPARISONS or each.op == "call"
            if self._are_mixed(origins) if may_compare else _MIXED in origins and not is_pure(each):
                return each
        return None


def _keeps_only_alignment(instruction: Instruction) -> bool:
    right = known_bits(instruction.operands[-1]) or 0
    if instruction.op == "urem":
        return right > 0 and _ALIGNMENT_BITS % right == 0
    return (instruction.op == "and" and 0 < right < _ALIGNMENT_BITS) or 0 < instruction.type.bits <= 8


def refuse_overlap_tests(facts: FunctionFacts) -> None:
    if sum([object.is_aliasable and (object.exposed or object.compared) for object in facts.objects]) < 2:
        return
    found = _Origins(facts).first_dependent()
    if found is not None:
        message = "addresses in two buffer arguments are compared, and a shader cannot tell if they are one buffer"
        remedy = f"declare them restrict or pass --assume-restrict if they never are; else {ADDRESSES_REMEDY}"
        raise Unsupported(message, remedy, found, facts.function)


# What an instruction does to memory that others can see.
_READS: Final = 1
_WRITES: Final = 2


class Orders:
    """Tells the kernels whose results cannot depend on the order in which a driver accesses their buffers."""

    def __init__(self, functions: list[FunctionFacts], callees_first: list[Function], has_views: bool) -> None:
        self._facts = {facts.function: facts for facts in functions}
        self._has_views = has_views
        self._effects: dict[Function | None, int] = {}
        for function in callees_first:
            effects = 0
            for block in function.blocks if not function.execution_model else []:
                for instruction in block.instructions:
                    effects |= self._effect(function, instruction)
            self._effects[function] = effects

    def _effect(self, function: Function, instruction: Instruction) -> int:
        op = instruction.op
        if op in PURE_OPS or instruction.blocks or op in ("ret", "unreachable"):
            return 0
        if op == "call":
            return self._effects.get(instruction.callee, _WRITES)
        if op not in ("load", "store"):
            reads_image = op.startswith(("OpImage", "OpSampledImage")) and op != "OpImageWrite"
            return 0 if reads_image or is_pure(instruction) else _WRITES
        address = instruction.operands[-1]
        objects = self._facts[function].pointers[address].objects if is_opaque(address.type) else ()
        if all(object.kind == OWN for object in objects):
            return 0
        return _READS if is_pure(instruction) else _WRITES

    def _is_one_store(self, facts: FunctionFacts, write: Instruction) -> bool:
        """Whether it stays one instruction, which has all its operands before it changes anything."""
        type, layout = write.operands[0].type if write.op == "store" else VOID, facts.function.module.layout
        if not type.bits or isinstance(write.operands[1], Constant):
            return False
        unit = natural_unit(layout, type, alignment_of(facts.pointers[write.operands[1]], write.align))
        return layout.store_size(type) == layout.store_size(unit) <= (MAX_ALIGNMENT if self._has_views else 4)

    def ends_with_its_only_write(self, facts: FunctionFacts) -> bool:
        """Then each load either leads to that store, and so comes first in any order, or has no effect at all."""
        kernel = facts.function
        touching: set[Block] = set()
        pending: list[Block] = []
        for block in kernel.blocks:
            has_written = False
            for instruction in block.instructions:
                effect = self._effect(kernel, instruction)
                if effect:
                    if has_written or (effect & _WRITES and not self._is_one_store(facts, instruction)):
                        return False
                    has_written = effect == _WRITES
                    touching.add(block)
            pending += block.successors if has_written else []
        after_write = set(pending)
        while pending:
            found = set(pending.pop().successors) - after_write
            after_write |= found
            pending += found
        return after_write.isdisjoint(touching)
