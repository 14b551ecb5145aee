"""What is known about a kernel's arguments."""

from __future__ import annotations

from typing import Final

from ..ir import types
from ..ir.values import Argument, Function, Module
from ..layout import ArgumentLayout, KernelLayout

_HANDLE_KINDS: Final = {"spirv.Sampler": "sampler", "spirv.Pipe": "pipe", "spirv.Queue": "queue"}
_SPACES: Final = {types.CONSTANT: "constant", types.LOCAL: "local"}
# In the order of SPIR-V's AccessQualifier.
_ACCESS: Final = ("read_only", "write_only", "read_write")
_READ_ONLY: Final = 0
_DECLARED: Final = ("kernel_arg_name", "kernel_arg_type", "kernel_arg_type_qual")


def describe_kernels(module: Module) -> list[KernelLayout]:
    return [_describe(function) for function in module.entry_points() if function.execution_model == "Kernel"]


def _describe(kernel: Function) -> KernelLayout:
    names, type_names, qualifiers = [kernel.metadata.get(key) for key in _DECLARED]
    arguments: list[ArgumentLayout] = []
    for ordinal, argument in enumerate(kernel.arguments):
        name = str(names[ordinal]) if ordinal < len(names) else argument.name[1:].strip('"')
        name = f"arg{ordinal}" if not name or name.isdigit() else name
        entry: ArgumentLayout = {"ordinal": ordinal, "name": name, "kind": _kind(argument)}
        entry["type_name"] = str(type_names[ordinal]) if ordinal < len(type_names) else None
        _describe_declaration(entry, argument, str(qualifiers[ordinal]) if ordinal < len(qualifiers) else "")
        arguments.append(entry)
    return {"name": kernel.name, "required_workgroup_size": list(kernel.required_size()) or None, "args": arguments}


def _describe_declaration(entry: ArgumentLayout, argument: Argument, qualifiers: str) -> None:
    """What `clGetKernelArgInfo` tells of a kernel built from source."""
    type = argument.type
    is_object = type.name in ("spirv.Image", "spirv.Pipe")
    is_reference = type.is_pointer and "byval" not in argument.attributes
    entry["address_space"] = _SPACES.get(type.space, "global") if is_reference else "global" if is_object else "private"
    entry["access_qualifier"] = _ACCESS[type.numbers[-1]] if is_object else "none"
    entry["type_qualifiers"] = qualifiers.split()


def _kind(argument: Argument) -> str:
    type = argument.type
    if type.name == "spirv.Image":
        return "sampled_image" if type.numbers[-1] == _READ_ONLY else "storage_image"
    if type.is_pointer and "byval" not in argument.attributes:
        return "local" if type.space == types.LOCAL else "buffer"
    return _HANDLE_KINDS.get(type.name, "value")


def argument_strings(kernel: Function) -> list[str]:
    """The OpStrings in which some OpenCL runtimes look for the source's argument types."""
    strings: list[str] = []
    for key in ("kernel_arg_type", "kernel_arg_type_qual"):
        if node := kernel.metadata.get(key):
            strings.append(f"{key}.{kernel.name}." + "".join([f"{text}," for text in node]))
    return strings
