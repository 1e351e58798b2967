"""Relaxations, reductions, rounding, counterexamples and pseudo-expectations."""
