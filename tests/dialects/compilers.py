"""Source in any of clang's languages as IR, compiled as the command compiles it."""

import functools

from support import run_tool

from llspv.source.recipes import make_recipe
from llspv.target import ENVIRONMENTS

VENDORS = ("cuda", "hip")


@functools.cache
def compile_ir(source, language, *flags):
    recipe = make_recipe(language, [], ENVIRONMENTS["opencl"])
    return run_tool("clang-22", *recipe.arguments, *flags, "-S", "-emit-llvm", "-o-", "-", stdin=source.encode())
