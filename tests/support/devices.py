"""One way to translate, validate and run a kernel, whatever the device."""

import os
import pickle
import struct
import uuid

import pytest
from hosts.jobs import Job

import llspv
from llspv.vulkan import Texels

from .drivers import APIS, default_opencl, driver
from .tools import validate

DEVICES = ("opencl", "vulkan", "vulkan-addresses")
OPENCL_C = 3
TARGETS = {"opencl": "opencl", "vulkan": "vulkan1.3", "opengl": "opengl4.6"}


class Run(dict):
    """Each buffer's and image's contents after a launch, by the argument's ordinal; `printed` is printf's text."""

    printed = ""


def _sizes(sizes):
    return (sizes,) if isinstance(sizes, int) else sizes and tuple(sizes)


class Program:
    """A built module. Consecutive launches share its program-scope variables."""

    def __init__(self, driver_name, code, layout=None, build_options=""):
        self.driver_name, self.code, self.layout, self.build_options = driver_name, code, layout, build_options
        self.token = uuid.uuid4().hex

    def run(self, kernel, args, global_size=1, local_size=None, offset=None, constants=None):
        if self.driver_name == "pocl" and any(isinstance(argument, Texels) for argument in args):
            pytest.xfail("conda-forge's PoCL has no images")
        sizes = map(_sizes, (global_size, local_size, offset))
        job = Job(self.token, self.code, self.layout, self.build_options, kernel, tuple(args), *sizes, constants)
        outcome, printed = driver(self.driver_name).run(job)
        run = Run(outcome.arrays)
        run.printed = printed if APIS[self.driver_name] == "opencl" else outcome.printed
        if self.driver_name == "lavapipe" and (folder := os.environ.get("LLSPV_RECORD")):
            with open(f"{folder}/{os.getpid()}.pickle", "ab") as record:
                pickle.dump((os.environ.get("PYTEST_CURRENT_TEST"), job, outcome), record)
        return run


class Device:
    """`name` is one of DEVICES, opengl, or intel or pocl for that OpenCL driver."""

    def __init__(self, name):
        self.name = name
        self.is_vulkan = name.startswith("vulkan")
        drivers = {"opencl": default_opencl(), "opengl": "llvmpipe"}
        self.driver_name = "lavapipe" if self.is_vulkan else drivers.get(name, name)
        self.options = {"target_env": TARGETS[APIS[self.driver_name]]}
        if name == "vulkan-addresses":
            self.options["pointers"] = "addresses"

    def translate(self, ir, **options):
        """A validated `llspv.Result`."""
        result = llspv.translate(ir, **{"verify": True} | self.options | options)
        validate(result)
        return result

    def load(self, binary, layout=None):
        """A module made some other way."""
        # Intel's runtime picks its built-in library by this option, not by the module's OpSource.
        is_c11 = any(struct.pack("<2I", OPENCL_C, version) in binary for version in (200_000, 300_000))
        return Program(self.driver_name, binary, layout, "-cl-std=CL3.0" if is_c11 else "")

    def build(self, ir, **options):
        result = self.translate(ir, **options)
        return self.load(result.binary, result.layout)

    def run(self, ir, kernel, args, global_size=1, local_size=None, offset=None, **options):
        return self.build(ir, **options).run(kernel, args, global_size, local_size, offset)


def oracle(source, std="CL1.2", options="", driver_name=None):
    """OpenCL C as the driver's own compiler builds it."""
    return Program(driver_name or default_opencl(), source, build_options=f"-cl-std={std} {options}")
