"""The kind "completion" at the edges of machine arithmetic, and on each form of table."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sosproof import InputError, InvalidCertificate
from sosproof.kernel.completion import Completion, observed_entries
from sosproof.kernel.data import Data
from tests.kernel.test_kinds import check


def bounds(table, dual, scale=1, left=((0,),), right=((0,),), delta=0, unit=1):
    shape, *entries = observed_entries(table)
    (dataset,) = Data({"M": np.column_stack(entries)}, {"M": "ik"}).datasets
    factor = np.zeros((min(shape),) * 2, np.int64)
    dual, left, right = (np.array(matrix, np.int64) for matrix in ([dual], left, right))
    content = Completion(dataset, Fraction(delta), dual, scale, factor, Fraction(unit), left, right)
    return check(content, data=table)


@pytest.mark.parametrize("row", [[-(2**32)], [2**31] * 2, [2**31] * 3, [2**30] * 9, [1, 2**32]])
def test_a_sum_of_products_does_not_wrap_around(row):
    assert bounds([[0.0]], [0], left=[row], right=[row]).upper == 2 * sum(n * n for n in row)


def test_the_least_miss_is_repaired_and_lengths_are_rounded_up():
    tiny = Fraction(1, 2**53)
    assert bounds([[0.5]], [0], delta=Fraction(1, 2) - tiny).upper == tiny
    both = bounds([[0.5, 0.5]], [0, 0], right=[[0], [0]], delta=Fraction(1, 2) - tiny)
    assert both.upper == 2 * tiny


def test_a_norm_just_over_one_is_rejected_where_floats_would_round_it():
    with pytest.raises(InvalidCertificate, match="norm at most 1"):
        bounds([[1.0, 1.0]], [10**8, 1], 10**8, right=[[0], [0]])


@pytest.mark.parametrize("options", [{"scale": 0}, {"unit": 0}, {"unit": -1}, {"delta": -1}])
def test_the_scales_are_positive(options):
    with pytest.raises(InvalidCertificate, match="must be"):
        bounds([[1.0]], [0], **options)


@pytest.mark.parametrize(
    "table",
    [
        np.ma.masked_equal([[0, 7, 1], [7, 2, 3]], 7),
        pd.DataFrame([[0, None, 1], [None, 2, 3]], dtype="Int64"),
        sparse.coo_array(([3, 0, 2, 1], ([1, 0, 1, 0], [2, 0, 1, 2]))),
    ],
)
def test_each_form_of_table_observes_the_same_entries(table):
    shape, *entries = observed_entries(table)
    assert shape == (2, 3)
    assert np.array(entries).tolist() == [[0, 0, 1, 1], [0, 2, 1, 2], [0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (sparse.eye_array(2), "DIA"),
        (sparse.coo_array(([1, 2, 3], ([0, 1, 1], [0, 1, 1]))), "twice"),
        ([1.0], "2 axes"),
        ([[np.inf]], "infinity"),
    ],
)
def test_a_table_that_cannot_be_read_exactly(table, cause):
    with pytest.raises(InputError, match=cause):
        observed_entries(table)
