"""Copies a function's body."""

from __future__ import annotations

from .values import Block, Function, Instruction, Value


def copy_blocks(
    original: Function, into: Function, arguments: list[Value], keep_names: bool, call: Instruction | None = None
) -> list[Block]:
    """Blocks for `into`, not yet in its list, that do what `original` does with these values for its parameters."""
    into.ops |= original.ops
    into.traits |= original.traits
    values: dict[Value, Value] = dict(zip(original.arguments, arguments, strict=True))
    blocks = {block: Block(block.name if keep_names else "") for block in original.blocks}
    for block, new_block in blocks.items():
        new_block.loop_hints = block.loop_hints
        for instruction in block.instructions:
            new = values[instruction] = instruction.like(instruction.type, instruction.operands)
            if keep_names:
                new.name = instruction.name
            new_block.instructions.append(new)
    copies = list(blocks.values())
    for block in copies:
        for instruction in block.instructions:
            instruction.operands = [values.get(operand, operand) for operand in instruction.operands]
            if instruction.blocks:
                instruction.blocks = [blocks[target] for target in instruction.blocks]
    if original.location is not None:
        original.location.follow_copy(values, into, call)
    return copies


def copy_function(original: Function, name: str) -> Function:
    """An internal function, which the caller adds to the module."""
    copy = Function(original.module, name, original.result, [argument.copy() for argument in original.arguments])
    copy.location = original.location
    copy.blocks = copy_blocks(original, copy, list(copy.arguments), True)
    return copy
