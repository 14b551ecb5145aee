"""Rewrites what SPIR-V lacks: intrinsics, atomic instructions, integer widths, booleans and vector lengths."""

from .intrinsics import expand_intrinsics
from .phis import split_aggregate_phis
from .types import legalize_types

__all__ = ["expand_intrinsics", "legalize_types", "split_aggregate_phis"]
