"""Runs HLSL-style shaders with the host of examples/render. A job is a function's name and its arguments."""

import importlib
import sys
from pathlib import Path


class Host:
    def __init__(self):
        sys.path.append(str(Path(__file__).resolve().parents[2] / "examples" / "render"))
        self.offscreen = importlib.import_module("offscreen")

    def run(self, job):
        name, arguments = job
        return getattr(self.offscreen, name)(*arguments)
