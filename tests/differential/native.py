"""Runs generated IR on this machine through llvmlite's JIT, in a child process, since LLVM may abort."""

import contextlib
import ctypes
import functools
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import llvmlite.binding as llvm

from .program import ITEMS, buffers

_GLOBAL_ID = """@item = global i64 0
define i64 @_Z13get_global_idj(i32 %dimension) {
  %id = load i64, ptr @item
  ret i64 %id
}"""


def _prepare():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # For 128-bit division and conversions.
    llvm.load_library_permanently("libgcc_s.so.1")


def _run(ir, seeds):
    ir = re.sub(
        r"^target .*|spir_(kernel|func) ", "", re.sub(r"(?m)^declare .*get_global_id.*", _GLOBAL_ID, ir), flags=re.M
    )
    module = llvm.parse_assembly(ir)
    module.verify()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    results = []
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        item = ctypes.c_int64.from_address(engine.get_global_value_address("item"))
        for seed in seeds:
            kernel = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(engine.get_function_address(f"k{seed}"))
            results.append(buffers(seed))
            for item.value in range(ITEMS):
                kernel(*[array.ctypes.data for array in results[-1]])
    return results


def _optimise(ir, passes):
    machine = llvm.Target.from_default_triple().create_target_machine()
    module, manager = llvm.parse_assembly(ir), llvm.create_new_module_pass_manager()
    for name in passes:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    # The header is left to whoever puts programs together.
    return re.sub(r"(?m)^(;|source_filename|target|declare|attributes).*\n| +; preds.*|^\n", "", str(module))


@functools.cache
def _child():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare)


def _in_child(function, *arguments):
    try:
        return _child().submit(function, *arguments).result()
    except BrokenProcessPool:
        _child.cache_clear()
        raise


def run_natively(ir, seeds):
    """For each seed, the buffers after its kernel."""
    return _in_child(_run, ir, seeds)


def tidied(ir):
    """Versions of `ir` without what is dead, the shortest first."""
    for folding in (["sccp", "simplify_cfg"], []):
        with contextlib.suppress(BrokenProcessPool):
            yield _in_child(_optimise, ir, [*folding, "aggressive_dce", "global_dead_code_eliminate"])
