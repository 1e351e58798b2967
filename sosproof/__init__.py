"""Search for sum-of-squares certificates, verify them exactly, and run their algorithms on data.

Names load on first use, so that checking a certificate never imports a solver.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "Certificate": "kernel.certificate",
    "Ideal": "algebra.ideal",
    "InputError": "kernel.errors",
    "InvalidCertificate": "kernel.errors",
    "LowRankImputer": "estimators.imputer",
    "PseudoExpectation": "search.pseudo",
    "RobustRegressor": "estimators.regression",
    "RowProgram": "programs.rows",
    "SOSProgram": "programs.unknowns",
    "Script": "logic",
    "SemirandomPCR": "estimators.pcr",
    "Verified": "kernel.verified",
    "complete": "estimators.completion",
    "hypercontractivity": "estimators.hyper",
    "minimize": "search.minimum",
    "prove": "search.prover",
    "prove_many": "search.batch",
    "trimmed_optimum": "estimators.trimmed",
    "verify": "algebra.verify",
    "write_relaxation": "search.minimum",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from sosproof.algebra.ideal import Ideal as Ideal
    from sosproof.algebra.verify import verify as verify
    from sosproof.estimators.completion import complete as complete
    from sosproof.estimators.hyper import hypercontractivity as hypercontractivity
    from sosproof.estimators.imputer import LowRankImputer as LowRankImputer
    from sosproof.estimators.pcr import SemirandomPCR as SemirandomPCR
    from sosproof.estimators.regression import RobustRegressor as RobustRegressor
    from sosproof.estimators.trimmed import trimmed_optimum as trimmed_optimum
    from sosproof.kernel.certificate import Certificate as Certificate
    from sosproof.kernel.errors import InputError as InputError
    from sosproof.kernel.errors import InvalidCertificate as InvalidCertificate
    from sosproof.kernel.verified import Verified as Verified
    from sosproof.logic import Script as Script
    from sosproof.programs.rows import RowProgram as RowProgram
    from sosproof.programs.unknowns import SOSProgram as SOSProgram
    from sosproof.search.batch import prove_many as prove_many
    from sosproof.search.minimum import minimize as minimize
    from sosproof.search.minimum import write_relaxation as write_relaxation
    from sosproof.search.prover import prove as prove
    from sosproof.search.pseudo import PseudoExpectation as PseudoExpectation
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sosproof' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"sosproof.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


if "IPython" in sys.modules:
    import_module("sosproof.export.notebook").register()
