"""A small typed SSA form. `ops.py` lists its operations, and `verify.py` checks its rules."""
