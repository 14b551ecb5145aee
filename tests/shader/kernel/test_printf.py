"""printf on Vulkan: the records that kernels write, and the text that the decoder makes of them."""

import ctypes
import itertools
import struct

import numpy as np
import pytest
from support import Device, compile_cl

from llspv.printf import decode

VULKAN = Device("vulkan")


def layout_of(format, *args):
    return {"printf": {"set": 1, "binding": 0, "calls": [{"format": format, "args": list(args)}]}}


def decoded(format, kind, data):
    buffer = struct.pack("<II", 1 + len(data) // 4, 1) + data
    return decode(layout_of(format, {"kind": kind, "size": len(data), "lanes": 1}), buffer)


def from_libc(format, value):
    text = ctypes.create_string_buffer(1000)
    ctypes.CDLL(None).snprintf(text, 1000, format.encode(), value)
    return text.value.decode()


def formats(conversions):
    flags = ["", "-", "+", " ", "#", "0", "+0", "#0", "-0"]
    return ["%" + "".join(parts) for parts in itertools.product(flags, ["", "14"], ["", ".", ".3", ".15"], conversions)]


def test_integers_print_as_in_c():
    conversions = [length + letter for length in ("hh", "h", "", "l") for letter in "diouxX"]
    for format, number in itertools.product(formats(conversions), [0, 8, -1, 0x1234_5678_9ABC, -(2**63)]):
        assert decoded(format, "int", struct.pack("<q", number)) == from_libc(format, ctypes.c_long(number)), format


def test_floats_print_as_in_c():
    numbers = [0.0, -0.0, 1.5, 2.5, 1.99999, -0.1, 1e-5, 123456789.0, 1e300, 5e-324, np.inf, -np.inf, np.nan]
    for format, number in itertools.product(formats("fFeEgGaA"), numbers):
        assert decoded(format, "float", struct.pack("<d", number)) == from_libc(format, ctypes.c_double(number)), format


@pytest.mark.parametrize(("words", "message"), [([2, 7, 0], "names call 7"), ([1, 1], "ends inside a record")])
def test_a_foreign_buffer_is_refused(words, message):
    with pytest.raises(ValueError, match=message):
        decode(layout_of("%d", {"kind": "int", "size": 4, "lanes": 1}), np.uint32(words).tobytes())


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (19, "O2"), (22, "O2")])
def test_arguments_of_every_kind(device, clang, level):
    source = r"""
    kernel void k(global int *status, long big, double wide, float4 v, char c) {
        *status = printf("100%% plain\n");
        printf("%ld %#lx %.12f %5.1f|%c|%hhd\n", big, big, wide, v.y, c, (char)-c);
        printf("%.1v4hlf %v2hhx %v3ld\n", v, (uchar2)(c, 255), (long3)(big, 1, -2));
        printf("[%-6s] [%.2s]\n", "left", "cut");
    }"""
    args = [np.int32([9]), np.int64(-(2**40)), np.float64(1 / 3), np.float32([1, 2.5, -3, 4]).tobytes(), np.int8(65)]
    run = device.run(compile_cl(source, clang, level), "k", args)
    # Intel's runtime gives C's result, the count of characters.
    assert run[0][0] == 0 or not device.is_vulkan
    assert run.printed.splitlines() == [
        "100% plain",
        "-1099511627776 0xffffff0000000000 0.333333333333   2.5|A|-65",
        "1.0,2.5,-3.0,4.0 41,ff -1099511627776,1,-2",
        "[left  ] [cu]",
    ]


def test_strings_chosen_at_run_time(vulkan):
    source = r"""
    constant char *constant names[] = {"", "one", "four", "größer"};
    kernel void k(int n) {
        if (n & 1) printf("odd %d %s %s\n", n, names[n], "!"); else printf("even %d %s %s\n", n, names[n], "?");
        printf("%s %s %d\n", n > 1 ? "yes" : "no", &"abcdefgh"[n], n);
    }"""
    program = vulkan.build(compile_cl(source))
    assert "".join(program.run("k", [np.int32(n)]).printed for n in range(4)).splitlines() == [
        *("even 0  ?", "no abcdefgh 0", "odd 1 one !", "no bcdefgh 1"),
        *("even 2 four ?", "yes cdefgh 2", "odd 3 größer !", "yes defgh 3"),
    ]


def test_printing_a_float_needs_no_feature():
    source = r'kernel void k(float x) { printf("%f %f %u\n", x, 0.1, (uint)get_global_id(0)); }'
    program = VULKAN.build(compile_cl(source))
    assert program.run("k", [np.float32(0.25)]).printed == "0.250000 0.100000 0\n"
    assert not program.layout.get("features")


def test_a_full_buffer_drops_whole_records():
    source = r'kernel void k(global int *status) { status[get_global_id(0)] = printf("%d %d\n", 1, 2); }'
    program = VULKAN.build(compile_cl(source))
    size_id = program.layout["spec_constants"]["printf_buffer_size"]
    for words, records in [(100, 16), (13, 4), (12, 3), (1, 0)]:
        run = program.run("k", [np.zeros(16, np.int32)], 16, 4, constants={size_id: 4 * words})
        assert run.printed == "1 2\n" * records
        assert sorted(run[0]) == [-1] * (16 - records) + [0] * records
