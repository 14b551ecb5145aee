"""Constant expressions that LLVM 22 no longer parses, in the text of older releases."""

import numpy as np

IR = """
target triple = "spir64"
@g = addrspace(1) global i8 0
define spir_kernel void @k(<2 x i8> addrspace(1)* %out) {
  %v = load <2 x i8>, <2 x i8> addrspace(1)* %out
  %r = add <2 x i8> %v, <i8 zext (i1 icmp ne (i8 addrspace(1)* @g, i8 addrspace(1)* null) to i8), i8 shl (i8 3, i8 1)>
  store <2 x i8> %r, <2 x i8> addrspace(1)* %out
  ret void
}"""


def test_an_expression_in_a_lane_of_a_vector(device):
    assert list(device.run(IR, "k", [np.uint8([10, 20])])[0]) == [11, 26]
