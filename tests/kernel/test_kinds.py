"""A certificate shows its own statement and nothing else."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import sosproof as sos
from sosproof import Certificate, InvalidCertificate
from sosproof.algebra.convert import to_objective, to_statement
from sosproof.kernel.data import Data
from sosproof.kernel.kinds import All, Counterexample, Inequality, Minimum, Theorem
from sosproof.kernel.no_proof import NoProof
from sosproof.kernel.rules import Evaluate
from sosproof.kernel.statement import Definition, Hypothesis, Relation, Statement
from tests.kernel.steps import E, V, assume, combine, poly, relation, square, times

CLAIM, GIVEN = "x**2 + y**2 >= 2", ["x*y == 1", "x > 0"]
PROOF = combine(CLAIM, square("x - y"), times(2, assume("x*y == 1")))
PROVED = Inequality(to_statement(CLAIM, GIVEN), (PROOF,))
PARABOLA = Minimum(
    *to_objective("x**2 - 2*x", ["x >= 0"]),
    Fraction(-1),
    (combine("x**2 - 2*x >= -1", square("x - 1")),),
    {"x": Fraction(1, 2)},
)


def check(content, *args, **options):
    """Verify after a trip through the file."""
    return sos.verify(Certificate.loads(Certificate(content).dumps()), *args, **options)


def rejected(content, reason, *args, **options):
    with pytest.raises(InvalidCertificate, match=reason):
        check(content, *args, **options)


class TestInequality:
    def test_the_statement_may_be_written_another_way(self):
        shown = check(PROVED, "2 ≤ y^2 + x^2", ["0 < x", "1 = y*x"])
        assert (shown.kind, shown.degree) == ("inequality", 2)
        assert str(shown) == "⊢₂ x**2 + y**2 >= 2\n  given x*y == 1\n  given x > 0"

    @pytest.mark.parametrize(
        "claim", ["x**2 + y**2 >= 3", "x**2 + y**2 > 2", "x**2 + y**2 <= 2", f"{CLAIM} and x > 1"]
    )
    def test_another_claim(self, claim):
        rejected(PROVED, "another claim", claim, GIVEN)

    @pytest.mark.parametrize(
        "given", [None, [], GIVEN[:1], [*GIVEN, "y > 0"], ["x*y == 1", "x < 0"]]
    )
    def test_other_hypotheses(self, given):
        rejected(PROVED, "other hypotheses", CLAIM, given)

    def test_hypotheses_are_compared_without_a_claim(self):
        assert check(PROVED, assume=GIVEN).kind == "inequality"
        rejected(PROVED, "other hypotheses", assume=[])

    def test_a_smuggled_hypothesis(self):
        rejected(Inequality(to_statement("False"), (assume("False"),)), "not a hypothesis")

    def test_a_schema_is_not_its_instance(self):
        schema = Hypothesis(relation("x >= 0"), ("x",))
        proof = (assume("x >= 0", forall=("x",)),)
        rejected(Inequality(to_statement("x >= 0", ["x >= 0"]), proof), "not a hypothesis")
        stated = Inequality(Statement((schema.relation,), (schema,)), proof)
        rejected(stated, "other hypotheses", "x >= 0", ["x >= 0"])

    def test_every_goal_has_its_own_proof(self):
        rejected(replace(PROVED, proofs=()), "1 goals have 0 proofs")
        rejected(replace(PROVED, proofs=(assume("x > 0"),)), "a proof shows")
        rejected(Inequality(Statement(), ()), "claims nothing")

    def test_a_domain_is_proved_without_its_own_definition(self):
        statement = to_statement("sqrt(x) >= 0")
        circular = combine("x >= 0", square("root1"), times(-1, assume("root1**2 == x")))
        rejected(Inequality(statement, (circular, assume("root1 >= 0"))), "not a hypothesis")
        given = to_statement("sqrt(x) >= 0", ["x >= 0"])
        assert check(Inequality(given, (assume("x >= 0"), assume("root1 >= 0")))).degree == 1

    def test_a_definition_is_not_a_free_variable(self):
        content = Inequality(to_statement("abs(x) >= x"), (assume("abs1 >= x"),))
        rejected(content, "other definitions", "abs1 >= x")

    def test_definitions_are_not_circular_or_repeated(self):
        s, t = Definition("s", "abs", (poly("t + 1"),)), Definition("t", "abs", (poly("s + 1"),))
        for fields in [
            {"definitions": (s, t)},
            {"definitions": (s, s)},
        ]:
            with pytest.raises(InvalidCertificate, match="not a new name"):
                Statement(**fields)

    def test_a_defined_name_is_constant_only_if_its_arguments_are(self):
        s = Definition("s", "max", (poly("t + 1"), poly(0)))
        assert Statement(definitions=(s,), constants=("s", "t")).variables == ["t"]
        with pytest.raises(InvalidCertificate, match="s varies"):
            Statement(definitions=(s,), constants=("s",))

    def test_constants_are_part_of_the_statement(self):
        cheap = replace(PROVED, statement=replace(PROVED.statement, constants=("x", "y")))
        rejected(cheap, "other constants", CLAIM, GIVEN)

    def test_a_claimed_degree_that_is_too_low(self):
        assert check(Theorem(PROVED.statement, PROVED.proofs, "AM-GM", 2)).kind == "theorem"
        rejected(Theorem(PROVED.statement, PROVED.proofs, "AM-GM", 1), "degree 2, not 1")

    def test_the_highest_claim_sets_the_degree(self):
        proofs = combine("1 > 0", times(1)), combine("x**4 >= 0", square("x**2"))
        assert check(Inequality(to_statement("1 > 0 and x**4 >= 0"), proofs)).degree == 4
        constant = Theorem(to_statement("1 > 0"), proofs[:1], "one", 0)
        assert (check(constant).degree, check(All((constant, PROVED))).degree) == (0, 2)

    def test_false_and_roots_are_printed_as_they_are_meant(self):
        text = str(to_statement("False", ["-2 >= 0", "sqrt(x) > 0", "sqrt(x)**(1/3) > 0"]))
        assert text.startswith("False\n  given 0 >= 2")
        assert text.endswith("root1 = sqrt(x)\n  where root2 = (root1)**(1/3)")

    def test_it_has_no_bounds_and_no_data(self):
        rejected(PROVED, "no upper bound", at_most=4)
        rejected(PROVED, "no lower bound", at_least=-4)
        rejected(PROVED, "not about data", data=[[1.0]])
        rejected(PROVED, "not minimum", kind="minimum")


class TestData:
    X, y = np.array([[1.0, 2.0], [3.0, 0.0]]), np.array([1.0, 2.0])
    datasets = Data({"x": X, "y": y}, {"x": "ik", "y": "i"}).datasets
    mean = E(V("y[i]"))
    content = Inequality(
        Statement((Relation(mean - Fraction(3, 2), "=="),), data=datasets), (Evaluate(mean),)
    )

    def test_any_form_of_the_same_numbers(self):
        forms = [
            (self.X, self.y),
            ([[1, 2], [3, -0.0]], [1, 2]),
            {"y": self.y, "x": np.asfortranarray(self.X)},
        ]
        assert {check(self.content, data=data).kind for data in forms} == {"inequality"}

    @pytest.mark.parametrize(
        "data",
        [(np.nextafter(X, X + np.eye(2) * [1, 0]), y), (X, y[::-1]), (X[:1], y[:1]), (X.T, y)],
    )
    def test_other_data(self, data):
        rejected(self.content, "other data", data=data)

    def test_data_are_bound_one_to_one(self):
        twice = Statement(self.content.statement.claims, data=self.datasets[1:] * 2)
        rejected(replace(self.content, statement=twice), "name of its own", data=(self.y, self.y))
        rejected(self.content, "other data", data=Data({"x": self.X}, {"x": "ik"}))

    def test_missing_data(self):
        rejected(self.content, "pass them too")
        rejected(self.content, r"about the arrays \(x, y\)", data=self.X)
        rejected(self.content, "about x, y", data={"x": self.X})


class TestCounterexample:
    @staticmethod
    def at(claim, given=(), **point):
        return Counterexample(
            to_statement(claim, given), {v: Fraction(n) for v, n in point.items()}
        )

    def test_it_never_passes_for_a_proof(self):
        content = self.at("x**2 > 0", x=0)
        assert str(check(content)).startswith("FALSE at x = 0")
        rejected(content, "proves no such claim", "x**2 > 0")
        rejected(All((content,)), "proves no such claim", "x**2 > 0")
        assert check(content, "x**2 > 0", kind="counterexample").parameters == {"x": 0}

    def test_the_claim_fails_and_the_hypotheses_hold(self):
        rejected(self.at("x**2 >= 0", x=0), "does not fail")
        for given in ["x > 0", "x != 0", "x == 1", "x <= -1e-99"]:
            rejected(self.at("False", [given], x=0), "does not satisfy")
        rejected(self.at("x*y > 0", x=0), "y has no value")

    def test_one_claim_of_several_may_fail(self):
        assert check(self.at("0 < x < 1", ["x >= 0", "x != 0"], x=1)).kind == "counterexample"
        assert check(self.at("False", ["x == 1", "x > 0"], x=1)).kind == "counterexample"

    def test_every_term_is_defined(self):
        rejected(self.at("1/x > 0", x=0), "does not satisfy")
        rejected(self.at("sqrt(x) > 5", x=-1), "does not satisfy")
        rejected(self.at("abs(x) >= 0", x=1, abs1=-1), "defined, not chosen")

    @pytest.mark.parametrize(
        ("term", "below", "above"),
        [
            ("sqrt(x)", "1.41421356237", "1.41421356238"),
            ("1/(1 - x**(1/3))", "-3.8474", "-3.8473"),
            ("abs(1 - sqrt(x))*min(x, -1) + max(x, sqrt(5))", "1.8218", "1.8219"),
        ],
    )
    def test_irrational_values_are_enclosed(self, term, below, above):
        assert check(self.at(f"{term} <= {below}", x=2)).kind == "counterexample"
        assert check(self.at(f"{term} >= {above}", x=2)).kind == "counterexample"
        rejected(self.at(f"{below} <= {term} <= {above}", x=2), "does not fail")

    @pytest.mark.parametrize("op", ["==", "<=", ">="])
    def test_an_enclosure_never_refutes_an_identity(self, op):
        for identity in [
            "sqrt(x)**2 {} x",
            "1/sqrt(x) {} sqrt(x)/x",
            "abs(-sqrt(x))**2 {} x",
            "min(sqrt(x), 9)**2 {} x",
            "sqrt(sqrt(x))**4 {} x",
        ]:
            rejected(self.at(identity.format(op), x=2), "does not fail")
        assert check(self.at("sqrt(x) > 3/2", x="9/4")).kind == "counterexample"

    @pytest.mark.parametrize("options", [{"forall": ("x",)}, {"degree": 2}])
    def test_a_point_is_no_evidence_for_a_schema(self, options):
        statement = Statement((relation("False"),), (Hypothesis(relation("x >= 0"), **options),))
        rejected(Counterexample(statement, {"x": Fraction(1)}), "a point cannot show")

    def test_a_sum_is_not_chosen(self):
        mean = E(V("f[i]") ** 2)
        rejected(
            Counterexample(Statement((Relation(mean),)), {min(mean.atoms): Fraction(-1)}),
            "no value",
        )

    def test_data_do_not_make_a_symbol_an_index(self):
        every = Hypothesis(relation("i >= 0"), ("i",))
        statement = Statement(
            (relation("False"),), (every,), data=Data({"y": [1]}, {"y": "i"}).datasets
        )
        rejected(Counterexample(statement, {"i": Fraction(1)}), "a point cannot show", data=[1])

    def test_every_row_is_checked(self):
        rows = Hypothesis(Relation(V("a[i]") - V("y[i]")), ("i",))
        data = Data({"y": [1, 2]}, {"y": "i"})
        statement = Statement((relation("False"),), (rows,), data=data.datasets)
        assert check(Counterexample(statement, {"a[0]": 1, "a[1]": 2}), data=[1, 2]).kind
        rejected(Counterexample(statement, {"a[0]": 1, "a[1]": 1}), "does not satisfy", data=[1, 2])


class TestMinimum:
    def test_both_bounds_are_derived(self):
        shown = check(PARABOLA, "x**2 - 2*x", ["x >= 0"], at_least=-1, at_most=-0.75)
        assert (shown.lower, shown.upper) == (-1, Fraction(-3, 4))
        assert check(PARABOLA, "x**2 - 2*x >= -1", ["x >= 0"]).kind == "minimum"

    def test_false_bounds(self):
        rejected(replace(PARABOLA, lower=Fraction(-9, 10)), "a proof shows")
        rejected(replace(PARABOLA, point={"x": Fraction(-1)}), "does not satisfy")
        rejected(replace(PARABOLA, lower=None, point=None), "no bound")
        rejected(PARABOLA, "no lower bound", at_least=-0.999)
        rejected(PARABOLA, "no upper bound", at_most=-0.751)
        rejected(PARABOLA, "another objective", "x**2", ["x >= 0"])

    def test_a_point_proves_no_claim(self):
        attained = replace(PARABOLA, lower=None, proofs=())
        rejected(attained, "another claim", "x**2 - 2*x >= -1", ["x >= 0"])
        rejected(replace(attained, setting=to_statement("False")), "no claims of its own")

    def test_an_irrational_value_is_rounded_up(self):
        upper = check(Minimum(*to_objective("sqrt(x)"), point={"x": Fraction(2)})).upper
        assert 2 < upper**2 < 2 + Fraction(1, 10**30)


class TestNoProof:
    @staticmethod
    def moments(claim, given, degree, values):
        return NoProof(to_statement(claim, given), degree, poly(values))

    def test_a_true_claim_that_needs_a_higher_degree(self):
        content = self.moments("False", ["a**2 == a", "2*a == 1"], 1, "1 + a/2")
        assert check(content).kind == "no_proof"
        rejected(content, "proves no such claim", "False", ["a**2 == a", "2*a == 1"])
        rejected(replace(content, degree=2, moments=poly("1 + a/2 + a**2/2")), "do not respect")

    def test_the_kernel_builds_the_basis(self):
        rejected(self.moments("x**2 >= 0", [], 2, "1 - x**2"), "negative on a square")
        rejected(self.moments("x**2 >= 2*x - 1", [], 2, "1 + x"), "negative on a square")

    def test_hypotheses_and_their_products_count(self):
        rejected(self.moments("x >= 0", ["x > 0"], 1, "1 - x"), "negative on a square")
        rejected(
            self.moments("x**2 <= 1", ["-1 <= x <= 1"], 2, "1 + 2*x**2"), "negative on a square"
        )
        rejected(self.moments("abs(x) >= x", [], 1, "1 + x"), "negative on a square")
        rejected(
            self.moments("x**3 >= 0", ["x >= 0"], 3, "1 + x**2 - x**3"), "negative on a square"
        )

    @pytest.mark.parametrize("claim", ["x >= 0", "x == 0", "x > 0", "x != 1"])
    def test_the_claim_is_violated(self, claim):
        rejected(self.moments(claim, [], 2, "1"), "do not violate")

    @pytest.mark.parametrize("strict", ["x > 0", "x != 0"])
    def test_a_strict_hypothesis_is_positive(self, strict):
        rejected(self.moments("False", [strict, "x == 0"], 2, "1"), "not positive")
        assert check(self.moments("x < 0", [strict], 2, "1 + x + x**2")).degree == 2

    def test_terms_above_the_degree_do_not_count(self):
        assert check(self.moments("x**2 <= 1", ["-1 <= x <= 1"], 1, "1 + 2*x**2")).degree == 1
        assert check(self.moments("x**3 >= 0", ["x >= 0"], 2, "1 + x**2 - x**3")).degree == 2

    @pytest.mark.parametrize("options", [{"forall": ("x",)}, {"degree": 2}])
    def test_a_schema_is_not_flat(self, options):
        statement = Statement((relation("x <= 0"),), (Hypothesis(relation("x >= 0"), **options),))
        rejected(NoProof(statement, 1, poly("1 + x")), "not flat")

    def test_it_is_normalised_and_flat(self):
        rejected(self.moments("1 >= 0", [], -2, "-1"), "out of range")
        rejected(self.moments("1 >= 0", [], 0, "-1"), "sends 1 to 1")
        rejected(self.moments("x >= 0 and x <= 0", [], 1, "1 - x"), "one claim")
        constant = replace(to_statement("x**2 >= 0"), constants=("x",))
        rejected(NoProof(constant, 0, poly("1 - x**2")), "not flat")


class TestAll:
    def test_a_claim_picks_its_part(self):
        both = All((PROVED, PARABOLA))
        assert [part.kind for part in check(both).parts] == ["inequality", "minimum"]
        assert check(both, "x**2 - 2*x", ["x >= 0"]).lower == -1

    def test_every_part_is_checked(self):
        rejected(All((PROVED, replace(PROVED, proofs=()))), "0 proofs", CLAIM, GIVEN)
        rejected(All(()), "a collection")
        rejected(All((PROVED, All((PROVED,)))), "a collection")
