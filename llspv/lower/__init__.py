"""`ir` to SPIR-V, one to one."""
