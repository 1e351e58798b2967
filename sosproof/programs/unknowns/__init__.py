"""SoS programs: unknown scalars and polynomials, found as exact rationals with a certificate."""

from sosproof.programs.unknowns.polynomial import Polynomial
from sosproof.programs.unknowns.program import SOSProgram
from sosproof.programs.unknowns.solution import Solution

__all__ = ["Polynomial", "SOSProgram", "Solution"]
