"""HLSL keeps handles in variables. Each variable holds only those that are stored in it, or copied to it."""

from __future__ import annotations

from collections import defaultdict

from ...ir.values import Value
from ...legalize.words.stored_pointers import is_handle
from .flow import Flow
from .foreign import copy_of
from .objects import RESOURCE, Object
from .pointer_facts import FunctionFacts, Pointer


def follow_stored_handles(flow: Flow, functions: list[FunctionFacts]) -> None:
    contents: defaultdict[Object | None, Pointer] = defaultdict(Pointer)
    # Where addresses are numbers, the variables that a pointer may be in are not known yet, so all count as one.
    blurred = any(facts.from_numbers for facts in functions)

    def held_at(facts: FunctionFacts, address: Value) -> list[Pointer]:
        objects = facts.pointers[address].objects
        # A handle is "loaded" from an array of descriptors too.
        descriptors = [object for object in objects if object.kind == RESOURCE]
        for object in descriptors:
            flow.add(contents[object], (object,))
        return [contents[None]] if blurred and not descriptors else [contents[object] for object in objects]

    for facts in functions:
        for use in facts.uses:
            copied = copy_of(facts, use)
            if use.op == "load" and is_handle(use.type):
                sources, targets = held_at(facts, use.operands[0]), [facts.pointers[use]]
            elif use.op == "store" and is_handle(use.operands[0].type):
                sources, targets = [facts.pointers[use.operands[0]]], held_at(facts, use.operands[1])
            elif copied is not None:
                sources, targets = held_at(facts, copied[1]), held_at(facts, copied[0])
            else:
                continue
            for source in sources:
                for target in targets:
                    flow.connect(source, target)
    flow.propagate()
