"""Runs programs on each device and on their oracle, and says how they differ."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from support import Device, compile_cl, oracle

from .csmith_programs import CLANG_FLAGS, run_with_gcc
from .ir_programs import HEADER
from .native import run_natively, tidied
from .program import GROUP, ITEMS, Program, buffers

ORACLE = "oracle"
GPU_TRIPLES = {"nvptx64": "nvptx64-nvidia-cuda", "amdgcn": "amdgcn-amd-amdhsa"}
GPU_FLAGS = ("-nogpulib", "-cl-no-stdinc", "-include", "gpu_builtins.h")


class Failure(NamedTuple):
    """`kind` is "wrong" for other values than the oracle's, or the name of an exception."""

    program: Program
    device: str
    kind: str
    detail: str

    @property
    def symptom(self):
        """What stays the same while the program shrinks."""
        return self.device, self.kind, "" if self.kind == "wrong" else re.sub(r"\d+", "", self.detail)[:30]


def compiled_for(program, gpu):
    """A C program, to be compiled for one of GPU_TRIPLES in place of spir64."""
    return replace(program, compiler=(*program.compiler, f"--target={GPU_TRIPLES[gpu]}"))


def source(programs):
    return (HEADER if programs[0].language == "ir" else "") + "".join(program.text for program in programs)


def _launch(built, program):
    run = built.run(f"k{program.seed}", buffers(program.seed), ITEMS, GROUP)
    return [run[ordinal] for ordinal in range(4)]


def _expected(programs):
    if programs[0].language == "ir":
        return run_natively(source(programs), [program.seed for program in programs])
    if programs[0].language == "csmith":
        return [run_with_gcc(program) for program in programs]
    built = oracle(source(programs), options="-w -cl-opt-disable")
    return [_launch(built, program) for program in programs]


def _ir(programs):
    if programs[0].language == "ir":
        return source(programs)
    clang, level, *flags = programs[0].compiler
    std = "CL2.0" if programs[0].language == "csmith" else "CL1.2"
    flags += GPU_FLAGS if any(flag.startswith("--target=") for flag in flags) else ()
    return compile_cl(source(programs), clang, level, std, (*CLANG_FLAGS, *flags))


def _actual(programs, device):
    built = Device(device).build(_ir(programs))
    return [_launch(built, program) for program in programs]


def _each(programs, device, run):
    """For each program, its buffers or a `Failure`. They share a module unless that fails."""
    try:
        return run(programs)
    except Exception as error:
        if len(programs) == 1:
            return [Failure(programs[0], device, type(error).__name__, str(error))]
    half = len(programs) // 2
    return _each(programs[:half], device, run) + _each(programs[half:], device, run)


def _difference(expected, actual):
    for name, want, got in zip(("out", "in", "data", "more"), expected, actual, strict=True):
        for index in np.flatnonzero(want != got)[:1]:
            item, word = divmod(index, len(want) // ITEMS)
            return f"item {item}, {name} byte {4 * word}: expected {want[index]:#x}, got {got[index]:#x}"
    return ""


def compare(programs, devices):
    """The failures among `programs`, which have one language and compiler."""
    expected = _each(programs, ORACLE, _expected)
    failures = [result for result in expected if isinstance(result, Failure)]
    # A program that its oracle cannot run may never end.
    for device in devices if len(failures) < len(programs) else ():
        actual = _each(programs, device, lambda some, device=device: _actual(some, device))
        for program, want, got in zip(programs, expected, actual, strict=True):
            if isinstance(got, Failure):
                failures.append(got)
            elif not isinstance(want, Failure) and (difference := _difference(want, got)):
                failures.append(Failure(program, device, "wrong", difference))
    return failures


def shrink(failure):
    """The same failure, in a smaller program."""
    devices = [] if failure.device == ORACLE else [failure.device]

    def recurrences(program):
        return [found for found in compare([program], devices) if found.symptom == failure.symptom]

    smaller = failure.program.shrink(recurrences)
    versions = (
        [replace(smaller, parts=[text]) for text in tidied(source([smaller]))] if smaller.language == "ir" else []
    )
    return next((found for program in [*versions, smaller] for found in recurrences(program)), failure)
