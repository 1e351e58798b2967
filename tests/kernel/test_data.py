"""Arrays bound to a statement: their shapes, their digests and subsets of their rows."""

from fractions import Fraction

import numpy as np
import pytest

from sosproof import InputError, InvalidCertificate
from sosproof.kernel.data import BLOCK, Data
from sosproof.kernel.poly import Poly
from tests.kernel.steps import E, V


def bitmap(marks):
    return np.packbits(marks, bitorder="little").tobytes()


@pytest.mark.parametrize(
    ("arrays", "sorts", "cause"),
    [
        ({"y[0]": [1.0]}, {"y[0]": "i"}, "not a family"),
        ({"y": [1.0]}, {"y": "1"}, "not a family"),
        ({"y": [1.0]}, {"y": "ik"}, "2 axes"),
        ({"y": []}, {"y": "i"}, "empty"),
        ({"y": [1.0], "z": [1.0, 2.0]}, {"y": "i", "z": "i"}, "does not fit"),
    ],
)
def test_arrays_must_fit_their_sorts(arrays, sorts, cause):
    with pytest.raises(InvalidCertificate, match=cause):
        Data(arrays, sorts)


def test_a_nan_is_named_by_its_row():
    x = np.ones((BLOCK + 9, 2))
    x[BLOCK + 3, 1] = x[BLOCK + 5, 0] = np.nan
    with pytest.raises(InputError, match=f"row {BLOCK + 3},"):
        str(Data({"x": x}, {"x": "ik"}).datasets)


def test_the_digest_ignores_the_sign_of_zero():
    plus, minus = (Data({"y": [zero, 1.0]}, {"y": "i"}).datasets for zero in (0.0, -0.0))
    assert plus == minus


def test_an_average_reads_the_right_entries_of_three_axes():
    x = np.arange(18.0).reshape(3, 2, 3)
    mean = Data({"x": x}, {"x": "ijk"}).expand(E(V("x[i,0,1]") ** 3))
    assert mean == Poly.of(Fraction(1 + 7**3 + 13**3, 3))


@pytest.mark.parametrize("rows", [1, 8, 9, BLOCK + 17])
def test_a_subset_averages_its_own_rows(rows):
    y = np.arange(float(rows))
    data = Data({"y": y}, {"y": "i"})
    for marks in (y == 0, y % 3 == 0):
        subset = data.subset(bitmap(marks))
        assert subset.expand(E(V("y[i]"))) == Poly.of(
            Fraction(int(y[marks].sum()), int(marks.sum()))
        )
    with pytest.raises(InvalidCertificate, match="mark some"):
        data.subset(bitmap(y < 0))
    with pytest.raises(InvalidCertificate, match="no subsets"):
        subset.subset(subset.bitmap)
