"""Rewrites one function, so that it touches memory only through access chains."""

from __future__ import annotations

from functools import partial
from typing import Final

from ...diagnostics import Unsupported, undefined_call
from ...ir.builder import DROP, Builder, Rule, rewrite
from ...ir.constants import i32
from ...ir.dead_code import remove_dead_code
from ...ir.types import I32, I64, VOID, Type
from ...ir.values import Instruction, Value, Variable
from ...legalize.words.pairs import WORD_PAIR
from ...legalize.words.stored_pointers import is_handle, is_opaque
from . import access
from .arguments import Arguments
from .atomics import perform_atomic
from .calls import SharedCalls
from .comparisons import comparison_rules
from .handles import Handles
from .objects import OWN, RESOURCE
from .offsets import Offset, low_word
from .pointer_facts import BARRIERS, FunctionFacts
from .stray_loads import StrayLoads
from .transfers import transfer_rules
from .usage import alignment_of, reads_handle
from .values import PointerValues

# Marks where the function declares its variables and reads its arguments.
_PROLOGUE: Final = "llspv.prologue"


class FunctionLowering:
    def __init__(
        self, facts: FunctionFacts, values: PointerValues, arguments: Arguments | None, calls: SharedCalls
    ) -> None:
        self.facts = facts
        self.values = values
        self.arguments = arguments
        self.calls = calls
        self.stray_loads = StrayLoads(facts, values)
        self.handles = Handles()
        if arguments is not None:
            self.handles.variables.update(arguments.handles)
        elif facts.function in calls.sites:
            calls.receive(facts.function, values, self.handles)
        # Otherwise its handles are HLSL's, which are pointers.
        self.has_kernel_handles = arguments is not None or facts.function in calls.sites

    def run(self, more_rules: dict[str, Rule]) -> None:
        function = self.facts.function
        rules = self._rules() | more_rules
        for use in self.facts.uses:
            if use.op == "call" and use.callee is not None and not use.callee.blocks:
                error = undefined_call(use.callee.name, use.callee.variadic)
                error.locate(use, function)
                raise error
            has_rule = use.callee in self.calls.sites if use.op == "call" else use.op in rules
            if not has_rule and use.op not in BARRIERS:
                message = f"'{use.op}' takes a pointer, which a shader cannot pass"
                raise Unsupported(message, "use loads and stores instead, or --target-env opencl", use, function)
        function.blocks[0].instructions.insert(0, Instruction(_PROLOGUE, VOID, []))
        function.note(function.blocks[0].instructions[0])
        rewrite(function, rules)
        self.values.complete_phis(Builder(function, function.blocks[0]))
        remove_dead_code(function)

    def _rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {
            _PROLOGUE: self._prologue,
            "load": self._load,
            "store": self._store,
            "trunc": _undo_extension,
            "call": partial(self.calls.send, self.values, self.handles),
        }
        for op in self.facts.function.ops:
            if op.startswith("OpAtomic"):
                rules[op] = self._atomic
            elif self.has_kernel_handles and op.startswith(("OpImage", "OpSampledImage")):
                rules[op] = self.handles.use
        return rules | self.values.rules() | comparison_rules(self.values) | transfer_rules(self.facts, self.values)

    def _prologue(self, b: Builder, marker: Instruction) -> Value:
        for object in self.facts.objects:
            if object.kind == OWN and object.read:
                self.values.declarations.on_stack(b, object)
        if self.arguments is not None:
            self.arguments.receive(b, self.values.indexer)
        return DROP

    def _load(self, b: Builder, load: Instruction) -> Value | None:
        address, type = load.operands[0], load.type
        if not is_opaque(address.type):
            is_resource = self.has_kernel_handles and type.kind == "handle"
            return self.handles.load(b, address) if is_resource and isinstance(address, Variable) else None
        if is_handle(type):
            self._load_handle(b, load)
            return None
        return self._read(b, load, type)

    def _read(self, b: Builder, load: Instruction, type: Type) -> Value:
        alignment = alignment_of(self.facts.pointers[load.operands[0]], load.align)
        pointer = self.stray_loads.divert(b, load.operands[0])
        return self.values.dispatch(b, pointer, type, lambda place: access.load(b, place, type, alignment, load.flags))

    def _load_handle(self, b: Builder, load: Instruction) -> None:
        """A variable holds a handle as its tag and its element."""
        handle, address = self.facts.pointers[load], self.facts.pointers[load.operands[0]]
        load.flags = 0
        if not handle.objects:
            raise Unsupported("a resource is used, but never bound", "initialise it from a global resource")
        if reads_handle(self.facts, load):
            handle.tag, element = b.split(self._read(b, load, WORD_PAIR))
            handle.offset = Offset(element, b.layout.size(load.type), 0)
        elif any(object.kind == RESOURCE for object in address.objects):
            handle.tag, handle.offset = address.tag, address.offset
        else:
            handle.tag = i32(handle.objects[0].tag)

    def _store(self, b: Builder, store: Instruction) -> Value | None:
        value, address = store.operands
        if not is_opaque(address.type):
            return None
        if is_handle(value.type):
            handle = self.facts.pointers[value]
            value = b.construct(WORD_PAIR, [handle.tag, self.values.coordinates_of(b, handle, [])[0]])
        pointer = self.facts.pointers[address]
        alignment = alignment_of(pointer, store.align)
        return self.values.dispatch(b, pointer, VOID, lambda at: access.store(b, at, value, alignment, store.flags))

    def _atomic(self, b: Builder, atomic: Instruction) -> Value:
        pointer = self.facts.pointers[atomic.operands[0]]
        return self.values.dispatch(b, pointer, atomic.type, lambda place: perform_atomic(b, place, atomic))


def _undo_extension(b: Builder, trunc: Instruction) -> Value | None:
    """`(int)get_global_id(0)` is the commonest 64-bit value; this spares most kernels the narrowing pass."""
    wide = trunc.operands[0]
    if trunc.type is I32 and wide.type is I64 and isinstance(wide, Instruction) and wide.op in ("zext", "sext"):
        return low_word(b, wide)
    return None
