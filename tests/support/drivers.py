"""Keeps each driver warm in a child process, so that its crash fails one test and no more."""

import atexit
import functools
import os
import pickle
import select
import subprocess
import sys
import tempfile

import pytest

from .tools import ROOT, TOOLS, environment

PATIENCE = 120


class DriverError(AssertionError):
    """The driver or the validation layer rejected a job, or the driver died."""


def _opencl_variables(name):
    pytest.importorskip("pyopencl")
    folder = environment(name)
    return {
        "OCL_ICD_VENDORS": f"{folder}/etc/OpenCL/vendors",
        "LD_LIBRARY_PATH": f"{folder}/lib:{folder}/lib/intel-ocl-cpu",
        "PYOPENCL_NO_CACHE": "1",
    }


def _vulkan_variables(name):
    folder, layer = environment(name), environment("validation")
    return {
        "VK_DRIVER_FILES": str(next(folder.glob("share/vulkan/icd.d/lvp*.json"))),
        "VK_LAYER_PATH": f"{layer}/share/vulkan/explicit_layer.d",
        "LD_LIBRARY_PATH": f"{folder}/lib:{layer}/lib",
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
        "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
        "VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT": "false",
        "VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING": "false",
    }


def _opengl_variables(name):
    folder = environment(name)
    return {"LD_LIBRARY_PATH": f"{folder}/lib", "__EGL_VENDOR_LIBRARY_DIRS": f"{folder}/share/glvnd/egl_vendor.d"}


APIS = {"intel": "opencl", "pocl": "opencl", "lavapipe": "vulkan", "llvmpipe": "opengl"}
VARIABLES = {"opencl": _opencl_variables, "vulkan": _vulkan_variables, "opengl": _opengl_variables}


def driver_variables(name):
    """The environment of a process that sees only this driver, one of APIS."""
    return {**os.environ, **VARIABLES[APIS[name]](name), "OPENBLAS_NUM_THREADS": "1"}


def default_opencl():
    """Intel's runtime has more of OpenCL, but exists only for x86-64."""
    return os.environ.get("LLSPV_OPENCL", "intel" if (TOOLS / "intel").is_dir() else "pocl")


class Driver:
    def __init__(self, name, host=None):
        """The child serves with `hosts.on_HOST`."""
        self.name = name
        self.host = host or APIS[name]
        self.variables = driver_variables(name)
        self.child = self.errors = None
        atexit.register(self.stop)

    def start(self):
        command = [sys.executable, "-m", "hosts", self.host]
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        self.child = subprocess.Popen(command, cwd=ROOT / "tests", env=self.variables, **pipes)

    def stop(self):
        """End the child, giving the last of what it wrote to standard error."""
        if self.child is None:
            return ""
        child, self.child = self.child, None
        child.kill()
        child.communicate()
        with self.errors:
            self.errors.seek(0)
            return f"status {child.returncode}\n{self.errors.read().decode(errors='replace')[-2000:]}"

    def run(self, job):
        """The outcome, and what the driver printed."""
        if self.child is None:
            self.start()
        try:
            pickle.dump(job, self.child.stdin)
            self.child.stdin.flush()
            if not select.select([self.child.stdout], [], [], PATIENCE)[0]:
                raise DriverError(f"{self.name} gave no answer in {PATIENCE} s: {self.stop()}")
            outcome, printed = pickle.load(self.child.stdout)
        except (EOFError, BrokenPipeError):
            raise DriverError(f"{self.name} died: {self.stop()}") from None
        if isinstance(outcome, str):
            raise DriverError(f"{self.name}: {printed}{outcome}")
        if self.name == "lavapipe" and "Validation Error" in printed:
            raise DriverError(printed)
        return outcome, printed


driver = functools.cache(Driver)
