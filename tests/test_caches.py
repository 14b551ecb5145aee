"""What a process remembers between translations has one owner, and can be dropped at any time."""

import gc
import weakref

import pytest
from support import FIXTURES, compile_cl

import llspv
from llspv.caches import CACHES
from llspv.ir import types
from llspv.ir.values import Instruction


def test_dropping_the_caches_changes_no_result():
    def translate_all():
        paths = sorted(FIXTURES.glob("kernels/*.ll"))
        return [llspv.translate_file(path, target_env=env).binary for path in paths for env in ("opencl", "vulkan1.3")]

    warm = translate_all()
    assert CACHES.size() > 0
    CACHES.drop()
    gc.collect()
    assert CACHES.size() == 0
    assert translate_all() == warm


def test_a_type_lives_only_while_something_refers_to_it():
    held = types.struct((types.array(types.I32, 123_456),))
    unused = weakref.ref(types.struct((types.array(types.F32, 654_321),)))
    CACHES.drop()
    gc.collect()
    assert unused() is None
    assert types.struct((types.array(types.I32, 123_456),)) is held


def test_full_caches_are_dropped_before_the_next_translation():
    for count in range(CACHES.limit + 1):
        types.array(types.I8, count)
    llspv.translate("define spir_kernel void @k() { ret void }")
    assert CACHES.size() < 1000


@pytest.mark.parametrize(("target_env", "debug"), [("opencl", False), ("opencl", True), ("vulkan1.3", False)])
def test_a_translation_leaves_no_instruction_for_the_cycle_collector(target_env, debug):
    source = """kernel void k(read_only image2d_t in, constant float *weights, global float4 *out) {
      int x = get_global_id(0);
      float4 pixel = read_imagef(in, (int2)(x, 0)) * weights[x];
      barrier(CLK_GLOBAL_MEM_FENCE);
      out[x] = pixel;
    }"""
    ir = compile_cl(source, flags=("-g",))
    llspv.translate(ir, target_env=target_env, debug=debug)
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(each, Instruction) for each in gc.get_objects())
        llspv.translate(ir, target_env=target_env, debug=debug)
        assert sum(isinstance(each, Instruction) for each in gc.get_objects()) == before
    finally:
        gc.enable()
