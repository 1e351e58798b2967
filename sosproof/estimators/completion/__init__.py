"""Matrix completion under semirandom observation: the SDP, its certificate and its refit."""

from sosproof.estimators.completion.diagnostics import Diagnostics, Names, UndeterminedWarning
from sosproof.estimators.completion.program import complete
from sosproof.estimators.completion.regression import PrincipalRegression, principal_regression
from sosproof.estimators.completion.results import Completion, Refit

__all__ = [
    "Completion",
    "Diagnostics",
    "Names",
    "PrincipalRegression",
    "Refit",
    "UndeterminedWarning",
    "complete",
    "principal_regression",
]
