"""A guarantee for a regression that assumes nothing about where the data came from."""

from sosproof.estimators.guarantee.certify import certify_fit
from sosproof.estimators.guarantee.result import Guarantee

__all__ = ["Guarantee", "certify_fit"]
