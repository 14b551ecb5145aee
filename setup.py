"""Compiles the translator with mypyc where a C compiler works. Elsewhere, or with LLSPV_PURE=1, it stays Python."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup
from setuptools.command.build_ext import build_ext

# A class that extends a compiled one must be compiled too.
COMPILED_PACKAGES = "builtins debug dialects frontend ir legalize lower optimise shader spirv structurize transform"
# What runs before or in LLVM's process, where loading the compiled library would only delay it, and plain data.
INTERPRETED = {"llspv/frontend/__init__.py", *(path.as_posix() for path in Path("llspv/frontend").glob("llvm_*.py"))}
INTERPRETED.add("llspv/spirv/tables.py")
# By default a function may be replaced at load time, so the compiler can neither inline it nor call it directly.
SPEED_FLAGS = ["-fvisibility=hidden", "-fno-plt", "-flto=auto"]


def can_compile(*flags):
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()
    probe = [*compiler, *flags, "-I", sysconfig.get_path("include"), "-shared", "-x", "c", "-", "-o"]
    try:
        with TemporaryDirectory() as folder:
            done = subprocess.run([*probe, f"{folder}/probe.so"], input=b"#include <Python.h>\n", capture_output=True)
        return done.returncode == 0
    except OSError:
        return False


class ParallelBuild(build_ext):
    """setuptools compiles one extension's files one after another, and nearly all of ours are in one."""

    def build_extensions(self):
        from concurrent.futures import ThreadPoolExecutor

        compile_files = self.compiler.compile

        def compile_each(sources, **settings):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return [found[0] for found in pool.map(lambda source: compile_files([source], **settings), sources)]

        self.compiler.compile = compile_each
        super().build_extensions()


def extensions():
    # An editable install must follow edits, which compiled modules would hide.
    wanted = os.environ.get("LLSPV_PURE") != "1" and {"bdist_wheel", "build_ext"} & set(sys.argv)
    if not wanted or not can_compile():
        return []
    from mypyc.build import mypycify

    files = {path.as_posix() for name in COMPILED_PACKAGES.split() for path in Path("llspv", name).rglob("*.py")}
    sources = sorted(files - INTERPRETED)
    flags = ["--ignore-missing-imports", "--follow-imports=silent", "--allow-any-generics"]
    level = os.environ.get("LLSPV_OPT_LEVEL", "2")
    found = mypycify([*flags, *sources], opt_level=level, debug_level="0", multi_file=True, group_name="llspv")
    speed_flags = [flag for flag in SPEED_FLAGS if level != "0" and can_compile(flag)]
    for extension in found:
        # Another compiler's warnings about generated code must not fail an install.
        extension.extra_compile_args = [flag for flag in extension.extra_compile_args if flag != "-Werror"]
        extension.extra_compile_args += speed_flags
        extension.extra_link_args = speed_flags
    return found


def commands():
    """An entry point's wrapper imports `re`, which takes a third of a call to the server.

    Windows has no server, and needs the wrapper's .exe.
    """
    if sys.platform == "win32":
        return {"entry_points": {"console_scripts": ["llspv = llspv.cli:main"]}}
    return {"scripts": ["bin/llspv", "bin/llspv-main"], "entry_points": {"console_scripts": []}}


setup(ext_modules=extensions(), cmdclass={"build_ext": ParallelBuild}, **commands())
