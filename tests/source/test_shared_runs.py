"""A file that is compiled along with others gives what it gives alone."""

import os
from pathlib import Path

import pytest
from support import tool

import llspv
from llspv.options import Options
from llspv.source.clang import find_clang
from llspv.source.recipes import make_recipe
from llspv.source.shared_runs import SharedRuns

KERNEL = """
struct pair { int a; struct { TYPE b; } inner; };
inline int twice(int x) { return 2 * x; }
kernel void k(global struct pair *p, read_only image2d_t image) {
    p->inner.b = twice(p->a) + get_image_width(image) + __COUNTER__;
}
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def shared(names, *flags, program="clang-19"):
    """The files that came from a shared run, each checked against a run of its own."""
    clang = find_clang(str(tool(program)))
    recipe = make_recipe("cl", flags, Options().target("opencl"))
    runs = SharedRuns(clang, [(name, recipe) for name in names])
    taken = {name: compiled for name in names if (compiled := runs.take(name, recipe))}
    for name, compiled in taken.items():
        alone = clang.compile(recipe, name, Path(name).read_bytes(), is_file=True, shows_messages=False)
        assert (compiled.headers, compiled.warnings) == (alone.headers, alone.warnings)
        assert llspv.translate(compiled.ir).binary == llspv.translate(alone.ir).binary
    return list(taken)


@pytest.mark.parametrize(("program", "flags"), [("clang-19", []), ("clang-22", [("-O", "2")])])
def test_modules_and_headers_are_those_of_single_runs(program, flags):
    write({"once.h": "#pragma once\n#define TYPE float\n", "my dir/once.h": "#define TYPE long\n", "all.h": ""})
    write({"macros.h": "#define UNUSED\n", "other/once.h": "#define TYPE char\n"})
    names = ["a.cl", "my dir/b.cl", "-c.cl", "@d.cl", "é.cl", "./f.cl", os.path.abspath("other/g.cl")]
    write(dict.fromkeys(names, '#include "once.h"\n' + KERNEL))
    assert shared(names, *flags, ("-include", "all.h"), ("-imacros", "macros.h"), program=program) == names


@pytest.mark.parametrize(
    "odd",
    [
        "#warning careful",
        "__attribute__((noinline)) inline void f() {}",
        '#if __has_include("other.h")\n#endif',
    ],
)
def test_an_odd_file_is_left_to_its_own_run(odd):
    write({"odd.h": odd, "other.h": "", "b.cl": '#include "odd.h"\n', "a.cl": KERNEL, "c.cl": KERNEL, "d.cl": KERNEL})
    taken = shared(["a.cl", "b.cl", "c.cl", "d.cl"], ("-D", "TYPE=int"))
    assert taken[:2] == ["a.cl", "c.cl"]


def test_a_silenced_warning_does_not_reach_later_files():
    quiet = '#pragma clang diagnostic ignored "-Wconstant-conversion"\n'
    write({"a.cl": "kernel void k() {}", "b.cl": quiet, "c.cl": "kernel void k(global char *p) { *p = 1000; }"})
    assert shared(["a.cl", "b.cl", "c.cl"]) == ["a.cl"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_linked_header_includes_its_own_neighbours(link):
    write({"x/common.h": '#include "type.h"\n', "x/type.h": "#define TYPE int\n", "y/type.h": "#define TYPE float\n"})
    link(os.path.abspath("x/common.h"), "y/common.h")
    write({"x.cl": '#include "x/common.h"\n' + KERNEL, "y.cl": '#include "y/common.h"\n' + KERNEL})
    assert shared(["x.cl", "y.cl"]) == ["x.cl"]


def test_an_error_or_debug_information_rules_sharing_out():
    write({"a.cl": "kernel void k() {}", "b.cl": "kernel void k() { nothing(); }", "c.cl": "kernel void k() {}"})
    assert shared(["a.cl", "b.cl", "c.cl"]) == []
    assert shared(["a.cl", "c.cl"], ("-g", "")) == []
    assert shared(["a.cl", "c.cl"]) == ["a.cl", "c.cl"]
