"""A builder for any SPIR-V module, driven by the Khronos grammar. It needs no LLVM; see `docs/builder.md`."""

from .decls import Function
from .errors import BuildError
from .module import Module

__all__ = ["BuildError", "Function", "Module", "disassemble"]


def disassemble(binary: bytes) -> str:
    """Assembly that `spirv-as --preserve-numeric-ids` reads back to the same instructions."""
    from .text import format_module

    return format_module(binary)
