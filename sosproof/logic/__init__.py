"""Proof scripts: sum-of-squares proofs for every number of rows and every dimension."""

from sosproof.logic import lemmas
from sosproof.logic.errors import ProofError, ScriptError
from sosproof.logic.facts import E, Fact, Sum, dot, sqrt, square
from sosproof.logic.script import Calculation, Script, lemma
from sosproof.logic.terms import Claim, Expr
from sosproof.logic.theorem import Theorem

__all__ = [
    "Calculation",
    "Claim",
    "E",
    "Expr",
    "Fact",
    "ProofError",
    "Script",
    "ScriptError",
    "Sum",
    "Theorem",
    "dot",
    "lemma",
    "lemmas",
    "sqrt",
    "square",
]
