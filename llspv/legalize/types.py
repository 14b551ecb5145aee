"""Runs the passes after which every value, and all memory, has a type that the target has."""

from __future__ import annotations

from ..ir.types import EMPTY_ARRAY, FUNCTION, GENERIC, HAS_BOOL, LONG_VECTOR, ODD_INTEGER, ODD_VECTOR
from ..ir.values import Module
from ..target import Target
from .constructs import gather_lanes
from .freeze import remove_freezes
from .kernel_arguments import legalize_kernel_arguments
from .operations import legalize_operations
from .storage import Storage


def legalize_types(module: Module, target: Target) -> None:
    illegal = ODD_INTEGER | ODD_VECTOR | EMPTY_ARRAY | (LONG_VECTOR if target.shader else 0)
    spaces = {variable.type.space for variable in module.variables.values()}
    if GENERIC in spaces:
        from .variables import move_generic_variables

        move_generic_variables(module)
    legalize_kernel_arguments(module, illegal | HAS_BOOL)
    if _traits(module) & illegal:
        from .integers import IntegerSplitter
        from .vectors import VectorSplitter

        # Vectors first: they leave scalars of odd widths behind.
        VectorSplitter(target).run(module)
        IntegerSplitter().run(module)
    storage = Storage(module.layout)
    for variable in module.variables.values():
        storage.legalize_variable(variable)
    for function in module.functions.values():
        # The shader passes flatten memory, and read only sizes from its types.
        if not target.shader:
            storage.legalize_function(function)
        legalize_operations(function, target)
        if "freeze" in function.ops:
            remove_freezes(function)
        if "insertelement" in function.ops:
            gather_lanes(function)
    if FUNCTION in spaces and not target.shader:
        from .variables import copy_private_constants

        copy_private_constants(module)


def _traits(module: Module) -> int:
    traits = 0
    for function in module.functions.values():
        traits |= function.traits
    return traits
