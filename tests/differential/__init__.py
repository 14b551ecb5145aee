"""Differential testing: seeded, well-defined programs, run through llspv and through an oracle that shares no code.

    PYTHONPATH=tests python -m differential ir 0 1000        # LLVM IR, against llvmlite's JIT
    PYTHONPATH=tests python -m differential c 0 1000         # OpenCL C, against the driver's own compiler
    PYTHONPATH=tests python -m differential csmith 0 1000    # Csmith's C, against gcc

With `--gpu nvptx64` or `--gpu amdgcn`, C is compiled for that target, with its own intrinsics for the built-ins.
Csmith's programs take turns with four clangs, -O0 to -O3, and inlining on and off. A seed is left out, and not counted,
if its program is tiny or huge, runs long, or takes a misaligned pointer. The last is missed if gcc happens to align the
pointer's target; such a program stores through a pointer to a member of a packed struct, and is undefined.

Each failure is shrunk and written to `--out-dir`. Files in `fixtures/differential/` are such failures, since fixed.
About one program in a thousand meets a fault of the driver or of LLVM's own back end instead. `--device pocl` gives a
second opinion on the first; if every device has the same other value, work out by hand which is right.
"""
