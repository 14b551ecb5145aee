"""Rewrites what SPIR-V lacks: intrinsics, atomic instructions, integer widths, booleans and vector lengths."""

from .intrinsics import expand_intrinsics
from .types import legalize_types

__all__ = ["expand_intrinsics", "legalize_types"]
