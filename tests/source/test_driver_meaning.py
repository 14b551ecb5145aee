"""OpenCL C means to `translate_source` what it means to a driver."""

import numpy as np
import pytest
from support import disassemble, tool

import llspv

INLINES = """
#define R(x) x = (x ^ x >> 7) * 31 + 9;
#define R8(x) R(x) R(x) R(x) R(x) R(x) R(x) R(x) R(x)
inline uint large(uint x) { R8(x) R8(x) R8(x) R8(x) return x; }
inline ATTRIBUTE uint plain(uint x) { return x + 1; }
extern inline ATTRIBUTE uint external(uint x) { return x * 2; }
static inline ATTRIBUTE uint own(uint x) { return x * 3; }
extern constant uint seven;
constant uint seven = 7;
kernel void k(global uint *o) {
    o[0] = large(o[0]) + large(o[1]); o[1] = plain(o[1]); o[2] = external(o[2]); o[3] = own(o[3]) + seven;
}"""


def stirred(x):
    for _ in range(32):
        x = ((x ^ x >> 7) * 31 + 9) % 2**32
    return x


@pytest.fixture(autouse=True)
def _needs_clang():
    tool("clang-22")


@pytest.mark.parametrize("options", ["", "-O0", "-O2", "-cl-opt-disable"])
@pytest.mark.parametrize(("clang", "attribute"), [(22, ""), (22, "__attribute__((noinline))"), (14, "")])
def test_every_inline_function_has_a_body(opencl, tmp_path, options, clang, attribute):
    (tmp_path / "attribute.h").write_text(f"#define ATTRIBUTE {attribute}\n")
    flags = f'{options} -Wall -Werror -include "{tmp_path}/attribute.h"'
    result = llspv.translate_source(INLINES, flags, clang=tool(f"clang-{clang}"))
    assembly = disassemble(result.binary)
    assert ('"external" Export' in assembly, '" Import' in assembly) == (True, False)
    found = opencl.load(result.binary, result.layout).run("k", [np.arange(1, 5, dtype=np.uint32)], 1)[0]
    assert found.tolist() == [(stirred(1) + stirred(2)) % 2**32, 3, 6, 19]


@pytest.mark.parametrize(
    ("environment", "options", "version"),
    [("opencl", "", 300), ("opencl1.2", "", 120), ("vulkan1.3", "", 300), ("opencl", "-D__OPENCL_VERSION__=110", 110)],
)
def test_the_macros_of_a_driver(environment, options, version):
    source = f"""
    _Static_assert(__OPENCL_VERSION__ == {version} && __IMAGE_SUPPORT__ && __ENDIAN_LITTLE__ && cl_khr_fp64, "");
    #if defined(cl_amd_media_ops) || __has_include(<stdio.h>)
    #error
    #endif
    kernel void k() {{}}"""
    assert llspv.translate_source(source, f"-Werror {options}", target_env=environment).warnings == ()


def test_the_user_chooses_an_extension():
    source = "#if defined(cl_khr_fp16) || !defined(cl_amd_media_ops)\n#error\n#endif\nkernel void k() {}"
    llspv.translate_source(source, "-cl-ext=-cl_khr_fp16,+cl_amd_media_ops")


@pytest.mark.parametrize(
    ("options", "calls", "forbids_inlining"),
    [
        ("", True, False),
        ("-O0", True, False),
        ("-O2", False, False),
        ("-O0 -g", True, True),
        ("-cl-opt-disable", True, True),
    ],
)
def test_optimisation_is_left_to_the_driver(options, calls, forbids_inlining):
    source = "static int helper(int x) { return x + 1; } kernel void k(global int *p) { *p = helper(*p); }"
    assembly = disassemble(llspv.translate_source(source, options).binary)
    assert ("%helper" in assembly, "DontInline" in assembly) == (calls, forbids_inlining)


def test_every_option_of_a_driver_and_of_build_systems(opencl, tmp_path):
    (tmp_path / "a folder").mkdir()
    (tmp_path / "a folder/value.h").write_text("#define FROM_HEADER 100\n")
    options = f"""-D A -DB=20 -D "C=1 + 2" -I "{tmp_path}/a folder" -cl-single-precision-constant -cl-denorms-are-zero
        -cl-fp32-correctly-rounded-divide-sqrt -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp
        -cl-mad-enable -cl-no-signed-zeros -cl-no-signed-zeroes -cl-unsafe-math-optimizations -cl-finite-math-only
        -cl-fast-relaxed-math -w -Werror -cl-std=CL3.0 -cl-kernel-arg-info -create-library -enable-link-options
        -cl-nv-verbose -c -isystem{tmp_path} -ffp-contract=off -gline-tables-only -m64 -fPIC"""
    source = "\ufeff#include <value.h>\r\nkernel void k(global int *p) { *p = FROM_HEADER + A + B + C + sizeof 1.0; }"
    result = llspv.translate_source(source, options)
    assert "OpLine" in disassemble(result.binary)
    assert opencl.load(result.binary, result.layout).run("k", [np.zeros(1, np.int32)], 1)[0].tolist() == [128]


def test_messages_become_diagnostics(capfd):
    name = 'my "kernel".cl'
    (warning,) = llspv.translate_source("\n#warning careful\nkernel void k() {}", name=name).warnings
    assert (warning.file, warning.line, warning.severity, warning.message[:7]) == (name, 2, "warning", "careful")
    with pytest.raises(llspv.TranslationError) as failure:
        llspv.translate_source("int f() { return 1; }\nint f() { return 2; }", name=name)
    (error,) = failure.value.diagnostics
    assert (error.line, error.column, error.message) == (2, 5, "redefinition of 'f'")
    assert error.notes == (f"{name}:1:5: previous definition is here",)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("options", ["-o x", "other.cl", '-D"open'])
def test_bad_options(options):
    with pytest.raises(llspv.OptionError):
        llspv.translate_source("kernel void k() {}", options)
