"""Images, samplers, events, pipes and queues as values: their types in old IR, and choices between them.

Old IR spells them as pointers, and LLVM's upgrade drops the pointee that told them apart. Kernel metadata and mangled
names still say what they are; `retyping` carries that to every other value.
"""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.types import Type
from ..ir.values import Function, Instruction, Module, Value
from .call import Builtin
from .demangle import Signature, demangle
from .handle_types import BY_LETTER, SAMPLER, handle_declared, sampled_image


def recover_handles(module: Module, builtins: dict[Function | None, Builtin]) -> None:
    # An argument, or a function for its result.
    seeds: dict[Value, Type] = {}
    for function in module.functions.values():
        builtin = builtins.get(function)
        if function.execution_model:
            _seed_from_metadata(function, seeds)
        elif "ocl_" in function.name:
            _seed_from_name(function, demangle(function.name) if builtin is None else builtin.signature, seeds)
        if builtin is not None:
            _seed_from_row(function, builtin, seeds)
    if seeds:
        from .retyping import retype

        retype(module, seeds)


def _seed_from_metadata(kernel: Function, seeds: dict[Value, Type]) -> None:
    if any(argument.type.kind == "handle" for argument in kernel.arguments):
        return
    for index, argument in enumerate(kernel.arguments):
        base_type = _entry(kernel, "kernel_arg_base_type", index)
        is_opaque = argument.type.is_pointer and "byval" not in argument.attributes and not base_type.endswith("*")
        # SPIR 1.2 passes a sampler as an integer.
        if is_opaque or (argument.type.is_int and base_type == "sampler_t"):
            access = _entry(kernel, "kernel_arg_access_qual", index)
            type = handle_declared(base_type, access, _entry(kernel, "kernel_arg_type_qual", index))
            if type is not None:
                seeds[argument] = type


def _entry(kernel: Function, name: str, index: int) -> str:
    entries = kernel.metadata.get(name)
    return str(entries[index]) if index < len(entries) else ""


def _seed_from_name(function: Function, signature: Signature | None, seeds: dict[Value, Type]) -> None:
    arguments = [argument for argument in function.arguments if "sret" not in argument.attributes]
    if signature is not None and len(signature.parameters) == len(arguments):
        for argument, parameter in zip(arguments, signature.parameters, strict=True):
            if parameter.type.kind == "handle" and parameter.letter != "p" and argument.type.kind != "handle":
                seeds[argument] = parameter.type


def _seed_from_row(function: Function, builtin: Builtin, seeds: dict[Value, Type]) -> None:
    if builtin.row.result and function.result.kind != "handle":
        seeds[function] = BY_LETTER[builtin.row.result]
    if builtin.op == "OpSampledImage" and function.result.kind != "handle" and function.arguments:
        image = function.arguments[0]
        seeds[function] = sampled_image(seeds.get(image, image.type))
    if function.name.startswith("__"):
        for argument, letter in zip(function.arguments, builtin.row.shapes, strict=False):
            if letter in BY_LETTER and argument.type.kind != "handle":
                seeds[argument] = BY_LETTER[letter]


def select_handle(builder: Builder, select: Instruction) -> Value | None:
    """OpSelect cannot choose between handles, but OpPhi can."""
    condition, if_true, if_false = select.operands
    return builder.choose(condition, lambda: if_true, lambda: if_false) if select.type.kind == "handle" else None


def copy_merged_samplers(function: Function) -> None:
    """Drivers make a constant sampler by a call at the place of its use, and crash if that is a phi."""
    for phi in [phi for block in function.blocks for phi in block.phis() if phi.type is SAMPLER]:
        for index, source in enumerate(phi.blocks):
            copy = phi.operands[index] = Instruction("OpCopyObject", SAMPLER, [phi.operands[index]])
            source.instructions.insert(-1, copy)
            function.note(copy)
