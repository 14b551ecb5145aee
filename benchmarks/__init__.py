"""Run `python -m benchmarks`."""
