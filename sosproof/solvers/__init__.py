"""Numerical SDP solvers. Their answers are proposals, never proofs."""
