"""Certifiable hypercontractivity of a data set."""

from sosproof.estimators.hyper.bounds import Hypercontractivity, hypercontractivity
from sosproof.estimators.hyper.evidence import moment_bound

__all__ = ["Hypercontractivity", "hypercontractivity", "moment_bound"]
