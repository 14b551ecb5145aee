"""What a function pointer points to, under SPV_INTEL_function_pointers."""

from __future__ import annotations

from typing import Final

from ..ir.calls import forward_calls
from ..ir.values import Argument, Function

# These change how an argument is passed, and an indirect call has no way to state them.
_CONVENTIONS: Final = frozenset({"byval", "sret", "signext", "zeroext"})


def plain_entry(function: Function) -> Function:
    """The function itself if an indirect call passes its arguments rightly, or else one that calls it."""
    if all(_CONVENTIONS.isdisjoint(argument.attributes) for argument in function.arguments):
        return function
    arguments = [Argument(argument.type, argument.name) for argument in function.arguments]
    entry = Function(function.module, f"llspv.indirect.{function.name}", function.result, arguments)
    forward_calls(entry, function)
    return entry
