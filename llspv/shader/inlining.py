"""Chooses the functions to inline for a shader, where a pointer is no value that a call could pass.

A large one that is called repeatedly may be *shared* instead: `memory/calls.py` then passes it offsets.
"""

from __future__ import annotations

from collections import Counter
from typing import Final

from ..ir.calls import CallGraph, callee_of
from ..ir.constants import Constant
from ..ir.ops import POINTER_CASTS
from ..ir.types import CONSTANT, GLOBAL, HAS_GENERIC, HAS_HANDLE, HAS_POINTER, LOCAL, VOID, Type
from ..ir.values import Argument, Function, Instruction, Module
from ..target import Target
from ..transform.inline import inline_functions, inlined_size

# In instructions, with what is inlined into it. A shorter function has little to save by being shared.
_WORTH_SHARING: Final = 36
_READ_ONLY: Final = 0
# These need to know the kernel: its strings, and its hidden arguments.
_NEED_THEIR_KERNEL: Final = frozenset({"ocl.printf", "OpImageQueryFormat", "OpImageQueryOrder"})


def inline_for_shader(module: Module, target: Target) -> None:
    """Inlining frees variables, and so changes what the rest need: choose again until nothing is chosen."""
    while True:
        graph = CallGraph(module)
        called = [function for function, callers in graph.callers.items() if callers]
        if not called:
            return
        uses = {function: _Uses(function) for function in called}
        # An address that is data may be that of any object in the kernel, so it must be seen from there.
        holders = set(graph.reaching([function for function in called if uses[function].has_address_data]))
        passing = {function for function in called if _passes_pointers(function) or function in holders}
        shared = _shared(graph, uses, passing) if target.shares_functions else set()
        chosen = passing - shared or _not_shared_after_all(module, uses, shared)
        if not chosen:
            return
        inline_functions(module, graph, chosen)


def _is_image(type: Type) -> bool:
    return type.name == "spirv.Image"


class _Uses:
    """What a function does with pointers and images."""

    def __init__(self, function: Function) -> None:
        self.has_address_data = False
        self.needs_its_kernel = not _NEED_THEIR_KERNEL.isdisjoint(function.ops)
        # A parameter takes one of the kernel's descriptors, with float texels.
        self.needs_own_images = False
        for block in function.blocks if function.traits & (HAS_POINTER | HAS_HANDLE) else []:
            for instruction in block.instructions:
                self._note(instruction)

    def _note(self, instruction: Instruction) -> None:
        op, operands = instruction.op, instruction.operands
        type = operands[0].type if op == "store" or op == "icmp" else instruction.type
        if op == "ptrtoint" or op == "inttoptr":
            self.has_address_data = True
        elif type.traits & HAS_POINTER:
            self.needs_its_kernel |= op == "icmp" or bool(type.traits & HAS_GENERIC)
            self.has_address_data |= op == "load" or op == "store" or not type.is_pointer
        elif _is_image(type):
            self.needs_own_images |= op in ("phi", "select", "store", "call") or op in POINTER_CASTS
        elif op.startswith(("OpImageRead", "OpImageSample")):
            self.needs_own_images |= type.scalar.is_int
        if op == "call":
            self.needs_own_images |= any(isinstance(each, Constant) and _is_image(each.type) for each in operands)


def _passes_pointers(function: Function) -> bool:
    types = [function.result, *[argument.type for argument in function.arguments]]
    return any(type.traits & (HAS_POINTER | HAS_HANDLE) for type in types)


def _can_be_passed(argument: Argument) -> bool:
    type = argument.type
    if type.is_pointer:
        return type.space in (GLOBAL, CONSTANT, LOCAL) and argument.pointee is VOID
    return type.numbers[-1] == _READ_ONLY if _is_image(type) else not type.traits & (HAS_POINTER | HAS_HANDLE)


def _shared(graph: CallGraph, uses: dict[Function, _Uses], passing: set[Function]) -> set[Function]:
    """Those of `passing` that can stay functions, for all that they and their callees do."""
    call_counts = Counter([callee_of(call) for calls in graph.calls.values() for call in calls])
    inlined = passing.copy()
    bound: set[Function] = set()
    sizes: dict[Function, int] = {}
    for function in graph.callees_first():
        if function not in passing:
            continue
        sizes[function] = inlined_size(function, graph, sizes, inlined)
        is_bound = uses[function].needs_its_kernel or uses[function].has_address_data
        if is_bound or any(call.callee in bound for call in graph.calls[function]):
            bound.add(function)
        elif call_counts[function] > 1 and sizes[function] >= _WORTH_SHARING:
            gives_one = function.result.traits & (HAS_POINTER | HAS_HANDLE)
            if not gives_one and all(_can_be_passed(argument) for argument in function.arguments):
                inlined.remove(function)
    return passing - inlined


def _not_shared_after_all(module: Module, uses: dict[Function, _Uses], shared: set[Function]) -> set[Function]:
    """What the rest of the module forbids."""
    if not shared:
        return shared
    uses = uses | {function: _Uses(function) for function in module.entry_points()}
    is_hlsl = any(function.execution_model != "Kernel" for function in module.entry_points())
    if is_hlsl or any(each.has_address_data for each in uses.values()):
        return shared
    if any(each.needs_own_images for each in uses.values()):
        return {function for function in shared if any(_is_image(argument.type) for argument in function.arguments)}
    return set()
