"""The rule for which functions a shader must inline, since a pointer is no value that a call could pass.

A large one that is called repeatedly is *shared* instead, if the analysis can follow it: `specialisation.py` copies it
for the objects that it is called with, and `calls.py` passes it offsets.
"""

from __future__ import annotations

from collections import Counter
from typing import Final

from ...ir.calls import CallGraph, callee_of
from ...ir.constants import Constant
from ...ir.ops import POINTER_CASTS, PURE_OPS
from ...ir.types import CONSTANT, GLOBAL, HAS_HANDLE, HAS_POINTER, LOCAL, VOID, Type
from ...ir.values import Argument, Function, Instruction, Module
from ...legalize.words.stored_pointers import stores_pointer
from ...target import Target
from ...transform.inline import inline_functions, inlined_size
from .calls import reached_from
from .pointer_facts import COMPARISONS

# In instructions, with what is inlined into it. A shorter function has little to save by being shared.
_WORTH_SHARING: Final = 36
_READ_ONLY: Final = 0
# These need the kernel's strings, or its hidden arguments.
_KERNEL_OPERATIONS: Final = frozenset({"ocl.printf", "OpImageQueryFormat", "OpImageQueryOrder"})

# What a function does. An address that is data may be that of any object in the kernel, so it must be seen from there.
_ADDRESS_DATA: Final = 1
_NEEDS_KERNEL: Final = 2
# Only the kernel can tell whether two pointers that are compared may be in different arguments.
_COMPARES: Final = 4
# An image parameter is one of the kernel's own descriptors, with float texels.
_OTHER_IMAGES: Final = 8


def passes_pointers(function: Function) -> bool:
    """Or handles. Of the functions that inlining leaves, these are the shared ones."""
    types = [function.result, *[argument.type for argument in function.arguments]]
    return not function.execution_model and any(type.traits & (HAS_POINTER | HAS_HANDLE) for type in types)


def inline_for_shader(module: Module, target: Target) -> None:
    """Inlining frees variables, and so changes what the rest need: choose again until nothing is chosen."""
    may_share = target.shares_functions and all(each.execution_model == "Kernel" for each in module.entry_points())
    # Earlier passes may have taken away a function's last call. Its own calls must not count.
    reached = set(reached_from(*module.entry_points()))
    module.functions = {name: each for name, each in module.functions.items() if each in reached or not each.blocks}
    while True:
        graph = CallGraph(module)
        if not any(graph.callers.values()):
            return
        deeds = {function: _deeds(function) for function in graph.calls}
        chosen = _choose(graph, deeds, may_share, True)
        if not chosen and any(each & _OTHER_IMAGES for each in deeds.values()):
            chosen = _choose(graph, deeds, may_share, False)
        if not chosen:
            return
        inline_functions(module, graph, chosen)


def _choose(graph: CallGraph, deeds: dict[Function, int], may_share: bool, passes_images: bool) -> set[Function]:
    call_counts = Counter([callee_of(call) for calls in graph.calls.values() for call in calls])
    chosen: set[Function] = set()
    sizes: dict[Function, int] = {}
    for function in graph.callees_first():
        sizes[function] = inlined_size(function, graph, sizes, chosen)
        for call in graph.calls[function]:
            deeds[function] |= deeds[callee_of(call)] if call.callee in chosen else 0
        if call_counts[function] and (passes_pointers(function) or deeds[function] & _ADDRESS_DATA):
            is_worth_it = may_share and call_counts[function] > 1 and sizes[function] >= _WORTH_SHARING
            if not (is_worth_it and _can_be_shared(function, deeds[function], passes_images)):
                chosen.add(function)
    return chosen


def _can_be_shared(function: Function, deeds: int, passes_images: bool) -> bool:
    buffers = [each for each in function.arguments if each.type.is_pointer and each.type.space != LOCAL]
    if deeds & (_ADDRESS_DATA | _NEEDS_KERNEL) or (deeds & _COMPARES and len(buffers) > 1):
        return False
    gives_one = function.result.traits & (HAS_POINTER | HAS_HANDLE)
    return not gives_one and all(_can_be_passed(argument, passes_images) for argument in function.arguments)


def _can_be_passed(argument: Argument, passes_images: bool) -> bool:
    """No pointer that may be in a caller's own variable can be."""
    type = argument.type
    if type.is_pointer:
        return type.space in (GLOBAL, CONSTANT, LOCAL) and argument.pointee is VOID
    if _is_image(type):
        return passes_images and type.numbers[-1] == _READ_ONLY
    return not type.traits & (HAS_POINTER | HAS_HANDLE)


def _is_image(type: Type) -> bool:
    return type.name == "spirv.Image"


def _deeds(function: Function) -> int:
    deeds = 0 if _KERNEL_OPERATIONS.isdisjoint(function.ops) else _NEEDS_KERNEL
    for block in function.blocks if function.traits & (HAS_POINTER | HAS_HANDLE) else []:
        for instruction in block.instructions:
            if instruction.type.traits or instruction.op not in PURE_OPS or instruction.op == "ptrtoint":
                deeds |= _deed(instruction)
    return deeds


def _deed(instruction: Instruction) -> int:
    op, operands, type = instruction.op, instruction.operands, instruction.type
    if op == "ptrtoint" or op == "inttoptr" or stores_pointer(instruction):
        return _ADDRESS_DATA
    if op in COMPARISONS:
        return _COMPARES if all(each.type.is_pointer and not isinstance(each, Constant) for each in operands) else 0
    if op == "call":
        is_other = _is_image(type) or any(isinstance(each, Constant) and _is_image(each.type) for each in operands)
    elif op in ("phi", "select", "store") or op in POINTER_CASTS:
        is_other = _is_image(operands[0].type if op == "store" else type)
    else:
        is_other = type.scalar.is_int and op.startswith(("OpImageRead", "OpImageSample"))
    return _OTHER_IMAGES if is_other else 0
