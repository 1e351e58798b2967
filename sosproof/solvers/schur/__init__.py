"""A primal-dual interior-point solver whose linear algebra grows with the number of equalities.

A general conic solver factors a matrix with a row for every entry of every PSD block. Eliminating
the blocks first leaves the Schur complement, with one row for each equality.
"""

from sosproof.solvers.schur.method import solve_schur

__all__ = ["solve_schur"]
