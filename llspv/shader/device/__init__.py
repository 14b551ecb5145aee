"""The last passes of a shader target. They fit a finished module to what the device has, and to what it guarantees."""

from __future__ import annotations

from ...ir.values import Module
from ...layout import Layout
from ...target import OPENGL, Target


def fit_types(module: Module, target: Target) -> None:
    """Once pointers are lowered, so that every value and variable has its last type."""


def fit_modes(module: Module, target: Target, layout: Layout) -> None:
    """Once control flow is structured."""
    if target.api == OPENGL:
        from ..opengl import adapt_to_opengl

        adapt_to_opengl(module, layout)
