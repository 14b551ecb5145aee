"""Rewrites one function, so that it touches memory only through access chains."""

from __future__ import annotations

from functools import partial
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import DROP, Builder, Rule, rewrite
from ...ir.dead_code import remove_dead_code
from ...ir.types import I32, I64, VOID
from ...ir.values import Instruction, Value, Variable
from . import access
from .arguments import Arguments
from .atomics import perform_atomic
from .calls import SharedCalls
from .comparisons import comparison_rules
from .handles import Handles
from .objects import OWN
from .offsets import low_word
from .stored_pointers import is_opaque
from .stray_loads import StrayLoads
from .survey import BARRIERS, Survey
from .transfers import transfer_rules
from .usage import alignment_of
from .values import PointerValues

# Marks where the function declares its variables and reads its arguments.
_PROLOGUE: Final = "llspv.prologue"


class FunctionLowering:
    def __init__(self, survey: Survey, values: PointerValues, arguments: Arguments | None, calls: SharedCalls) -> None:
        self.survey = survey
        self.values = values
        self.arguments = arguments
        self.calls = calls
        self.stray_loads = StrayLoads(survey, values)
        self.handles = Handles()
        if arguments is not None:
            self.handles.variables.update(arguments.handles)
        elif survey.function in calls.sites:
            calls.receive(survey.function, values, self.handles)
        # Otherwise its handles are HLSL's, which have been loaded already.
        self.has_kernel_handles = arguments is not None or survey.function in calls.sites

    def run(self) -> None:
        function = self.survey.function
        rules = self._rules()
        for use in self.survey.uses:
            if use.op == "call" and use.callee is not None and not use.callee.blocks:
                message = f"the function '{use.callee.name}' is called but not defined"
                raise Unsupported(message, "first join its IR to this with llvm-link", use, function)
            has_rule = use.callee in self.calls.sites if use.op == "call" else use.op in rules
            if not has_rule and use.op not in BARRIERS:
                raise Unsupported(f"'{use.op}' takes a pointer, which a shader cannot pass", "avoid it", use, function)
        function.blocks[0].instructions.insert(0, Instruction(_PROLOGUE, VOID, []))
        function.ops.add(_PROLOGUE)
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
        for op in self.survey.function.ops:
            if op.startswith("OpAtomic"):
                rules[op] = self._atomic
            elif self.has_kernel_handles and op.startswith(("OpImage", "OpSampledImage")):
                rules[op] = self.handles.use
        return rules | self.values.rules() | comparison_rules(self.values) | transfer_rules(self.survey, self.values)

    def _prologue(self, b: Builder, marker: Instruction) -> Value:
        for object in self.survey.objects:
            if object.kind == OWN and object.used:
                self.values.declarations.on_stack(b, object)
        if self.arguments is not None:
            self.arguments.receive(b, self.values.indexer)
        return DROP

    def _load(self, b: Builder, load: Instruction) -> Value | None:
        address, type = load.operands[0], load.type
        if not is_opaque(address.type):
            is_resource = self.has_kernel_handles and type.kind == "handle"
            return self.handles.load(b, address) if is_resource and isinstance(address, Variable) else None
        alignment = alignment_of(self.survey.pointers[address], load.align)
        pointer = self.stray_loads.divert(b, address)
        return self.values.dispatch(b, pointer, type, lambda place: access.load(b, place, type, alignment, load.flags))

    def _store(self, b: Builder, store: Instruction) -> Value | None:
        value, address = store.operands
        if not is_opaque(address.type):
            return None
        pointer = self.survey.pointers[address]
        alignment = alignment_of(pointer, store.align)
        return self.values.dispatch(b, pointer, VOID, lambda at: access.store(b, at, value, alignment, store.flags))

    def _atomic(self, b: Builder, atomic: Instruction) -> Value | None:
        if not is_opaque(atomic.operands[0].type):
            return None
        pointer = self.survey.pointers[atomic.operands[0]]
        return self.values.dispatch(b, pointer, atomic.type, lambda place: perform_atomic(b, place, atomic))


def _undo_extension(b: Builder, trunc: Instruction) -> Value | None:
    """`(int)get_global_id(0)` is the commonest 64-bit value; this spares most kernels the narrowing pass."""
    wide = trunc.operands[0]
    if trunc.type is I32 and wide.type is I64 and isinstance(wide, Instruction) and wide.op in ("zext", "sext"):
        return low_word(b, wide)
    return None
