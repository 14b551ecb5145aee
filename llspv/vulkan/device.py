"""The class that a user starts from."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from .. import api
from ..devices import feature_names
from ..layout import Layout
from .arguments import Array, Texels
from .context import Context
from .kernels import Kernel, Program
from .resources import Buffer, Image

__all__ = ["Buffer", "Device", "Image", "Kernel", "Program"]

# A module uses these only if it is told that the device has them.
_USEFUL: Final = {"shaderFloatControls2", "shaderDenormPreserveFloat64", *(f"shaderFmaFloat{n}" for n in (16, 32, 64))}


def _names(setting: str | Sequence[str]) -> set[str]:
    return set(setting.split(",") if isinstance(setting, str) else setting) - {""}


class Device:
    """The best device whose name holds `name`, with every feature that it has and a module may need.

    `only_for` enables no more than those layouts list. With `staging`, the host never maps a buffer's own memory.
    """

    def __init__(self, name: str = "", *, only_for: Sequence[Layout] = (), staging: bool = False) -> None:
        self.context = Context(name, only_for, staging)
        self.name = self.context.abilities.name
        self.target_env = f"vulkan1.{self.context.abilities.minor}"

    def compile(self, source: str, options: str = "", **settings: Any) -> Program:
        """Translate OpenCL C, as `llspv.translate_source` does, for what this device has and lacks; and load it."""
        present = self.context.abilities.present
        lacks, has = _names(settings.pop("lacks", ())), _names(settings.pop("has", ()))
        described: dict[str, Any] = {
            "target_env": self.target_env,
            "lacks": sorted(feature_names() - present - has | lacks),
            "has": sorted(_USEFUL & present - lacks | has),
        }
        result = api.translate_source(source, options, **described | settings)
        for warning in result.warnings:
            warnings.warn(str(warning), stacklevel=2)
        return self.load(result.binary, result.layout)

    def load(self, binary: bytes, layout: Layout) -> Program:
        """A translated module, if the device has all that its layout lists."""
        return Program(self.context, binary, layout)

    def buffer(self, array: Array) -> Buffer:
        """A copy of the array, which stays on the device from call to call."""
        return Buffer(self.context, np.asarray(array))

    def image(self, texels: Texels | Array) -> Image:
        """A copy of the texels, which stays on the device. A plain array is a 2D image, indexed [y][x][channel]."""
        return Image(self.context, texels if isinstance(texels, Texels) else Texels(np.asarray(texels)))
