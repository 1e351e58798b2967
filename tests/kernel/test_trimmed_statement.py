"""A certificate of kind "trimmed_optimum" is about least trimmed squares and no other program."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from sosproof.kernel.data import Data
from sosproof.kernel.kinds import Minimum
from sosproof.kernel.statement import Definition, Statement
from sosproof.kernel.trimmed import TrimmedOptimum, trimmed_program
from tests.kernel.steps import V
from tests.kernel.test_kinds import check, rejected

X, Y = np.array([[1.0], [2], [3]]), np.array([4.0, 9, 50])
DATASETS = Data({"x": X, "y": Y}, {"x": "ik", "y": "i"}).datasets


def attained(h, intercept=True, a=(1, 1, 0), **setting):
    hypotheses, objective = trimmed_program(3, h, intercept)
    point = {"w[0]": 2, "b": 1} | {f"a[{i}]": mark for i, mark in enumerate(a)}
    statement = Statement(hypotheses=tuple(hypotheses), data=DATASETS, **setting)
    minimum = Minimum(statement, objective, point={k: Fraction(v) for k, v in point.items()})
    return TrimmedOptimum(h, intercept, minimum)


def test_the_objective_is_the_kept_squared_residuals_over_all_rows():
    assert check(attained(2), data=(X, Y)).upper == Fraction(1 + 16, 3)
    assert check(attained(2, False), data=(X, Y)).upper == Fraction(4 + 25, 3)
    assert check(attained(1, a=(1, 0, 0)), data=(X, Y)).upper == Fraction(1, 3)
    assert check(attained(3, a=(1, 1, 1)), data=(X, Y)).parameters["h"] == 3


@pytest.mark.parametrize("a", [(1, 0, 0), (2, 0, 0), (1, "1/2", "1/2"), (-1, 1, 1)])
def test_the_marks_are_boolean_and_enough(a):
    rejected(attained(2, a=a), "does not satisfy", data=(X, Y))


@pytest.mark.parametrize(
    "content",
    [
        replace(attained(2), h=3),
        replace(attained(2), intercept=False),
        attained(0),
        attained(2, constants=("b",)),
        attained(2, definitions=(Definition("s", "abs", (V("b"),)),)),
    ],
)
def test_another_program(content):
    rejected(content, "not least trimmed squares", data=(X, Y))


def test_the_data_are_x_then_y():
    minimum = (content := attained(2)).minimum
    swapped = replace(minimum, setting=replace(minimum.setting, data=DATASETS[::-1]))
    rejected(replace(content, minimum=swapped), "the data must be", data=(Y, X))
