"""The kernel's arithmetic on arrays, against fractions."""

from fractions import Fraction
from math import prod

import numpy as np
import pytest
from by_the_book import exactly
from flint import fmpq, fmpq_mat
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sosproof import InvalidCertificate
from sosproof.kernel.arrays import RUN, exact_product
from sosproof.kernel.data import BLOCK, Data
from sosproof.kernel.moments import MAP_ERROR, RoundedMap, forms
from sosproof.kernel.numbers import exact, fraction
from sosproof.kernel.poly import Poly
from sosproof.kernel.sums import total

ANY_FLOAT = st.floats(allow_nan=False, allow_infinity=False)


def fractions(matrix):
    return [[fraction(entry) for entry in row] for row in matrix.tolist()]


@given(arrays(float, (4, 2), elements=ANY_FLOAT), arrays(float, (4, 3), elements=ANY_FLOAT))
def test_products_of_any_floats_are_exact(a, b):
    assert fractions(exact_product(a, b)) == (exactly(a).T @ exactly(b)).tolist()
    assert fractions(exact_product(a, a)) == (exactly(a).T @ exactly(a)).tolist()


def test_full_limbs_over_several_runs_of_other_depths_are_exact():
    a = np.full((3 * RUN + 5, 1), 1 - 2.0**-53)
    a[RUN : 2 * RUN], a[-1] = 0, 2.0**-300
    wanted = (2 * RUN + 4) * Fraction(a[0, 0]) ** 2 + Fraction(1, 2**600)
    assert fractions(exact_product(a, a)) == [[wanted]]


@pytest.mark.parametrize("size", [0, 30, 55, 200])
def test_a_rounded_map_is_close_even_when_its_terms_cancel(size):
    rng = np.random.default_rng(size)
    rows = rng.normal(size=(40, 3)) * [1, 1e-30, 1]
    rows[:, 2] = rows[:, 0]
    W = exactly(rng.normal(size=(3, 2)) * [[1e9], [1e38], [1e9]]) / 3
    W[0], W[2] = W[0] + 2**size, W[2] - 2**size
    matrix = fmpq_mat([[exact(entry) for entry in row] for row in W])
    q = RoundedMap(matrix, np.frexp(np.abs(rows).max(axis=0))[1].tolist())(rows)
    assert abs(exactly(rows) @ W - q.T.astype(object)).max() < MAP_ERROR


@pytest.mark.parametrize("power", [63, 64, 70, 128])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_mapped_row_never_wraps_around(power, sign):
    with pytest.raises(InvalidCertificate, match="out of range"):
        RoundedMap(fmpq_mat([[sign * fmpq(2) ** power]]), [1])(np.ones((1, 1)))


@pytest.mark.parametrize("k", [2, 3])
def test_a_sum_of_squares_has_the_right_value_at_a_point(k):
    rng, basis = np.random.default_rng(k), forms(3, k)
    vectors, u = rng.integers(-(2**24), 2**24, (len(basis.monomials), 7)), (3, -5, 11)
    lifted = np.array([prod(u[j] for j in m) for m in basis.monomials], object)
    values = dict(zip(basis.place.ravel(), np.outer(lifted, lifted).ravel(), strict=True))
    point = np.array([values[n] for n in range(len(values))])
    wanted = (((lifted * basis.counts) @ vectors.astype(object)) ** 2).sum()
    assert basis.squares(vectors.astype(float)) @ point == wanted
    assert basis.sphere @ point == sum(c * c for c in u) ** k


@pytest.mark.parametrize(("k", "q"), [(2, 2**31), (2, -(2**32)), (3, 2**21), (3, -(2**63))])
def test_powers_that_would_overflow_are_rejected(k, q):
    with pytest.raises(InvalidCertificate, match="out of range"):
        forms(1, k).powers(np.array([[q]]))


def test_squares_that_floats_could_round_are_rejected():
    assert forms(1, 2).squares(np.array([[2.0**26 - 1]]))[0] == (2**26 - 1) ** 2
    with pytest.raises(InvalidCertificate, match="out of range"):
        forms(1, 2).squares(np.array([[2.0**26]]))


def test_a_subset_averages_over_its_own_rows_and_skips_empty_blocks():
    y = np.arange(2.0 * BLOCK + 3)
    mask = (y % 7 == 1) & ((y < 100) | (y >= 2 * BLOCK - 1)) | (y == y[-1])
    mask[BLOCK : 2 * BLOCK] = False
    subset = Data({"y": y}, {"y": "i"}).subset(np.packbits(mask, bitorder="little").tobytes())
    for power in (1, 2, 3):
        mean = subset.expand(total(Poly.var("y[i]") ** power, "i")).value
        assert mean == fmpq(sum(int(v) ** power for v in y[mask]), int(mask.sum()))
    with pytest.raises(InvalidCertificate, match="one row of a subset"):
        subset.expand(Poly.var("y[0]"))


@pytest.mark.parametrize("bitmap", [b"", b"\x00", b"\x08", b"\x01\x00"])
def test_a_bitmap_must_fit_the_rows(bitmap):
    with pytest.raises(InvalidCertificate, match="bitmap"):
        Data({"y": [1, 2, 3]}, {"y": "i"}).subset(bitmap)
