"""The regression guarantee: its radius over the attack sweep, and its time.

Each attack of `workloads.attacks` is fitted by `RobustRegressor`, then certified. The truth counts
as inside if its distance from the fit is within the radius, and each of its coefficients is within
its interval. No other tool proves such a radius. The peer does one part of the job: it is handed
the clean rows and solves their moment SDP in floats, with no choice of rows, no proof and no check.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

import sosproof as sos
from benchmarks import workloads
from benchmarks.harness import Options, Row, timed
from benchmarks.hyper import PEER, sdp_value

GAMMA, MSE = 0.1, 1.05


def run(options: Options) -> Iterator[Row]:
    """The sweep, then times."""
    yield from _sweep(100 + options.seed)
    sizes = [(200, 2), (5_000, 10), (5_000, 20)] + [(1_000_000, 20)] * options.full
    sdp_value(workloads.sample(100, 3, "gaussian", 0))
    for n, d in sizes:
        case = workloads.regression(n, d, GAMMA, "cluster", 10, 2, 100 + options.seed)
        model = sos.RobustRegressor(gamma=GAMMA).fit(case.X, case.y)
        guarantee, ours = timed(partial(model.certify, case.X, case.y, MSE))
        joint = np.column_stack([np.ones(n), case.X, case.y])[case.clean]
        peer = timed(partial(sdp_value, joint))[1]
        yield Row(f"certify, {n:,} × {d}", ours, "s", f"{PEER}, SDP only", peer, _radius(guarantee))
        if guarantee.certificate:
            stored = sos.Certificate.loads(text := guarantee.certificate.dumps())
            seconds = timed(partial(sos.verify, stored, data=(case.X, case.y)))[1]
            yield Row(f"verify, {n:,} × {d}", seconds, note=f"{len(text) / 1e3:.0f} kB file")


def _sweep(seed: int) -> Iterator[Row]:
    radii, outside = {}, 0
    for n, attack in enumerate(workloads.attacks()):
        case = workloads.regression(5_000, 10, GAMMA, *attack, seed + n)
        model = sos.RobustRegressor(gamma=GAMMA).fit(case.X, case.y)
        guarantee = model.certify(case.X, case.y, MSE)
        radii[attack] = math.inf if guarantee.radius is None else float(guarantee.radius)
        boxes = zip([0, *case.w], (guarantee.intervals or {}).values(), strict=False)
        inside = all(low <= value <= high for value, (low, high) in boxes)
        outside += not inside or case.error(model.coef_, model.intercept_) > radii[attack]
    worst, case = max(radii, key=radii.get), f"{len(radii)} attacks, 5,000 × 10, mse = 1.05σ²"
    yield Row(f"worst radius, {case}", radii[worst], "σ", note=f"at {worst}")
    yield Row(f"median radius, {case}", float(np.median([*radii.values()])), "σ")
    yield Row(f"truth outside the radius or an interval, {case}", outside, "cases")


def _radius(guarantee) -> str:
    return "no radius" if guarantee.radius is None else f"radius {float(guarantee.radius):.2f}σ"
