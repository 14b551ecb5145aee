"""Calls test functions with a device of `llspv.vulkan`. A job is a file, a function's name and device options."""

import functools
import runpy

from llspv.vulkan import Device

_device = functools.cache(Device)
_names = functools.cache(runpy.run_path)


class Host:
    def run(self, job):
        path, name, options = job
        _names(path)[name].body(_device(**options))
