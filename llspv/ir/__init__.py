"""A small typed SSA form. `docs/architecture.md` lists its operations."""
