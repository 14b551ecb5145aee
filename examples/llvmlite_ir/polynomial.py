"""Builds a kernel for one polynomial with llvmlite.ir, translates it, and runs it through pyopencl.

    pip install llspv pyopencl
    python polynomial.py

The OpenCL device must read SPIR-V. PYOPENCL_CTX chooses among several.
"""

import numpy as np
import pyopencl as cl
from llvmlite import ir

import llspv

FLOAT = ir.FloatType()
INT = ir.IntType(32)
SIZE = ir.IntType(64)
GLOBAL_FLOATS = ir.PointerType(FLOAT, addrspace=1)


def build_kernel(coefficients):
    """`kernel void polynomial(global float *values)`, by Horner's rule with the coefficients as constants."""
    module = ir.Module("polynomial")
    module.triple = "spir64"
    # A built-in is a declaration named after a SPIR-V built-in variable or an OpenCL.std instruction.
    global_id = ir.Function(module, ir.FunctionType(SIZE, [INT]), "__spirv_BuiltInGlobalInvocationId")
    fma = ir.Function(module, ir.FunctionType(FLOAT, [FLOAT] * 3), "__spirv_ocl_fma")

    kernel = ir.Function(module, ir.FunctionType(ir.VoidType(), [GLOBAL_FLOATS]), "polynomial")
    kernel.calling_convention = "spir_kernel"
    builder = ir.IRBuilder(kernel.append_basic_block())
    address = builder.gep(kernel.args[0], [builder.call(global_id, [INT(0)])])
    x = builder.load(address)
    result = FLOAT(coefficients[0])
    for coefficient in coefficients[1:]:
        result = builder.call(fma, [result, x, FLOAT(coefficient)])
    builder.store(result, address)
    builder.ret_void()
    return module


def evaluate(coefficients, values):
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, llspv.translate(build_kernel(coefficients)).binary).build()
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    program.polynomial(queue, values.shape, None, buffer)
    results = np.empty_like(values)
    cl.enqueue_copy(queue, results, buffer)
    return results


if __name__ == "__main__":
    print("2x^2 - 3x + 1 at 0..5:", evaluate([2.0, -3.0, 1.0], np.arange(6, dtype=np.float32)).tolist())
