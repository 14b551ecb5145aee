"""A large module is translated in parts, which several processes may share. Small parts stand in for large ones."""

import multiprocessing
import os
import re
import time

import numpy as np
import pytest
from support import Device, compile_cl, disassemble, run_tool, validate

import llspv
from llspv import in_parts, pipeline
from llspv.forks import in_forks

KERNEL = """
constant int tableN[4] = {N, 3, 5, 7};
__attribute__((noinline)) int helperN(global Pair *p, int i) { return p[i].a * tableN[i & 3]; }
kernel void kN(global int *out, global Pair *in, long which) {
  size_t i = get_global_id(0);
  local int shared[4];
  shared[i] = helperN(in, i) + vload2(0, (global int *)in).x;
  barrier(CLK_LOCAL_MEM_FENCE);
  switch (which) {
    case 0x100000001: out[i] = shared[3 - i] + N; break;
    case 2: out[i] = (int)sqrt(in[i].b); break;
    case 9: out[i] = printf("kN"); break;
  }
}"""
SOURCE = "typedef struct { int a; float b; } Pair;"
SOURCE += "".join(re.sub(r"(?<![A-Z])N\b", str(n), KERNEL) for n in range(6))


@pytest.fixture
def joined(monkeypatch):
    """How many parts each translation has joined."""
    counts = []

    class Counting(in_parts.Joiner):
        count = 0

        def add(self, binary):
            super().add(binary)
            self.count += 1

        def to_bytes(self):
            counts.append(self.count)
            return super().to_bytes()

    monkeypatch.setattr(pipeline, "PART_SIZE", 1)
    monkeypatch.setattr(in_parts, "Joiner", Counting)
    return counts


def whole(ir, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "PART_SIZE", 1 << 30)
        return llspv.translate(ir, **options)


def without_ids(binary):
    return sorted(re.sub(r"%\w+", "%", line).strip() for line in disassemble(binary).splitlines() if line[0] != ";")


@pytest.mark.parametrize(("clang", "opt"), [(14, "O2"), (19, "O0"), (22, "O2")])
def test_the_parts_add_up_to_the_whole(joined, clang, opt):
    ir = compile_cl(SOURCE, clang, opt)
    result, expected = llspv.translate(ir), whole(ir)
    assert joined == [6]
    validate(result.binary, "opencl")
    assert without_ids(result.binary) == without_ids(expected.binary)
    assert result.layout == expected.layout
    assert llspv.translate(ir, processes=3).binary == result.binary


def test_each_kernel_computes_its_own_values(joined):
    program = Device("opencl").build(compile_cl(SOURCE))
    assert joined == [6]
    pairs = np.array([(2, 16), (3, 25), (4, 36), (5, 49)], "i4,f4")
    for n in range(6):
        run = program.run(f"k{n}", [np.zeros(4, "i4"), pairs, np.int64(0x100000001)], 4, 4)
        assert list(run[0]) == [a * factor + 2 + n for a, factor in zip(pairs["f0"], [n, 3, 5, 7], strict=True)][::-1]


def test_kernels_that_share_a_definition_stay_together(joined):
    ir = compile_cl(
        SOURCE.replace("= helper4(in", "= helper4(in, 0) + helper1(in").replace("table5[i", "table5[0] * table2[i"),
        level="O0",
    )
    assert without_ids(llspv.translate(ir).binary) == without_ids(whole(ir).binary)
    assert joined == [4]


@pytest.mark.parametrize(("exports", "parts"), [("all", 7), ("none", 6)])
def test_a_function_that_no_kernel_reaches_is_a_part_if_it_is_exported(joined, exports, parts):
    ir = compile_cl(SOURCE + "int spare(int x) { return x + 1; }")
    result = llspv.translate(ir, exports=exports)
    assert without_ids(result.binary) == without_ids(whole(ir, exports=exports).binary)
    assert joined == [parts]


def test_a_name_between_two_strings_connects_its_definition(joined):
    extra = """@target = addrspace(1) global i32 1
    @holder = addrspace(1) global { [2 x i8], ptr addrspace(1), [1 x i8] }
      { [2 x i8] c"a@", ptr addrspace(1) @target, [1 x i8] c"b" }"""
    ir = compile_cl(SOURCE) + extra
    assert without_ids(llspv.translate(ir).binary) == without_ids(whole(ir).binary)
    assert joined == [7]


NEEDS_THE_WHOLE = {
    "metadata": "!spirv.ExecutionMode = !{!999}\n!999 = !{ptr @k0, i32 31}",
    "import": "declare spir_func void @_Z5otherv()\ndefine spir_kernel void @x() { call spir_func void @_Z5otherv()\n"
    "ret void }",
    "function pointer": "define internal spir_func void @f() { ret void }\n"
    "define spir_kernel void @x(ptr addrspace(1) %p) { store ptr @f, ptr addrspace(1) %p\nret void }\n"
    "define spir_kernel void @y(ptr addrspace(1) %p) { %f = load ptr, ptr addrspace(1) %p\n"
    "call spir_func void %f()\nret void }",
}


@pytest.mark.parametrize("extra", NEEDS_THE_WHOLE)
def test_what_concerns_the_whole_module_keeps_it_whole(joined, extra):
    ir = compile_cl(SOURCE) + NEEDS_THE_WHOLE[extra]
    result, expected = llspv.translate(ir, processes=2), whole(ir)
    assert (joined, result.binary, result.warnings) == ([], expected.binary, expected.warnings)


def test_an_error_in_a_part_reads_as_it_would_in_the_whole(joined):
    ir = compile_cl(SOURCE) + 'define spir_kernel void @x() { call void asm "nop", ""()\nret void }'
    messages = []
    for translate in (whole, llspv.translate):
        with pytest.raises(llspv.TranslationError, match="in kernel 'x'") as error:
            translate(ir, processes=4)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_the_command_gives_the_same_bytes_on_any_number_of_cores(tmp_path):
    step = "%v{1} = xor i32 %v{0}, {0}\n"
    steps = "".join(step.format(n, n + 1) for n in range(14_000))
    kernel = f"(ptr addrspace(1) %p, i32 %v0) {{\n{steps}store i32 %v14000, ptr addrspace(1) %p\nret void }}\n"
    ir = 'target triple = "spir64"\n' + "".join(f"define spir_kernel void @k{n}{kernel}" for n in range(5))
    (tmp_path / "large.ll").write_text(ir)
    for count in (1, 3):
        run_tool("llspv", tmp_path / "large.ll", "-j", count, "-o", tmp_path / f"{count}.spv")
    assert (tmp_path / "1.spv").read_bytes() == (tmp_path / "3.spv").read_bytes() != whole(ir).binary
    validate((tmp_path / "3.spv").read_bytes(), "opencl")


def test_work_that_a_fork_loses_is_done_again():
    parent = os.getpid()

    def square(job):
        if os.getpid() != parent:
            os._exit(1)
        time.sleep(0.01)
        return job * job

    assert list(in_forks(square, 8, 3)) == [job * job for job in range(8)]


def test_forks_take_a_share():
    assert len(set(in_forks(lambda job: time.sleep(0.05) or os.getpid(), 16, 2))) == 2


def test_a_failure_ends_the_forks():
    with pytest.raises(ZeroDivisionError):
        list(in_forks(lambda job: 1 // (job - 3), 200, 4))
    assert multiprocessing.active_children() == []
