"""Stored certificates of every kind still open, and no small change makes one prove a falsehood."""

from dataclasses import replace

import pytest

import sosproof as sos
from sosproof import Certificate
from sosproof.algebra.convert import to_statement
from sosproof.kernel.registry import KINDS, RULES
from tests.assurance.oracle import confirmed, true_statement
from tests.assurance.tamper import tamper
from tests.fixtures.stored import DATA, FIXTURES

PATHS = sorted(FIXTURES.glob("*.json"))
each_fixture = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def test_the_fixtures_cover_every_kind_and_rule():
    assert {Certificate.load(path).kind for path in PATHS} == {*KINDS}
    text = "".join(path.read_text("utf-8") for path in PATHS)
    assert [rule for rule in RULES if f'"rule":"{rule}"' not in text] == []


@each_fixture
def test_it_opens_whole_and_is_true(path):
    certificate, data = Certificate.load(path), DATA.get(path.stem)
    assert certificate.dumps() == path.read_text("utf-8")
    assert confirmed(sos.verify(path, data=data), certificate.content, data)


@each_fixture
def test_mutants_are_rejected_or_true(path):
    assert tamper(path, 100, seed=1)["rejected"] > 40


def test_the_oracle_notices_false_statements():
    assert not true_statement(to_statement("x**2 >= x", ["x >= 0"]))
    assert not true_statement(to_statement("1/x**2 >= 0"))
    for kind in ("hypercontractivity", "trimmed_optimum", "radius", "completion", "minimum"):
        certificate, data = Certificate.load(FIXTURES / f"{kind}.json"), DATA.get(kind)
        shown = certificate.check(data)
        assert not confirmed(replace(shown, upper=shown.upper / 2), certificate.content, data)
