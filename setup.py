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
# Of the maths library only what sees every division and `fmin`, since its routines are written once for a module.
COMPILED_FILES = "pipeline maths/floats maths/guards maths/precision maths/routine"
# What runs before or in LLVM's process, where loading the compiled library would only delay it, and plain data.
INTERPRETED = {"llspv/frontend/__init__.py", *(path.as_posix() for path in Path("llspv/frontend").glob("llvm_*.py"))}
INTERPRETED.add("llspv/spirv/tables.py")
OPT_LEVEL = os.environ.get("LLSPV_OPT_LEVEL", "2")
# By default a function may be replaced at load time, so the compiler can neither inline it nor call it directly.
SPEED_FLAGS = ["-fvisibility=hidden", "-fno-plt", "-flto=auto"]
# Optimising takes most of an install's time, so it is spent on the loops that see each instruction of a kernel.
# These are the starts of modules' names. The rest gets only the optimisations that take little time.
OPTIMISED = """
    frontend.bodies frontend.heads frontend.lines frontend.metadata frontend.outline frontend.reader frontend.shape
    frontend.syntax ir.builder ir.calls ir.cfg ir.constants ir.data ir.dead_code ir.dominators ir.ops ir.types ir.values
    transform.promote transform.split builtins.call builtins.catalog builtins.handles legalize.constructs
    legalize.intrinsics legalize.operations legalize.phis legalize.storage structurize lower spirv
"""


def can_compile(*flags):
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()
    probe = [*compiler, *flags, "-I", sysconfig.get_path("include"), "-shared", "-x", "c", "-", "-o"]
    try:
        with TemporaryDirectory() as folder:
            done = subprocess.run([*probe, f"{folder}/probe.so"], input=b"#include <Python.h>\n", capture_output=True)
        return done.returncode == 0
    except OSError:
        return False


def joined(sources, count, name):
    """That many C files which include these. Each source reads the same large header, which is then read less often."""
    units = [Path("build", f"{name}{index}.c") for index in range(min(count, len(sources)))]
    for index, unit in enumerate(units):
        unit.write_text("".join(f'#include "{Path(source).name}"\n' for source in sources[index::count]))
    return [str(unit) for unit in units]


class ParallelBuild(build_ext):
    """setuptools compiles one extension's files one after another, and nearly all of ours are in one."""

    def build_extensions(self):
        from concurrent.futures import ThreadPoolExecutor

        compile_files, cores = self.compiler.compile, os.cpu_count() or 1
        prefixes = tuple(f"__native_llspv___{name.replace('.', '___')}" for name in OPTIMISED.split())

        def compile_each(sources, extra_postargs, **settings):
            modules = [source for source in sources if Path(source).name.startswith("__native_llspv___")]
            hot = [source for source in modules if Path(source).name.startswith(prefixes)]
            quick = [*extra_postargs, "-Og" if modules and OPT_LEVEL != "0" else "-O0", "-fno-lto"]
            jobs = [(unit, extra_postargs) for unit in joined(hot, cores, "optimised")]
            jobs += [
                (unit, quick) for unit in joined([each for each in modules if each not in hot], 4 * cores, "plain")
            ]
            jobs += [(source, extra_postargs if modules else quick) for source in sources if source not in modules]
            with ThreadPoolExecutor(cores) as pool:
                done = pool.map(lambda job: compile_files([job[0]], extra_postargs=job[1], **settings), jobs)
                return [objects[0] for objects in done]

        self.compiler.compile, self.parallel = compile_each, cores
        super().build_extensions()


def extensions():
    # An editable install must follow edits, which compiled modules would hide.
    wanted = os.environ.get("LLSPV_PURE") != "1" and {"bdist_wheel", "build_ext"} & set(sys.argv)
    if not wanted or not can_compile():
        return []
    from mypyc.build import mypycify

    files = {path.as_posix() for name in COMPILED_PACKAGES.split() for path in Path("llspv", name).rglob("*.py")}
    files |= {f"llspv/{name}.py" for name in COMPILED_FILES.split()}
    sources = sorted(files - INTERPRETED)
    flags = ["--ignore-missing-imports", "--follow-imports=silent", "--allow-any-generics"]
    found = mypycify([*flags, *sources], opt_level=OPT_LEVEL, debug_level="0", multi_file=True, group_name="llspv")
    speed_flags = [flag for flag in SPEED_FLAGS if OPT_LEVEL != "0" and can_compile(flag)]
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
