"""Assertions for tests. With the pytest plugin, `--sosproof-refresh` rewrites the stored files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sosproof.algebra.convert import Formula
from sosproof.algebra.verify import verify
from sosproof.kernel.certificate import Certificate
from sosproof.kernel.errors import InvalidCertificate
from sosproof.kernel.statement import Statement
from sosproof.kernel.verified import Verified

if TYPE_CHECKING:
    from sosproof.logic import Script

refreshing = False
"""Whether stored certificates are rewritten. The plugin's flag sets it."""

_HOW = "To write it anew, run pytest with --sosproof-refresh."


def assert_proved(
    claim: Formula,
    assume: Iterable[Formula] = (),
    *,
    stored: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Verified:
    """Fail unless `claim` is proved from `assume`.

    Args:
        claim: Text or sympy, as for `prove`.
        assume: The hypotheses.
        stored: A certificate file. It is checked against the claim with no solver and no search,
            and is written only under `--sosproof-refresh`.
        **options: For `prove`, such as `degree` and `time_limit`.

    Returns:
        What the kernel accepted.
    """
    __tracebackhide__ = True
    assume = (
        list(assume) if isinstance(assume, Iterable) and not isinstance(assume, str) else assume
    )
    if stored is None or refreshing:
        from sosproof.search.prover import prove

        result = prove(claim, assume, **options)
        if result.status != "proved" or result.certificate is None:
            raise AssertionError(f"{claim} is not proved\n{result}")
        if stored is None:
            return result.certificate.verified
        Path(stored).parent.mkdir(parents=True, exist_ok=True)
        result.certificate.save(stored)
    try:
        return assert_certificate(stored, claim, assume, degree=options.get("degree"))
    except AssertionError as error:
        raise AssertionError(f"{error}\n{_HOW}") from None


def assert_certificate(
    certificate: Certificate | str | os.PathLike[str],
    claim: Formula | None = None,
    assume: Iterable[Formula] | None = None,
    data: Any = None,
    *,
    degree: int | None = None,
    **options: Any,
) -> Verified:
    """Fail unless the certificate is valid and shows what is asked. It needs no solver.

    The arguments are those of `verify`. With `degree`, a proof of a higher degree fails too. A
    certificate that a claim is false, or has no proof, passes only if `kind` asks for one.
    """
    __tracebackhide__ = True
    label = certificate if isinstance(certificate, str | os.PathLike) else "the certificate"
    try:
        shown = verify(certificate, claim, assume, data, **options)
    except FileNotFoundError:
        raise AssertionError(f"{label} does not exist") from None
    except InvalidCertificate as error:
        raise AssertionError(f"{label} is not accepted: {error}") from None
    if shown.kind in ("counterexample", "no_proof") and options.get("kind") is None:
        raise AssertionError(f"{label} proves no claim. With kind={shown.kind!r} it shows\n{shown}")
    if degree is not None and (shown.degree is None or shown.degree > degree):
        raise AssertionError(f"{label} has degree {shown.degree}, not at most {degree}:\n{shown}")
    return shown


def assert_script(path: str | os.PathLike[str]) -> Script:
    """Run a proof script, and fail unless the certificate stored beside it shows its theorems."""
    __tracebackhide__ = True
    from sosproof.logic import stored

    script = stored.refresh(path) if refreshing else stored.run_script(path)
    fresh = script.certificate.verified
    (found,) = stored.replay(path)
    if not found.ok:
        raise AssertionError(f"{found.path} is {found.status}: {found.reason}")
    if [*map(_essence, found.theorems)] != [*map(_essence, fresh.parts or [fresh])]:
        raise AssertionError(
            f"{found.path} shows\n{found.verified}\nbut the script proves\n{fresh}\n{_HOW}"
        )
    return script


def _essence(theorem: Verified) -> object:
    """A theorem's name, conclusion and axioms."""
    statement = theorem.statement or Statement()
    return theorem.parameters.get("name"), statement.claims, {*statement.hypotheses}
