"""What OpenGL's drivers ask of a module besides Vulkan's rules."""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.types import UNIFORM
from ...ir.values import Block, Function, Module
from ...legalize import split_aggregate_phis
from ...target import Target


def adapt_to_opengl(module: Module, target: Target) -> None:
    """Last of all passes."""
    _adapt_blocks(module, target)
    for function in module.definitions():
        if target.works_round("aggregate-phis"):
            split_aggregate_phis(function)
        if target.works_round("opengl-empty-constructs"):
            _fill_empty_constructs(function)


def _adapt_blocks(module: Module, target: Target) -> None:
    """Drivers tell blocks apart by name. NVIDIA's refuses Aliased, and lets blocks overlap unasked, as GLSL does."""
    for variable in module.variables.values() if target.works_round("opengl-aliased") else []:
        variable.decorations = tuple([each for each in variable.decorations if each != ("Aliased",)])
    blocks = [variable for variable in module.variables.values() if variable.type.space == UNIFORM]
    for number, variable in enumerate(blocks):
        variable.name = f"{variable.name or 'block'}_{number}"


def _detour(function: Function, source: Block, target: Block) -> Block:
    """A new block on the way from `source` to `target`."""
    between = Block()
    Builder(function, between).jump(target)
    for phi in target.phis():
        phi.blocks = [between if each is source else each for each in phi.blocks]
    branch = source.instructions[-1]
    branch.blocks = [between if each is target else each for each in branch.blocks]
    return between


def _fill_empty_constructs(function: Function) -> None:
    """NVIDIA's driver miscompiles a loop that is its own continue target, and crashes on a case that is the merge."""
    blocks: list[Block] = []
    for block in function.blocks:
        blocks.append(block)
        if block.continue_target is block:
            blocks.append(_detour(function, block, block))
            block.continue_target = blocks[-1]
        elif block.instructions[-1].op == "switch" and block.merge is not None and block.merge in block.successors[1:]:
            blocks.append(_detour(function, block, block.merge))
    function.blocks = blocks
