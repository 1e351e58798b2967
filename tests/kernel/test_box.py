"""A box bounds a minimum from above only if it holds a point of the setting."""

from dataclasses import replace
from fractions import Fraction as F

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosproof import InvalidCertificate
from sosproof.algebra.convert import to_objective
from sosproof.kernel.kinds import Minimum
from sosproof.kernel.statement import Hypothesis, Statement
from tests.kernel.steps import E, V, relation
from tests.kernel.test_kinds import check, rejected

NEAR, STEP = {"x": F("1.414")}, {"x": F("0.001")}


def box(objective, assume, point, *directions):
    return Minimum(*to_objective(objective, assume), point=point, directions=directions)


@pytest.mark.parametrize("equality", ["x**2 == 2", "2 == x**2"])
def test_an_irrational_point_gives_an_upper_bound(equality):
    assert check(box("x", [equality, "x > 1"], NEAR, STEP)).upper == F("1.415")
    assert check(box("-x", [equality], NEAR, STEP)).upper == F("-1.413")


def test_a_zero_on_a_face_counts_and_an_exact_equality_needs_no_direction():
    content = box("x + y", ["x == 2", "y == 3"], {"x": F(1), "y": F(3)}, {"x": F(1)}, {})
    assert check(content).upper == 5


def test_a_defined_name_is_a_coordinate():
    content = box("sqrt(2)", [], {"root1": NEAR["x"]}, {"root1": STEP["x"]})
    assert check(content).upper == F("1.415")
    rejected(replace(content, point={"root1": -NEAR["x"]}), "does not satisfy")


@pytest.mark.parametrize(
    ("assume", "directions", "reason"),
    [
        (["x**2 == 3"], [STEP], "not shown to cross"),
        (["x**2 == 2"], [{}], "not shown to cross"),
        (["x**2 == -2"], [{"x": F(100)}], "not shown to cross"),
        (["x == 1.414", "x == 1.4141"], [STEP, STEP], "not shown to cross"),
        (["x**2 == 2", "x == 1.414"], [STEP], "one direction for each"),
        (["x**2 == 2", "x <= 1.4141"], [STEP], "does not satisfy"),
        (["x**2 == 2", "x**2 != 2"], [STEP], "does not satisfy"),
        (["x**2 == 2", "y >= 0"], [STEP], "y has no value"),
        (["x**2 == 2"], [{"y": F(1)}], "no value"),
    ],
)
def test_false_boxes(assume, directions, reason):
    rejected(box("x", assume, NEAR, *directions), reason)


def test_a_schema_or_a_sum_has_no_box():
    root = Hypothesis(relation("x**2 == 2"))
    for options in ({"forall": ("x",)}, {"degree": 2}):
        setting = Statement(hypotheses=(replace(root, **options), Hypothesis(relation("x > 0"))))
        rejected(Minimum(setting, V("x"), point=NEAR, directions=(STEP,)), "no schema")
    mean = E(V("a[i]") ** 2)
    point = NEAR | dict.fromkeys(mean.atoms, F(-1))
    rejected(Minimum(Statement(hypotheses=(root,)), mean, None, (), point, (STEP,)), "no value")


@given(st.fractions(-3, 3, max_denominator=9), st.fractions(-2, 2, max_denominator=9))
def test_no_box_puts_the_bound_below_the_minimum(centre, step):
    try:
        upper = check(box("x", ["x**3 == 2"], {"x": centre}, {"x": step})).upper
    except InvalidCertificate:
        return
    assert upper**3 >= 2
