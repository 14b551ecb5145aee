"""Runs HLSL-style shaders with the host of examples/render. A job is a function's name and its arguments."""

import importlib
import sys
from pathlib import Path

from .on_vulkan import device_for


class Host:
    def __init__(self):
        sys.path.append(str(Path(__file__).resolve().parents[2] / "examples" / "render"))
        self.offscreen = importlib.import_module("offscreen")

    def run(self, job):
        name, (shaders, *arguments) = job
        layouts = [layout for _, layout in (shaders if name == "draw" else [shaders])]
        return getattr(self.offscreen, name)(device_for(*layouts), shaders, *arguments)
