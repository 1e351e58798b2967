"""Reductions. Each takes a problem, and returns a simpler one with its lift, or else None."""
