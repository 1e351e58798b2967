"""Users' own per-row programs, against enumeration and a general optimiser."""

import re
import runpy
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

import sosproof as sos
from sosproof.solvers.sdp import SDP, Cone
from sosproof.solvers.solve import solve

ROWS = 10
RNG = np.random.default_rng(1)
X = np.column_stack([np.ones(ROWS), RNG.normal(size=ROWS)])
Y = X @ [1, -2] + 0.3 * RNG.normal(size=ROWS) + 8 * (np.arange(ROWS) < 1)
ODD = np.arange(ROWS) % 2


def start(y=Y):
    p = sos.RowProgram(x=X, y=y, odd=ODD)
    x, y, odd = p.data
    w, a = p.variable("w", 2), p.row_variable("a")
    p.require(a**2 == a)
    return SimpleNamespace(p=p, x=x, y=y, odd=odd, w=w, a=a, r=y - x @ w)


def trimmed(s, loss=None):
    s.p.require(s.p.mean(s.a) >= 0.9)
    s.p.minimize(s.p.mean(s.a * s.r**2) if loss is None else loss)


def best_over(subsets, loss=lambda r, w: r @ r / ROWS, **constraints):
    def solve(rows):
        def objective(w):
            return loss(Y[rows] - X[rows] @ w, w)

        return minimize(objective, [0.5, -1], method="SLSQP", tol=1e-12, **constraints).fun

    return min(solve(list(rows)) for rows in subsets)


def keeping(*counts):
    return [rows for count in counts for rows in combinations(range(ROWS), count)]


def check(s, expected):
    solution = s.p.solve(time_limit=None)
    assert solution.optimal, solution
    assert solution.lower <= expected + 1e-7
    assert float(solution.upper) == pytest.approx(expected, rel=1e-4)
    assert solution.gap <= 0.01
    loaded = sos.Certificate.loads(solution.certificate.dumps())
    assert sos.verify(loaded, data=(X, Y, ODD)).lower == solution.lower
    return solution


def test_the_lecture_program_drops_the_outlier():
    trimmed(s := start())
    solution = check(s, best_over(keeping(9)))
    assert solution.value(s.a).tolist() == [0] + [1] * 9
    assert solution.value(s.r) == pytest.approx(Y - X @ solution.value(s.w))
    E = s.p.relax(time_limit=None)
    assert E.degree == 4
    assert E(s.w) == pytest.approx(solution.value(s.w), abs=1e-3)
    assert E(s.a) == pytest.approx(solution.value(s.a), abs=1e-3)
    assert E(s.a * s.x).shape == (ROWS, 2)


def test_the_sdpa_file_has_the_value_of_the_relaxation(tmp_path):
    trimmed(s := start())
    s.p.write_sdpa(path := tmp_path / "trimmed.dat-s")
    _, _, sides, b, *entries = map(str.split, path.read_text().splitlines())
    cone = Cone(psd=tuple(abs(int(side)) for side in sides))
    rows = np.zeros((len(b) + 1, cone.size))
    for matrix, *place, entry in entries:
        rows[int(matrix), cone.index(*(int(k) - 1 for k in place))] = float(entry)
    rows *= cone.multiplicity
    answer = solve(SDP(cone, sparse.csr_array(rows[1:]), np.array(b, float), -rows[0]), "CLARABEL")
    assert -answer.value == pytest.approx(s.p.relax()(s.p.mean(s.a * s.r**2)), rel=1e-3)


def test_powers_of_a_boolean_are_reduced():
    s = start()
    trimmed(s, s.p.mean((s.a * s.r) ** 2 * s.a))
    check(s, best_over(keeping(9)))


def test_quartic_loss():
    s = start()
    trimmed(s, s.p.mean(s.a * s.r**4))
    check(s, best_over(keeping(9), lambda r, w: (r**4).sum() / ROWS))


def test_ridge_penalty():
    s = start()
    trimmed(s, s.p.mean(s.a * s.r**2) + 0.1 * s.w @ s.w)
    check(s, best_over(keeping(9), lambda r, w: r @ r / ROWS + 0.1 * w @ w))


def test_truncated_loss_needs_no_count():
    s = start()
    s.p.minimize(s.p.mean(s.a * s.r**2 + 1 - s.a))
    check(s, best_over(keeping(8, 9, 10), lambda r, w: (r @ r + ROWS - len(r)) / ROWS))


@pytest.mark.parametrize(
    "bounded", [lambda w: [w @ w <= 100], lambda w: [w >= -10, 2 * w <= 10]], ids=["ball", "box"]
)
def test_absolute_loss_through_a_sign_variable(bounded):
    s = start()
    size = (2 * (sign := s.p.row_variable("sign")) - 1) * s.r
    s.p.require(sign * (1 - sign) == 0, size >= 0, *bounded(s.w))
    trimmed(s, s.p.mean(s.a * size))
    # An optimal line passes through two rows.
    lines = (np.linalg.solve(X[[*two]], Y[[*two]]) for two in keeping(2))
    check(s, min(np.sort(abs(Y - X @ w))[:9].sum() / ROWS for w in lines))


@pytest.mark.parametrize(
    ("constraint", "kind", "function"),
    [
        (lambda w: w @ w <= 2, "ineq", lambda w: 2 - w @ w),
        (lambda w: w >= [0, -1.5], "ineq", lambda w: w - [0, -1.5]),
        (lambda w: w.sum() == -0.7, "eq", lambda w: w.sum() + 0.7),
    ],
    ids=["ball", "bounds", "equality"],
)
def test_constraints_on_the_shared_variables(constraint, kind, function):
    trimmed(s := start())
    s.p.require(constraint(s.w))
    check(s, best_over(keeping(9), constraints={"type": kind, "fun": function}))


@pytest.mark.parametrize(
    "constraint",
    [
        lambda s: s.a >= 1 - s.odd,
        lambda s: (1 - s.a) * (1 - s.odd) == 0,
        lambda s: s.p.sum(s.a * (1 - s.odd)) == 5,
    ],
    ids=["inequality on rows", "equality on rows", "count"],
)
def test_trusted_rows_are_kept(constraint):
    trimmed(s := start())
    s.p.require(constraint(s))
    check(s, best_over(rows for rows in keeping(9) if {0, 2, 4, 6, 8} <= {*rows}))


def test_the_least_slope_of_a_model_that_fits_well():
    s = start()
    s.p.require(s.p.mean(s.a * s.r**2) <= 0.1)
    trimmed(s, s.w[1])
    ends = []
    for rows in map(list, keeping(9)):
        w, (least,), *_ = np.linalg.lstsq(X[rows], Y[rows])
        if least <= 1:
            ends.append(w[1] - np.sqrt((1 - least) * np.linalg.inv(X[rows].T @ X[rows])[1, 1]))
    check(s, min(ends))


def test_a_unit_vector_is_found_exactly():
    s = start()
    s.p.require(s.w @ s.w == 1)
    trimmed(s, s.p.mean(s.a * (s.w @ s.x) ** 2))
    check(s, min(np.linalg.eigvalsh(X[[*r]].T @ X[[*r]])[0] for r in keeping(9)) / ROWS)


def test_a_concave_objective_in_a_ball_is_not_taken_for_unbounded():
    s = start()
    s.p.require(s.w @ s.w <= 1, s.p.mean(s.a) <= 0.9)
    s.p.minimize(-s.p.mean(s.a * (s.w @ s.x) ** 2))
    check(s, -max(np.linalg.eigvalsh(X[[*r]].T @ X[[*r]])[1] for r in keeping(9)) / ROWS)


def test_largest_consensus_set():
    s = start()
    s.p.require(s.a * (1 - s.r**2) >= 0)
    s.p.minimize(-s.p.sum(s.a))
    check(s, -9)


def test_a_fractional_count_is_rounded_up():
    s = start()
    s.p.require(s.p.mean(s.a) >= 0.81)
    s.p.minimize(s.p.mean(s.a * s.r**2))
    assert "9/10" in str(s.p)
    check(s, best_over(keeping(9)))


def test_a_variable_that_nothing_depends_on_does_no_harm():
    s = start()
    twin = s.p.variable("twin")
    trimmed(s, s.p.mean(s.a * (s.r - twin * s.x[1]) ** 2))
    check(s, best_over(keeping(9)))


def test_the_search_needs_no_start_among_gross_errors():
    trimmed(s := start(np.append(1e30, Y[1:])))
    solution = s.p.solve(time_limit=None)
    assert solution.optimal
    assert float(solution.upper) == pytest.approx(best_over([range(1, ROWS)]))


@pytest.mark.parametrize("y", [np.append(1e30, Y[1:]), np.append(9, np.ones(9))])
def test_the_boolean_may_mark_the_dropped_rows_instead(y):
    trimmed(kept := start(y))
    s = start(y)
    s.p.require(s.p.sum(s.a) <= 1)
    s.p.minimize(s.p.mean((1 - s.a) * s.r**2))
    solution = s.p.solve(time_limit=None)
    assert solution.upper == kept.p.solve(time_limit=None).upper
    assert solution.gap <= 0.01


def test_a_point_that_is_not_exactly_feasible_gives_no_upper_bound():
    trimmed(s := start())
    s.p.require(s.w @ s.w == 3)  # this circle has no rational point
    solution = s.p.solve(time_limit=None)
    assert (solution.upper, solution.optimal) == (None, False)
    circle = {"type": "eq", "fun": lambda w: w @ w - 3}
    assert float(solution.lower) == pytest.approx(best_over(keeping(9), constraints=circle), 1e-3)


def test_no_lower_bound_is_claimed_without_a_certificate():
    s = start()
    s.p.require((2 * s.a - 1) * s.r >= 0)
    s.p.minimize(s.p.mean((2 * s.a - 1) * s.r))
    solution = s.p.solve(branch=False, time_limit=None)
    assert (solution.lower, solution.optimal) == (None, False)
    assert "bounded" in solution.reason


def solved(s, *constraints, objective=None, **options):
    s.p.require(*constraints)
    trimmed(s, objective)
    return s.p.solve(**options)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda s: sos.RowProgram(), "needs data"),
        (lambda s: sos.RowProgram(x=X, y=Y[1:]), "equally many rows"),
        (lambda s: sos.RowProgram(y=[1.0, np.nan]), "NaN"),
        (lambda s: s.p.variable("x"), "already"),
        (lambda s: s.p.variable("v", 0), "positive integer"),
        (lambda s: s.p.solve(), "no objective"),
        (lambda s: s.p.minimize(s.r**2), "mean()"),
        (lambda s: s.p.minimize(s.w), "vector"),
        (lambda s: s.p.require(True), "compares"),
        (lambda s: s.p.require(0 <= s.w <= 1), "two constraints"),
        (lambda s: s.p.require(sos.RowProgram(z=Y).data[0] >= 0), "another program"),
        (lambda s: s.w[0] > 0, "not >"),
        (lambda s: abs(s.r), "not polynomial"),
        (lambda s: s.r**0.5, "not polynomial"),
        (lambda s: 1 / s.r, "divisor"),
        (lambda s: Y - s.w, "do not fit"),
        (lambda s: s.a[0], "every row"),
        (lambda s: solved(s, s.p.row_variable("t") >= 0), "must be Boolean"),
        (lambda s: solved(s, s.a <= s.p.mean(s.a)), "joins different rows"),
        (lambda s: solved(s, objective=s.p.mean(s.a) ** 2), "joins different rows"),
        (lambda s: solved(s, s.a >= 2), "row 0"),
        (lambda s: solved(s, s.p.mean(s.a) <= 0.5), "no point"),
        (lambda s: solved(s, objective=-s.p.mean(s.r**2)), "unbounded"),
        (lambda s: solved(s, objective=-s.p.mean(s.a * s.r**4)), "unbounded"),
        (lambda s: solved(s, s.w[1] >= 0, objective=s.w[0]), "unbounded"),
        (lambda s: solved(s, degree=3), "even"),
        (lambda s: solved(s, tol=0), "tol"),
        (lambda s: solved(s, start={"w": [1.0]}), "shape"),
        (lambda s: solved(s, time_limit=-1), "time_limit"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(sos.InputError, match=re.escape(message)):
        misuse(start())


def test_the_gallery_estimator_keeps_most_of_each_group():
    path = Path(__file__).parents[2] / "examples" / "gallery" / "robust_estimator.py"
    names = runpy.run_path(str(path))
    kept = names["solution"].value(names["a"])
    assert (kept[:32].sum(), kept[32:].sum(), kept[[0, 1, 39]].sum()) == (24, 6, 0)
    assert len(path.read_text().splitlines()) < 30
