"""Proved bounds on the minimum of a polynomial."""

from sosproof.search.minimum.result import Optimum
from sosproof.search.minimum.schedule import minimize, write_relaxation

__all__ = ["Optimum", "minimize", "write_relaxation"]
