"""The Python interface, and callers that live long."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import FIXTURES, ROOT, validate

import llspv

KERNEL = "define spir_kernel void @k(ptr addrspace(1) %p) {\nstore i32 7, ptr addrspace(1) %p\nret void\n}"


def test_text_bitcode_modules_and_files_agree(tmp_path):
    from llvmlite import binding

    expected = llspv.translate(KERNEL)
    validate(expected)
    parsed = binding.parse_assembly(KERNEL)
    (tmp_path / "k.bc").write_bytes(parsed.as_bitcode())
    assert llspv.translate(parsed).binary == expected.binary
    assert llspv.translate_file(tmp_path / "k.bc").binary == expected.binary
    assert "OpEntryPoint Kernel" in expected.assembly()
    (kernel,) = expected.layout["kernels"]
    assert (expected.layout["format"], expected.layout["target_env"], kernel["name"]) == (1, "opencl", "k")
    assert [(each["ordinal"], each["name"], each["kind"]) for each in kernel["args"]] == [(0, "p", "buffer")]


@pytest.mark.parametrize(
    "options",
    [
        {"target_env": "metal"},
        {"spirv_max_version": "2.0"},
        {"spirv_ext": "SPV_KHR_expect_assume"},
        {"pointers": "addresses"},
        {"target_env": "vulkan1.2", "structurize": False},
    ],
    ids=str,
)
def test_bad_settings(options):
    with pytest.raises(llspv.OptionError):
        llspv.translate(KERNEL, **options)


def test_wrong_arguments(tmp_path):
    with pytest.raises(TypeError, match="not PosixPath"):
        llspv.translate(tmp_path)
    with pytest.raises(TypeError, match="target"):
        llspv.translate(KERNEL, target="opencl")
    with pytest.raises(llspv.TranslationError, match="cannot read the file: Is a directory"):
        llspv.translate_file(tmp_path)


def test_an_abandoned_batch_does_not_leak_into_the_next_call():
    batch = llspv.translate_many([("a", KERNEL.encode()), *[("b", KERNEL.replace("@k", "@other").encode())] * 40])
    first = next(batch)
    assert llspv.translate(KERNEL).binary == first.binary
    batch.close()
    assert llspv.translate(KERNEL).binary == first.binary
    assert gc.isenabled()


def run_python(program, **variables):
    environment = os.environ | variables
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_warming_up_loads_what_a_translation_would():
    program = "import sys, llspv; llspv.warm_up(); print('networkx' in sys.modules, 'llspv.maths' in sys.modules)"
    assert run_python(program) == "True True\n"


def test_a_forked_caller_gets_its_own_llvm():
    program = f"""
import multiprocessing, llspv
def size(_): return len(llspv.translate({KERNEL!r}).binary)
expected = size(0)
with multiprocessing.get_context("fork").Pool(3) as pool:
    print(set(pool.map(size, range(60))) == {{expected, size(0)}})
"""
    assert run_python(program) == "True\n"


def test_bytes_do_not_depend_on_the_hash_seed():
    program = f"""
import hashlib, pathlib, llspv
inputs = [(path.name, path.read_bytes()) for path in sorted(pathlib.Path({str(FIXTURES)!r}).rglob("*.ll"))]
for environment in ("opencl", "vulkan1.3"):
    for outcome in llspv.translate_many(inputs, target_env=environment):
        content = (outcome.binary, outcome.layout) if isinstance(outcome, llspv.Result) else outcome
        print(hashlib.sha256(repr(content).encode()).hexdigest())
"""
    assert run_python(program, PYTHONHASHSEED="1") == run_python(program, PYTHONHASHSEED="2")


def test_a_batch_that_takes_turns_with_llvm_gives_the_same_outcomes():
    inputs = [(f"{n}.ll", b"broken" if n % 7 == 0 else KERNEL.replace("i32 7", f"i32 {n}").encode()) for n in range(40)]
    ahead, in_turns = (
        [getattr(outcome, "binary", str(outcome)) for outcome in llspv.translate_many(inputs, reads_ahead=reads_ahead)]
        for reads_ahead in (True, False)
    )
    assert ahead == in_turns
    assert len(set(ahead)) == 40


def test_the_collector_is_as_it_was_between_translations():
    assert [gc.isenabled() for _ in llspv.translate_many([("k", KERNEL.encode())] * 2)] == [True, True]


def test_ten_thousand_calls_from_threads_keep_memory_flat():
    expected = llspv.translate(KERNEL).binary

    def call(number):
        if number % 5 == 0:
            with pytest.raises(llspv.TranslationError):
                llspv.translate(KERNEL.replace("i32 7", "i32 %none" if number % 2 else "fp128 undef"))
        else:
            assert llspv.translate(KERNEL).binary == expected

    def blocks_after(numbers):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(call, numbers))
        gc.collect()
        return sys.getallocatedblocks()

    warm = blocks_after(range(2000))
    assert blocks_after(range(2000, 10_000)) - warm < 1000
