"""`verify`: run the kernel on a certificate, and compare the result with what the caller claims."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from sosproof.algebra.convert import Formula, is_term, to_objective, to_statement
from sosproof.blocks import runner_for
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.comparison import require_bounds, require_parameters, require_statement
from sosproof.kernel.errors import UnreadableCertificate, require
from sosproof.kernel.verified import Verified


def verify(
    certificate: Certificate | str | os.PathLike[str],
    claim: Formula | None = None,
    assume: Iterable[Formula] | None = None,
    data: Any = None,
    *,
    at_most: object = None,
    at_least: object = None,
    kind: str | None = None,
    parameters: Mapping[str, object] | None = None,
) -> Verified:
    """Check a certificate exactly, with no solver.

    Args:
        certificate: A certificate, or the path of its file.
        claim: What it must prove, as text or sympy. For a minimum this may be the objective.
        assume: The hypotheses that it must have, in any order. With `claim`, the default is none.
        data: The data that it is about: `X`, `(X, y)`, `M`, or a mapping from names to arrays.
        at_most: Also fail unless the proved upper bound is at most this.
        at_least: Also fail unless the proved lower bound is at least this.
        kind: Also fail unless it is of this kind. A "counterexample" or a "no_proof" matches a
            `claim` only when it is named here.
        parameters: Also fail unless the statement records these values, such as `{"h": 90}`.

    Returns:
        What was proved.

    Raises:
        InvalidCertificate: If the proof fails, or is of something else.
    """
    if isinstance(certificate, str | os.PathLike):
        certificate = Certificate.load(certificate)
    if not isinstance(certificate, Certificate):
        found = type(certificate).__name__
        raise UnreadableCertificate(f"expected a certificate or its path, not {found}")
    shown = certificate.check(data, runner_for(data))
    if claim is not None and is_term(claim):
        shown = require_statement(shown, *to_objective(claim, assume))
    elif claim is not None or assume is not None:
        shown = require_statement(shown, to_statement(claim, assume), kind=kind)
    require(kind in (None, shown.kind), f"the certificate is of kind {shown.kind}, not {kind}")
    require_parameters(shown, parameters or {})
    require_bounds(shown, at_least, at_most)
    return shown
