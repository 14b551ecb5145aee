"""The last passes of a shader target. They fit a finished module to what the device has, and to what it guarantees."""

from __future__ import annotations

from ...ir.builder import rewrite_module
from ...ir.types import F16
from ...ir.values import Module
from ...layout import Layout
from ...legalize.words.signs import SIGN_RULES
from ...target import OPENGL, Target
from ..features import TYPE_FEATURES, list_uses
from .float_modes import set_float_modes
from .reconvergence import request_reconvergence
from .signed_atomics import sign_atomics


def fit_types(module: Module, target: Target) -> None:
    """Once pointers are lowered, so that every value and variable has its last type."""
    lacking = {type: name for type, name in TYPE_FEATURES.items() if type.bits < 32 and name in target.lacks}
    splits_bitcasts = target.api == OPENGL and target.works_round("opengl-bitcasts")
    if F16 in lacking:
        from .halves import compute_halves_as_floats

        compute_halves_as_floats(module)
    if lacking or splits_bitcasts:
        from ...legalize.words.narrow_types import promote_narrow_types

        promote_narrow_types(module, lacking, splits_bitcasts)
    sign_atomics(module)
    if target.works_round("hlsl-carries"):
        from .carries import CARRY_RULES

        rewrite_module(module, CARRY_RULES)
    if target.api == OPENGL and target.works_round("conversions"):
        from ..opengl.conversions import CONVERSION_RULES

        rewrite_module(module, CONVERSION_RULES)
    # SPIRV-Cross, too, takes the sign of a wide product from its type.
    every_sign = target.api == OPENGL and target.works_round("opengl-signs")
    rewrite_module(module, SIGN_RULES if every_sign else {"OpSMulExtended": SIGN_RULES["OpSMulExtended"]})


def fit_modes(module: Module, target: Target, layout: Layout) -> None:
    """Once control flow is structured."""
    set_float_modes(module, target, layout)
    request_reconvergence(module, target, layout)
    if target.api == OPENGL:
        from ..opengl import adapt_to_opengl

        adapt_to_opengl(module, target)
    list_uses(module, target, layout)
