"""Calls to OpenCL C and `__spirv_*` built-ins become operations, spelled as an OpenCL module spells them."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.values import Function, Instruction, Module, Value
from ..target import Target
from .call import Builtin, Call
from .catalog import find_builtin
from .handles import recover_handles


def resolve_builtins(module: Module, target: Target) -> None:
    builtins: dict[Function | None, Builtin] = {}
    refusals: dict[Function | None, Unsupported] = {}
    for function in module.functions.values():
        if not function.blocks and not function.name.startswith("llvm."):
            try:
                builtin = find_builtin(function)
            except Unsupported as error:
                refusals[function] = error  # raised at the first call, which has a place in the source
            else:
                if builtin is not None:
                    builtins[function] = builtin

    def resolve_call(builder: Builder, instruction: Instruction) -> Value | None:
        builtin = builtins.get(instruction.callee)
        if builtin is None:
            if instruction.callee in refusals:
                raise refusals[instruction.callee]
            return None
        expand = builtin.row.expand
        if expand is not None:
            return expand(Call(builtin, builder, instruction, target))
        instruction.op, instruction.callee = builtin.op, None
        return None

    recover_handles(module, builtins)
    if builtins or refusals:
        for function in module.definitions():
            rewrite(function, {"call": resolve_call})
    if any("_block_invoke" in name for name in module.functions):
        from .enqueue import erase_block_addresses

        erase_block_addresses(module)
    module.functions = {name: function for name, function in module.functions.items() if function not in builtins}
