"""Timings and accuracy beside peers. Run them with `python -m benchmarks`."""
