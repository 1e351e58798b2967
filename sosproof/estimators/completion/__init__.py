"""Matrix completion under semirandom observation: the SDP, its certificate and its refit."""

from sosproof.estimators.completion.diagnostics import Diagnostics, UndeterminedWarning
from sosproof.estimators.completion.program import complete
from sosproof.estimators.completion.results import Completion, Refit

__all__ = ["Completion", "Diagnostics", "Refit", "UndeterminedWarning", "complete"]
