"""Calls to OpenCL C and `__spirv_*` built-ins become operations, spelled as an OpenCL module spells them."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.cfg import order_blocks
from ..ir.ops import TERMINATORS
from ..ir.types import HAS_HANDLE
from ..ir.values import Function, Instruction, Module, Value
from ..target import Target
from .call import Builtin, Call
from .catalog import find_builtin
from .enqueue import erase_block_addresses
from .handles import copy_merged_samplers, recover_handles, select_handle
from .refusals import refuse_vector_compute
from .spirv_variables import resolve_variables


class _Calls:
    """The module's declared built-ins, each looked up once."""

    def __init__(self, module: Module, target: Target) -> None:
        self.target = target
        self.builtins: dict[Function | None, Builtin] = {}
        # These wait for a call, which has a place in the source.
        self.refusals: dict[Function | None, Unsupported] = {}
        # The functions that have a call left.
        self.callers: set[Function] = set()
        for function in module.functions.values():
            if not function.blocks and not function.name.startswith("llvm."):
                try:
                    builtin = find_builtin(function)
                except Unsupported as error:
                    self.refusals[function] = error
                else:
                    if builtin is not None:
                        self.builtins[function] = builtin

    def resolve(self, builder: Builder, instruction: Instruction) -> Value | None:
        builtin = self.builtins.get(instruction.callee)
        if builtin is None:
            if instruction.callee in self.refusals:
                raise self.refusals[instruction.callee]
            self.callers.add(builder.function)
            return None
        expand = builtin.row.expand
        if expand is None:
            instruction.op, instruction.callee = builtin.op, None
            return None
        emitted, count = builder.block.instructions, len(builder.block.instructions)
        result = expand(Call(builtin, builder, instruction, self.target))
        if len(emitted) == count or result is not emitted[-1] or emitted[-1].type is not instruction.type:
            return result
        _take_over(instruction, emitted.pop())
        return None


def _take_over(call: Instruction, last: Instruction) -> None:
    """The call becomes the last instruction of its expansion, which spares a walk to update its uses."""
    call.op, call.operands, call.callee, call.source = last.op, last.operands, last.callee, last.source
    call.detail, call.numbers, call.flags, call.align = last.detail, last.numbers, last.flags, last.align


def _drop_unused_casts(function: Function) -> None:
    """Built-ins look through casts to the generic address space, and one left behind would demand its capability."""
    used = {operand for block in function.blocks for each in block.instructions for operand in each.operands}
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if each.op != "addrspacecast" or each in used]


def resolve_builtins(module: Module, target: Target) -> None:
    calls = _Calls(module, target)
    recover_handles(module, calls.builtins)
    ends_blocks = any(builtin.op in TERMINATORS for builtin in calls.builtins.values())
    for function in module.definitions():
        refuse_vector_compute(function)
        branches = function.traits & HAS_HANDLE and not target.shader
        rewrite(function, {"call": calls.resolve, "select": select_handle} if branches else {"call": calls.resolve})
        if function not in calls.callers:
            function.ops.discard("call")
        if "addrspacecast" in function.ops:
            _drop_unused_casts(function)
        if ends_blocks:
            order_blocks(function)
        if "OpConstantSampler" in function.ops and not target.shader and target.works_round("sampler-phis"):
            copy_merged_samplers(function)
    module.functions = {name: function for name, function in module.functions.items() if function not in calls.builtins}
    if any("_block_invoke" in name for name in module.functions):
        erase_block_addresses(module)
    if any(name.startswith("__spirv_BuiltIn") for name in module.variables):
        resolve_variables(module, target)
