"""`prove_many` gives what `prove` gives, in order."""

import os

import pytest

import sosproof as sos
from sosproof.search import batch

PROBLEMS = [
    ("x**2 + y**2 >= 2", ["x*y == 1"]),
    "x**2 >= 1",
    "x**4*y**2 + x**2*y**4 - 3*x**2*y**2 + 1 >= 0",
    "1/x**2 > 0",
]


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_are_checked(jobs):
    results = sos.prove_many(PROBLEMS, jobs=jobs, degree=6, time_limit=120)
    assert [r.status for r in results] == ["proved", "refuted", "undecided", "undecided"]
    assert sos.verify(results[0].certificate, *PROBLEMS[0]).degree == 2
    assert results[1].counterexample["x"] ** 2 < 1
    assert results[2].pseudo_expectation(PROBLEMS[2].removesuffix(">= 0")) < 0
    assert "denominator" in results[3].reason


def test_a_crash_loses_one_problem_only(monkeypatch):
    def work(statement, **_):
        if "crash" in statement.variables:
            os._exit(1)
        return "survived", None

    monkeypatch.setattr(batch, "_work", work)
    first, crashed, last = sos.prove_many(["x > 0", "crash > 0", "y > 0"], jobs=2)
    assert first.reason == last.reason == "survived"
    assert crashed.status == "undecided"
    assert "crashed" in crashed.reason


def test_an_empty_batch():
    assert sos.prove_many([]) == []


@pytest.mark.parametrize(
    ("problems", "options", "message"),
    [
        (["x**2 >= 0", "sin(x) >= 0"], {}, "problem 2"),
        ([("x >= 0", [], [])], {}, "pair"),
        ("x**2 >= 0", {}, "list"),
        ([], {"jobs": 0}, "jobs"),
    ],
)
def test_bad_input_is_refused_before_any_work(problems, options, message):
    with pytest.raises(sos.InputError, match=message):
        sos.prove_many(problems, **options)
