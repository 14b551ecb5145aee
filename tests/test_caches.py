"""What a process remembers between translations has one owner, and can be dropped at any time."""

import gc
import weakref

from support import FIXTURES

import llspv
from llspv.caches import CACHES
from llspv.ir import types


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
