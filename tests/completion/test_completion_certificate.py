"""The kernel's checker: its bounds are the documented ones, and false evidence is rejected."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import sosproof as sos
from benchmarks import workloads
from sosproof.kernel import completion
from sosproof.kernel.data import Data

M = workloads.completion(9, 7, 2, 0.7, 0.05, "uniform", 0).observed
AT = np.nonzero(~np.isnan(M))


@pytest.fixture(scope="module", params=[1e-3, 1e-9], ids=["machine integers", "long integers"])
def bounds(request):
    return sos.complete(M, 0.05, tol=request.param).certify()


def check(content, data=M, **changes):
    return sos.Certificate(replace(content, **changes)).check(data)


def by_hand(table, dual, scale, factor=None, left=None, right=None, delta=0, unit=1):
    (m, n), *entries = completion.observed_entries(table)
    content = completion.Completion(
        Data({"M": np.column_stack(entries)}, {"M": "ik"}).datasets[0],
        Fraction(delta),
        np.array([dual]),
        scale,
        np.array(factor or np.zeros((min(m, n),) * 2, np.int64)),
        Fraction(unit),
        np.array(left or np.zeros((m, 0), np.int64)),
        np.array(right or np.zeros((n, 0), np.int64)),
    )
    return check(content, table)


def test_a_saved_certificate_checks_against_dense_and_sparse_data(bounds, tmp_path):
    bounds.certificate.save(path := tmp_path / "completion.json")
    for data in (M, sparse.csc_array((M[AT], AT), M.shape)):
        shown = sos.verify(path, data=data)
        assert (shown.kind, shown.lower, shown.upper) == ("completion", bounds.lower, bounds.upper)
        assert shown.parameters["delta"] == Fraction(1, 20)
    with pytest.raises(sos.InvalidCertificate, match="no upper bound"):
        sos.verify(path, data=M, at_most=bounds.lower)
    with pytest.raises(sos.InvalidCertificate, match="pass them too"):
        sos.verify(path)


def test_other_data_are_rejected(bounds):
    nudged, hidden, revealed = M.copy(), M.copy(), np.nan_to_num(M)
    first = AT[0][0], AT[1][0]
    nudged[first], hidden[first] = np.nextafter(M[first], 9), np.nan
    taller = np.vstack([M, np.full(7, np.nan)])
    for data in (nudged, hidden, revealed, taller, M.T):
        with pytest.raises(sos.InvalidCertificate, match="other"):
            sos.verify(bounds.certificate, data=data)


def test_false_evidence_is_rejected(bounds):
    good = bounds.certificate.content
    for changes in (
        {"dual": good.dual + good.dual // 100},
        {"dual": np.full_like(good.dual, np.iinfo(np.int64).min)},
        {"scale": good.scale - good.scale // 1000},
        {"scale": -good.scale},
        {"factor": good.factor * 2},
        {"delta": Fraction(-1)},
        {"unit": -good.unit},
        {"dual": good.dual[:, 1:]},
        {"dual": good.dual.astype(float)},
        {"factor": good.factor[1:, 1:]},
        {"left": good.left[:, 1:]},
    ):
        with pytest.raises(sos.InvalidCertificate):
            check(good, **changes)


def test_a_wrong_primal_point_or_delta_only_weakens_the_bounds(bounds):
    good = bounds.certificate.content
    assert check(good, left=good.left // 2, right=good.right // 2).upper > bounds.upper
    assert check(good, left=0 * good.left, right=0 * good.right).upper > bounds.upper
    assert check(good, delta=Fraction(0)).upper > bounds.upper
    assert check(good, delta=Fraction(100)).lower == 0


def test_the_bounds_are_the_documented_ones():
    shown = by_hand([[4.0, -5.0]], [3, -4], 5, delta=1)
    assert (shown.lower, shown.upper) == (5, 5)
    shown = by_hand([[4.0, 4.0]], [1, 0], 1, left=[[2]], right=[[4], [3]], unit=Fraction(1, 2))
    assert (shown.lower, shown.upper) == (4, Fraction(4 + 25, 4) + 1)


@pytest.mark.parametrize("scale", [2**26, 2**27, 2**40])
def test_a_norm_just_over_one_is_rejected(scale):
    assert by_hand([[1.0, 1.0]], [scale, 0], scale).lower == 1
    with pytest.raises(sos.InvalidCertificate, match="norm at most 1"):
        by_hand([[1.0, 1.0]], [scale, 1], scale)


def test_products_do_not_wrap_around():
    assert by_hand([[0.0]], [0], 1, left=[[2**32]], right=[[2**32]]).upper == 2**65
    with pytest.raises(sos.InvalidCertificate):
        by_hand([[1.0]], [2**32], 1)


@given(st.lists(st.integers(-6, 6), min_size=25, max_size=25), st.integers(1, 12))
def test_arbitrary_evidence_never_gives_a_false_bound(numbers, scale):
    table, dual, factor, left, right = np.split(np.array(numbers), [6, 12, 16, 19])
    table = table.reshape(3, 2) / 2
    parts = factor.reshape(2, 2).tolist(), left[:, None].tolist(), right[:2, None].tolist()
    norm = np.linalg.svd(table, compute_uv=False).sum()
    assert by_hand(table, 0 * dual, scale, None, *parts[1:]).upper >= norm - 1e-9
    try:
        shown = by_hand(table, dual, scale, *parts)
    except sos.InvalidCertificate:
        return
    assert np.linalg.norm(dual.reshape(3, 2), 2) <= scale + 1e-9
    assert shown.lower <= norm + 1e-9


def test_blocks_of_rows_add_up(bounds, monkeypatch):
    monkeypatch.setattr(completion, "_BLOCK", 16)
    shown = bounds.certificate.check(M)
    assert (shown.lower, shown.upper) == (bounds.lower, bounds.upper)
    test_false_evidence_is_rejected(bounds)
