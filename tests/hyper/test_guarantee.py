"""`certify_fit`, and the kind "radius"."""

import itertools
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import sosproof as sos
from benchmarks import workloads
from sosproof.estimators.guarantee import certify_fit, problem
from sosproof.kernel.data import marked_rows

CASE = workloads.regression(1000, 3, 0.1, "cluster", 10, 2, 0)


def certify(X=CASE.X, y=CASE.y, coef=CASE.w, intercept=0.0, **options):
    return certify_fit(X, y, coef, intercept, **{"gamma": 0.1, **options})


def kept_rows(guarantee):
    return marked_rows(bytes.fromhex(guarantee.certificate.content.kept), 0)


@pytest.fixture(scope="module")
def guarantee():
    return certify(mse=1.2, names="abc")


@pytest.mark.parametrize("seed", range(3))
def test_every_rival_is_inside_when_all_subsets_are_tried(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, 24)
    A, y = np.column_stack([np.ones(24), x]), 2 * x + rng.uniform(-1, 1, 24)
    y[0] = 30
    found = certify(x[:, None], y, [2.0], gamma="1/12", mse=0.5)
    angles = np.linspace(0, 2 * np.pi, 90)
    rivals = []
    for rows in map(list, itertools.combinations(range(24), found.h)):
        w, (least,), *_ = np.linalg.lstsq(A[rows], y[rows])
        if least <= 0.5 * found.h:
            axes = np.linalg.inv(np.linalg.cholesky(A[rows].T @ A[rows]))
            circle = np.column_stack([np.cos(angles), np.sin(angles)])
            rivals.append(w + np.sqrt(0.5 * found.h - least) * circle @ axes)
    rivals = np.vstack(rivals)
    furthest = np.sqrt((((rivals - [0, 2]) @ A[kept_rows(found)].T) ** 2).mean(axis=1)).max()
    assert furthest <= found.radius <= 2 * furthest
    for values, (low, high) in zip(rivals.T, found.intervals.values(), strict=True):
        assert low <= values.min() <= values.max() <= high
    below, above = found.band(x[:, None])
    assert ((below <= rivals @ A.T) & (rivals @ A.T <= above)).all()


@pytest.mark.parametrize(
    "attack", [("cluster", 2, 0.8), ("cluster", 100, 0.4), ("spread", 4, 0.4), ("response", 1, 2)]
)
def test_the_radius_is_small_and_holds_the_truth_under_attack(attack):
    case = workloads.regression(5000, 4, 0.1, *attack, 1)
    fit = np.linalg.lstsq(case.X[case.clean], case.y[case.clean])[0]
    found = certify(case.X, case.y, fit, mse=1.05)
    assert case.error(fit) <= found.radius <= 1.5
    for value, (low, high) in zip([0, *case.w], found.intervals.values(), strict=True):
        assert low <= value <= high


def test_a_poor_fit_gets_a_radius_that_still_reaches_the_truth():
    found = certify(coef=CASE.w + 1, mse=1.2)
    assert found.radius >= np.sqrt(np.mean(CASE.X[kept_rows(found)].sum(axis=1) ** 2))


def test_the_file_states_what_the_result_says(guarantee, tmp_path):
    guarantee.certificate.save(path := tmp_path / "radius.json")
    shown = sos.verify(path, data=(CASE.X, CASE.y), at_most=guarantee.radius, kind="radius")
    assert shown.upper == guarantee.radius
    assert (shown.parameters["h"], shown.parameters["mse"]) == (900, Fraction(6, 5))
    assert [*guarantee.intervals] == ["intercept", "a", "b", "c"]
    assert re.fullmatch(r"It is proved .* 1\.2 on some 900 .*; it is not proved .*", str(guarantee))
    with pytest.raises(sos.InvalidCertificate, match="other data"):
        sos.verify(path, data=(CASE.X, CASE.y + (np.arange(1000) == 3)))


def test_a_band_reads_a_data_frame_by_name(guarantee):
    table = pytest.importorskip("pandas").DataFrame(CASE.X[:5], columns=[*"abc"])
    assert np.allclose(guarantee.band(table[[*"cab"]]), guarantee.band(CASE.X[:5]))


CHANGES = {
    "radius": lambda c: {"radius": c.radius - Fraction(1, 10**9)},
    "sign": lambda c: {"radius": -c.radius},
    "mse": lambda c: {"rivals": replace(c.rivals, mse=c.rivals.mse * 2)},
    "h": lambda c: {"rivals": replace(c.rivals, h=c.rivals.h - 1)},
    "intercept": lambda c: {"rivals": replace(c.rivals, intercept=False)},
    "model": lambda c: {"model": (c.model[0] + 1, *c.model[1:])},
    "short model": lambda c: {"model": c.model[1:]},
    "low": lambda c: {"lows": (c.model[0], *c.lows[1:])},
    "high": lambda c: {"highs": (*c.highs[:-1], c.model[-1])},
    "rows": lambda c: {"kept": c.kept[2:] + c.kept[:2]},
    "bitmap": lambda c: {"kept": "x" + c.kept[1:]},
    "proofs": lambda c: {"proofs": c.proofs[:-1]},
    "data": lambda c: {"data": c.data[::-1]},
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_guarantee_is_rejected(guarantee, change):
    content = guarantee.certificate.content
    forged = sos.Certificate(replace(content, **CHANGES[change](content)))
    with pytest.raises(sos.InvalidCertificate):
        sos.verify(forged, data=(CASE.X, CASE.y))


def test_units_and_offsets_do_not_matter(guarantee):
    X = CASE.X * [1e-150, 1, 1] + [0, 1e9, 0]
    coef = CASE.w * [1e150, 1, 1] * 1e100
    moved = certify(X, CASE.y * 1e100, coef, -coef[1] * 1e9, mse="1.2e200")
    assert float(moved.radius) / 1e100 == pytest.approx(guarantee.radius, rel=0.02)


def test_wild_rows_are_left_out(guarantee):
    found = certify(np.where(CASE.clean[:, None], CASE.X, CASE.X * 1e250), mse=1.2)
    assert float(found.radius) == pytest.approx(guarantee.radius, rel=0.02)


def test_rows_chosen_on_a_sample_carry_over(guarantee, monkeypatch):
    monkeypatch.setattr(problem, "SAMPLE", 600)
    found = certify(mse=1.2, inliers=CASE.clean)
    assert CASE.clean[kept_rows(found)].all()
    assert found.radius <= 1.5 * guarantee.radius


def test_without_an_intercept_there_is_no_interval_for_one(guarantee):
    found = certify(mse=1.2, fit_intercept=False, names=["a", "a", "c"])
    assert [*found.intervals] == ["a", "a'", "c"]
    assert found.radius <= 1.02 * guarantee.radius


def test_the_default_mse_admits_the_truth():
    for seed in range(5):
        case = workloads.regression(200, 2, 0.1, "cluster", 10, 2, seed)
        fit = np.linalg.lstsq(case.X[case.clean], case.y[case.clean])[0]
        mse = certify(case.X, case.y, fit, time_limit=0).mse
        assert np.sort((case.y - case.X @ case.w) ** 2)[:180].mean() <= mse <= 1.8


@pytest.mark.parametrize("gamma", [0, 0.1])
def test_an_exact_line_has_a_negligible_radius(gamma):
    x = np.arange(1.0, 17)
    y = np.where((x == 16) & (gamma > 0), 1000, x)
    found = certify(x[:, None], y, [1.0], gamma=gamma)
    assert found.mse == 0
    assert found.radius < 1e-12


def test_an_mse_that_no_model_reaches_gives_no_radius():
    found = certify(mse=0.05)
    assert (found.radius, found.intervals, found.certificate) == (None, None, None)
    assert "no model fits so well" in str(found)


def test_a_rare_dummy_is_named_with_its_rows():
    dummy = np.isin(np.arange(1000), rows := np.flatnonzero(CASE.clean)[[3, 50, 400]])
    found = certify(np.column_stack([CASE.X, dummy]), coef=[*CASE.w, 0], names=[*"abc", "rare"])
    assert found.radius is None
    assert "the direction of 'rare'" in found.reason
    assert "3 rows (index {}, {}, {})".format(*rows) in found.reason
    with pytest.raises(sos.InputError, match="no band"):
        found.band(CASE.X)


@pytest.mark.parametrize("column", [0 * CASE.y, 0 * CASE.y + 1, 2 * CASE.X[:, 0], CASE.X.sum(1)])
def test_a_dependent_column_is_named(column):
    found = certify(np.column_stack([CASE.X, column]), coef=[*CASE.w, 0])
    assert found.radius is None
    assert "column 'x3'" in found.reason


def test_too_large_a_gamma_gives_a_reason():
    assert "kurtosis below" in certify(gamma=0.45).reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 0.5}, "gamma"),
        ({"mse": -1}, "mse"),
        ({"mse": np.nan}, "mse"),
        ({"coef": [1, 2]}, "3 numbers"),
        ({"coef": [1, 2, np.inf]}, "finite"),
        ({"intercept": 1, "fit_intercept": False}, "must be 0"),
        ({"inliers": [1, 2]}, "True or False"),
        ({"y": np.where(np.arange(1000) == 5, np.nan, 0)}, "row index 5"),
        ({"X": CASE.X[:4], "y": CASE.y[:4]}, "too few rows"),
    ],
)
def test_bad_input_to_a_guarantee_is_named(options, message):
    with pytest.raises(sos.InputError, match=message):
        certify(**options)
