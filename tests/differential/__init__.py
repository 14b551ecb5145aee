"""Differential testing: seeded, well-defined programs, run through llspv and through an oracle that shares no code.

    PYTHONPATH=tests python -m differential ir 0 1000    # LLVM IR, against llvmlite's JIT
    PYTHONPATH=tests python -m differential c 0 1000     # OpenCL C, against the driver's own compiler

Each failure is shrunk and written to `--out-dir`. Files in `fixtures/differential/` are such failures, since fixed.
About one program in a thousand meets a fault of the driver or of LLVM's own back end instead. `--device pocl` gives a
second opinion on the first; if every device has the same other value, work out by hand which is right.
"""
