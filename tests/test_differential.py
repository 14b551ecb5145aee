"""A quick slice of the differential tests, and the failures that longer runs found."""

import re

import pytest
from differential import c_programs, csmith_programs, ir_programs
from differential.compare import GPU_TRIPLES, compare, compiled_for
from differential.program import Program, Removable
from flow.graphs import loop_exits, two_way_chain
from support import DEVICES, FIXTURES
from support.drivers import default_opencl

FOUND = sorted((FIXTURES / "differential").iterdir())


def assert_agreement(programs):
    # PoCL crashes on initialisers that hold addresses, which most of Csmith's programs have.
    has_opencl = programs[0].language != "csmith" or default_opencl() != "pocl"
    devices = [name for name in (*DEVICES, "opengl") if has_opencl or name != "opencl"]
    assert [(failure.program.seed, *failure[1:]) for failure in compare(programs, devices)] == []


def test_generated_ir():
    assert_agreement([ir_programs.generate(seed) for seed in range(16, 24)])


def test_values_that_the_structuriser_keeps_in_memory(monkeypatch):
    monkeypatch.setattr("llspv.structurize.repair.OPERAND_ALLOWANCE", -(10**6))
    assert_agreement([ir_programs.generate(12, loop_exits(4)), ir_programs.generate(13, two_way_chain(4))])


@pytest.mark.parametrize("module", [1, 3, 6, 8])
def test_generated_opencl_c(module):
    first = module * c_programs.PROGRAMS_PER_MODULE
    assert_agreement([c_programs.generate(seed) for seed in range(first, first + 3)])


@pytest.mark.parametrize("seed", [0, 9, 20, 23])
def test_csmith(seed):
    assert_agreement([csmith_programs.generate(seed)])


@pytest.mark.parametrize("gpu", GPU_TRIPLES)
def test_c_compiled_for_a_gpu(gpu):
    # clang 22 at -O2, clang 19 at -O0, and one of Csmith's.
    for programs in ([*map(c_programs.generate, (24, 25))], [c_programs.generate(48)], [csmith_programs.generate(23)]):
        assert_agreement([compiled_for(program, gpu) for program in programs])


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.name)
def test_former_failures(path):
    text = path.read_text().replace(ir_programs.HEADER, "")
    seed = int(re.search(r"(?:void @?|ENTRY\()k(\d+)", text)[1])
    clang = re.search(r"^// clang (\d+) -(.+)", text, re.M)
    language = "csmith" if "csmith.h" in text else "c" if clang else "ir"
    assert_agreement([Program(seed, language, [text], (int(clang[1]), *clang[2].split()) if clang else ())])


def test_shrinking_keeps_only_what_the_failure_needs():
    parts = [Removable([f"line {number}", Removable([f"inner {number}"], "stand-in")]) for number in range(9)]
    shrunk = Program(0, "c", parts).shrink(lambda program: "line 2" in program.text and "inner 7" in program.text)
    assert shrunk.text.split("\n") == ["line 2", "stand-in", "line 7", "inner 7", ""]
