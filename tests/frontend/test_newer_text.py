"""The text of LLVM 23."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import FIXTURES

from llspv.frontend.newer_text import respell


def test_every_spelling_of_a_float_keeps_its_bits(device):
    arguments = [np.zeros(7, dtype) for dtype in (np.float32, np.float64, np.float16)] + [np.zeros(8, np.float32)]
    run = device.run((FIXTURES / "llvm-23/floats.ll").read_bytes(), "k", arguments, 7)
    floats = np.array([0.1, 1e-40, -np.inf, 0, 0, np.pi, -0.0], np.float32).view(np.uint32)
    floats[3:5] = 0xFFC00000, 0x7FC00007
    assert_array_equal(run[0].view(np.uint32), floats)
    assert_array_equal(run[1], [0.1, 1e-310, np.inf, np.nan, np.pi, 1e300, -2.5])
    assert_array_equal(run[2], np.array([0.1, 1e-7, 3.14, 65504, -1.5, 0.333, 2], np.float16))
    assert_array_equal(run[3][1:], np.float32([0, 0.1, 0.2, 0.7, 0.7, 0.7, 0.7]))


def as_double(bits):
    return b"0x" + struct.pack(">d", struct.unpack(">f", bits.to_bytes(4, "big"))[0]).hex().upper().encode()


@pytest.mark.parametrize(
    ("new", "old"),
    [
        # By way of a double, this one would round to the next float.
        (b"float 7.038531e-26", b"float " + as_double(0x15AE43FD)),
        (b"fmul float %float, f0x00000001", b"fmul float %float, " + as_double(1)),
        (b"float +snan(0x5)", b"float 0x7FF00000A0000000"),
        (b"phi half [ 1.0, %a.1.0 ], [ -inf, %double ]", b"phi half [ 0xH3C00, %a.1.0 ], [ 0xHFC00, %double ]"),
        (b"bfloat 1.000980e-01, double f0x0000000000000001", b"bfloat 0xR3DCD, double 0x0000000000000001"),
        (b"%f = sitofp nnan ninf i32 %i to float", b"%f = sitofp i32 %i to float"),
        (b'target datalayout = "e-ve-i64:64"', b'target datalayout = "e-v96:32-i64:64"'),
        (b'attributes #0 = { new(a: b) noreturn "a"="b }" }', b'attributes #0 = { nounwind noreturn "a"="b }" }'),
    ],
)
def test_respelling(new, old):
    assert respell(new) == old


def test_strings_and_comments_stay():
    text = b'@s = constant [9 x i8] c"float 0.1 @llvm.spv.x dead_on_return(4) +inf" ; double 0.1\n'
    assert respell(text) == text
