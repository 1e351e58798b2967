"""Hypercontractivity, exact check included, beside cvxpy + SCS on the same SDP.

Rows come from `workloads.sample`. Our time runs from the raw rows to the checked certificate. The
peer's has the whitening, the moments in floats and SCS at its defaults, and it proves nothing.
Small cases give the least of five times. Memory is the process's peak resident size, taken before
the peer is loaded.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import sosproof as sos
from benchmarks import workloads
from benchmarks.harness import Options, Row, peak_megabytes, timed
from sosproof.estimators.hyper.sphere import SphereForm
from sosproof.kernel.moments import forms

PEER = "cvxpy + SCS"


def sdp_value(X: np.ndarray, order: int = 4, solver: str = "SCS") -> float:
    """The SDP's value in floats, from one PSD variable and one sparse equality.

    The rows are whitened. SCS is faster with plain monomials than with an orthonormal basis.
    """
    import cvxpy as cp
    from scipy import sparse

    Z = X @ np.linalg.inv(np.linalg.cholesky(X.T @ X / len(X))).T
    form, basis = SphereForm.of_rows(Z, order // 2), forms(X.shape[1], order // 2)
    place, side = basis.place.ravel(), len(form.matrix)
    A = sparse.csr_array((np.ones(side**2), (place, np.arange(side**2))))
    quartic = A @ (np.outer(form.scales, form.scales) * form.matrix).ravel()
    kappa, Q = cp.Variable(), cp.Variable((side, side), PSD=True)
    same = A @ cp.vec(Q, order="C") == kappa * basis.sphere.astype(float) - quartic
    return float(cp.Problem(cp.Minimize(kappa), [same]).solve(solver=solver))


def run(options: Options) -> Iterator[Row]:
    """The largest size, then times beside the peer and the distance from its value."""
    yield from _largest(options)
    warm = workloads.sample(100, 3, "gaussian", 0)
    sos.hypercontractivity(warm), sdp_value(warm)
    cases = [(500, 4, "gaussian", 4), (2_000, 10, "gaussian", 4), (8_000, 20, "laplace", 4)]
    cases += [(18_000, 30, "gaussian", 4), (20_000, 12, "gaussian", 6)]
    cases += [(18_000, 30, "laplace", 4), (18_000, 30, "uniform", 4)] * options.full
    for n, d, law, order in cases:
        X = workloads.sample(n, d, law, 100 + options.seed)
        result, ours = timed(partial(sos.hypercontractivity, X, order=order), 5 if d <= 10 else 1)
        value, peer = timed(partial(sdp_value, X, order), 5 if d <= 10 else 1)
        note = f"{_bounds(result)}; {float(result.upper) / value - 1:+.2%} from the peer's value"
        yield Row(f"order {order}, {n:,} × {d}, {law}", ours, "s", PEER, peer, note)


def _largest(options: Options) -> Iterator[Row]:
    X, case = workloads.sample(50_000, 50, "gaussian", 100 + options.seed), "order 4, 50,000 × 50"
    result, ours = timed(lambda: sos.hypercontractivity(X))
    yield Row(case, ours, note=_bounds(result))
    yield Row(f"{case}: peak memory", peak_megabytes(), "MB")
    with tempfile.TemporaryDirectory() as folder:
        result.certificate.save(path := Path(folder, "moments.json"))
        seconds = timed(lambda: sos.verify(path, data=X))[1]
        yield Row(f"{case}: verify", seconds, note=f"{path.stat().st_size / 1e6:.1f} MB file")


def _bounds(result) -> str:
    return f"proved {float(result.lower):.4f} to {float(result.upper):.4f}"
