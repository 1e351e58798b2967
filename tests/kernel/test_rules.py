"""Each rule derives what it should, and rejects each way of misusing it."""

from dataclasses import dataclass
from math import inf

import numpy as np
import pytest
from flint import fmpq

from sosproof import InvalidCertificate
from sosproof.kernel.data import Data
from sosproof.kernel.poly import Poly
from sosproof.kernel.proof import Checker, Fact, Step
from sosproof.kernel.rules import (
    Assume,
    Average,
    Cancel,
    Case,
    Define,
    Discharge,
    Evaluate,
    Inspect,
    Reindex,
    Split,
    Substitute,
)
from sosproof.kernel.statement import Definition, Hypothesis, Relation
from sosproof.kernel.sums import Binding
from tests.kernel.steps import E, V, assume, combine, dot, gram, poly, relation, square, times

X_SQUARED = combine("x**2 >= 0", square("x"))


def derive(step, constants=(), **arrays):
    sorts = {name: "ik"[: np.ndim(a)] for name, a in arrays.items()}
    return Checker(constants, Data(arrays, sorts) if arrays else None)(step)


def rejected(step, reason, constants=(), **arrays):
    with pytest.raises(InvalidCertificate, match=reason):
        derive(step, constants, **arrays)


class TestAssume:
    def test_records_its_hypothesis(self):
        step = assume("x**3 > 1")
        assert derive(step) == Fact(frozenset([step.hypothesis]), relation("x**3 > 1"), 3)

    @pytest.mark.parametrize(("declared", "degree"), [(None, 2), (0, 2), (-5, 2), (6, 6)])
    def test_a_declared_degree_can_only_raise_it(self, declared, degree):
        assert derive(assume("c*x**2 >= 1", degree=declared), "c").degree == degree

    def test_malformed_hypotheses(self):
        with pytest.raises(InvalidCertificate, match="not one of"):
            Relation(V("x"), "<")
        with pytest.raises(InvalidCertificate, match="can be quantified"):
            assume(V("#k"), forall=("#k",))

    def test_a_rule_from_outside_the_kernel_is_rejected(self):
        @dataclass(eq=False)
        class Trust(Step):
            def derive(self, checker):
                return Fact(frozenset(), relation("False"), 0)

        rejected(combine("False", times(1, Trust())), "not part of the kernel")


class TestCombine:
    def test_squares_products_and_multiples(self):
        p, q, e = assume("x >= 0"), assume("y > 1"), assume("z**2 == 2")
        goal = "x*(y-1)*z**2 + 3*x - y*(z**2-2) >= 0"
        fact = derive(combine(goal, square("z", p, q), times(3, p), times("-y", e)))
        assert (fact.relation, fact.degree) == (relation(goal), 4)
        assert fact.hypotheses == {p.hypothesis, q.hypothesis, e.hypothesis}

    def test_degrees_start_at_zero_and_follow_the_highest_basis_element(self):
        assert derive(combine("0 == 0")).degree == derive(assume("1 > 0")).degree == 0
        assert derive(combine("1 + x**4 >= 0", gram(["1", "x**2"], [[1, 0], [0, 1]]))).degree == 4

    def test_the_identity_is_exact(self):
        rejected(combine("x**2 >= 1e-300", square("x")), "left over")
        rejected(combine("-x**2 >= 0", square("x")), "left over")

    def test_a_zero_pivot_needs_a_zero_row(self):
        rejected(combine("2*x*y >= 0", gram("xy", [[0, 1], [1, 0]])), "not positive semidefinite")

    def test_the_gram_matrix_fits_its_basis(self):
        rejected(combine("x**2 >= 0", gram("xy", [[1]])), "differ in size")
        rejected(combine("x**2 >= 0", gram("x", [[1, 0]])), "differ in size")
        rejected(combine("0 >= 0", gram("", [])), "differ in size")

    @pytest.mark.parametrize("premise", ["x >= 0", "x > 0"])
    @pytest.mark.parametrize("multiplier", ["-1", "-1/2", "y"])
    def test_an_inequality_takes_no_signed_multiplier(self, premise, multiplier):
        step = combine(f"({multiplier})*x >= 0", times(multiplier, assume(premise)))
        rejected(step, "only an equality")

    def test_an_equality_needs_equalities(self):
        assert derive(combine("x*y == 0", times("y", assume("x == 0")))).degree == 2
        rejected(combine("x == 0", times(1, assume("x >= 0"))), "only from multiples")
        rejected(combine("x + 1 == 0", times(1, assume("x == 0")), times(1)), "only from multiples")
        rejected(combine("x**2 == 0", square("x")), "only from multiples")

    @pytest.mark.parametrize("op", [">", "!="])
    def test_what_is_not_strict(self, op):
        p, q = assume("x > 0"), assume("y >= 0")
        rejected(combine(f"x**2 {op} 0", square("x")), "strictly positive")
        rejected(combine(f"x*y {op} 0", times(1, p, q)), "strictly positive")
        rejected(combine(f"x*z**2 {op} 0", square("z", p)), "strictly positive")
        rejected(combine(f"0 {op} 0", times(0, p)), "strictly positive")
        rejected(combine(f"x*z {op} 0", times(1, p, assume("z == 0"))), "strictly positive")
        rejected(combine(f"0 {op} 0"), "strictly positive")

    def test_what_is_strict(self):
        p, n = assume("x > 0"), assume("y != 0")
        assert derive(combine("x*y**2/2 + z**2 > 0", times("1/2", p, n), square("z"))).degree == 3
        assert derive(combine("-x != 0", times(1, p))).relation.op == "!="
        rejected(combine("-x > 0", times(1, p)), "left over")
        rejected(combine("z != 0", times(1, p)), "left over")
        rejected(combine("y > 0", times(1, n)), "left over")

    def test_a_premise_carries_the_degree_of_its_proof(self):
        boolean = assume("a**2 == a")
        low = combine("a >= 0", square("a"), times(-1, boolean))
        assert derive(combine("a*x**2 >= 0", square("x", low))).degree == 4


class TestCancel:
    def test_degree_is_kept_only_for_a_constant(self):
        step = Cancel(poly("x"), assume("c > 0"), assume("c*x >= 0", degree=4))
        assert (derive(step, "c").relation, derive(step, "c").degree) == (relation("x >= 0"), 4)
        assert len(derive(step).hypotheses) == 2
        assert derive(step).degree == inf

    def test_the_divisor_counts_at_the_degree_of_its_proof(self):
        step = Cancel(poly("x"), assume("c > 0", degree=6), assume("c*x >= 0"))
        assert derive(step, "c").degree == 6

    def test_a_contradiction_gives_a_claim_in_no_less_than_its_own_degree(self):
        assert derive(Cancel(poly("x**3"), assume("0 > 0"), combine("0 >= 0"))).degree == 3

    def test_a_divisor_is_strictly_positive(self):
        zero = combine("0 >= 0")
        rejected(Cancel(poly(-1), zero, zero), "strictly positive")
        rejected(Cancel(poly("x"), assume("c == 0"), assume("c*x == 0")), "strictly positive")

    @pytest.mark.parametrize("op", ["==", "!=", ">=", ">"])
    def test_a_non_zero_divisor_keeps_no_sign(self, op):
        step = Cancel(poly("x"), assume("c != 0"), assume(f"c*x {op} 0"))
        if op in ("==", "!="):
            assert derive(step).relation == relation(f"x {op} 0")
        else:
            rejected(step, "strictly positive")

    def test_the_product_is_checked(self):
        rejected(Cancel(poly("-x"), assume("c > 0"), assume("c*x >= 0")), "not c·q")


class TestSplit:
    @staticmethod
    def split(*conditions, proof=X_SQUARED):
        return Split(tuple(Case(relation(condition), proof) for condition in conditions))

    @pytest.mark.parametrize(
        "cases",
        [("y > 0", "y == 0", "y < 0"), ("y >= 0", "y < 0"), ("y == 0", "-y != 0"), ("y<=0", "y>0")],
    )
    def test_degree_is_kept_only_for_a_constant(self, cases):
        assert derive(self.split(*cases), "y").degree == 2
        assert derive(self.split(*cases)).degree == inf

    @pytest.mark.parametrize(
        "cases", [("y > 0", "y < 0"), ("y >= 0", "y == 0"), ("y <= 0",), ("y != 0", "y > 0")]
    )
    def test_every_sign_is_covered(self, cases):
        rejected(self.split(*cases), "leave out")

    def test_one_polynomial_and_one_conclusion(self):
        rejected(self.split("y >= 0", "z < 0"), "different polynomials")
        rejected(self.split(), "one conclusion")
        cases = (Case(relation(text), assume(text)) for text in ("y >= 0", "y < 0"))
        rejected(Split(tuple(cases)), "one conclusion")

    def test_a_case_discharges_only_its_own_condition(self):
        step = assume("y >= 0")
        assert derive(self.split("y >= 0", "y < 0", proof=step)).hypotheses == {step.hypothesis}
        both = [
            Case(relation(t), combine("y**2 >= 0", times(1, *[assume(t)] * 2)))
            for t in ("y >= 0", "y < 0")
        ]
        assert not derive(Split(tuple(both))).hypotheses

    def test_the_highest_case_sets_the_degree(self):
        low, high = (assume("x >= 0", degree=k) for k in (2, 4))
        cases = Case(relation("y >= 0"), low), Case(relation("y < 0"), high)
        assert derive(Split(cases), "y").degree == 4

    def test_a_case_does_not_discharge_a_schema(self):
        schema = assume("y >= 0", forall=("y",))
        assert derive(self.split("y >= 0", "y < 0", proof=schema)).hypotheses


class TestDefine:
    root = Definition("s", "root", (poly("x"),))
    body = combine("x >= 0", square("s"), times(-1, assume("s**2 == x")))

    def test_the_definition_is_discharged(self):
        domain = assume("x >= 0", degree=4)
        step = Define(self.root, self.body, domain)
        assert derive(step, "x") == Fact(frozenset([domain.hypothesis]), relation("x >= 0"), 4)
        assert derive(step).degree == inf

    def test_a_radicand_is_proved_non_negative(self):
        rejected(Define(self.root, self.body), "needs a proof")
        rejected(Define(self.root, self.body, X_SQUARED), "needs a proof")

    def test_the_name_is_new(self):
        domain = assume("x >= 0")
        rejected(Define(self.root, assume("s >= 0"), domain), "in the conclusion")
        smuggled = combine("x >= 1", times(1, assume("s**2 >= 1")), times(-1, assume("s**2 == x")))
        rejected(Define(self.root, smuggled, domain), "not arbitrary")
        rejected(Define(self.root, self.body, domain), "data are fixed", s=2.0)
        with pytest.raises(InvalidCertificate, match="by itself"):
            Definition("s", "max", (poly("s + 1"), poly(0)))

    @pytest.mark.parametrize(
        ("function", "arguments", "value"),
        [
            ("inv", [-4], "-1/4"),
            ("abs", [-4], 4),
            ("root", [4], 2),
            ("min", [3, 5], 3),
            ("max", [3, 5], 5),
        ],
    )
    def test_the_relations_single_out_the_value(self, function, arguments, value):
        definition = Definition("s", function, tuple(map(poly, arguments)))

        def satisfies(s):
            values = [(r.op, r.poly.map(lambda _: poly(s)).value) for r in definition.relations]
            return all(v == 0 if op == "==" else v >= 0 for op, v in values)

        assert [s for s in (*range(-6, 7), "-1/4", "1/4") if satisfies(s)] == [value]

    @pytest.mark.parametrize(
        "fields",
        [
            ("s", "sin", (V("x"),)),
            ("s", "min", (V("x"),)),
            ("s[1]", "abs", (V("x"),)),
            ("s", "root", (V("x"),), 0),
        ],
    )
    def test_malformed_definitions(self, fields):
        with pytest.raises(InvalidCertificate):
            Definition(*fields)


class TestDischarge:
    def test_a_schema_needs_a_proof_of_its_degree(self):
        schema = Hypothesis(relation("x**2 >= 0"), ("x",), 2)
        assert derive(Discharge(schema, X_SQUARED, Assume(schema))) == derive(X_SQUARED)
        merely_true = TestSplit.split("x >= 0", "x < 0")
        assert derive(Discharge(schema, merely_true, Assume(schema))).degree == inf

    def test_one_instance_does_not_prove_a_schema(self):
        schema = Hypothesis(relation("x >= 0"), ("x",))
        rejected(Discharge(schema, assume("x >= 0"), Assume(schema)), "not arbitrary")

    def test_the_lemma_is_the_hypothesis(self):
        false = assume("False")
        rejected(Discharge(false.hypothesis, X_SQUARED, false), "not the hypothesis")

    def test_a_hypothesis_cannot_discharge_itself(self):
        false = assume("False")
        assert derive(Discharge(false.hypothesis, false, false)).hypotheses == {false.hypothesis}


class TestAverage:
    def test_variance_is_non_negative(self):
        f = V("f[i]")
        fact = derive(Average(combine((f - E(f)) ** 2, square(f - E(f)))))
        assert fact == Fact(frozenset(), Relation(E(f**2) - E(f) ** 2), 2)

    def test_an_averaged_index_is_not_free_in_the_hypotheses(self):
        rejected(Average(assume(V("x[i]"))), "not arbitrary")
        assert derive(Average(assume(V("x[i]"), forall=("i",)))).relation.poly == E(V("x[i]"))

    def test_non_zero_terms_can_cancel(self):
        rejected(Average(assume(Relation(V("x[i]"), "!="), forall=("i",))), "zero sum")

    @pytest.mark.parametrize("index", ["3", "i'0", ""])
    def test_only_a_free_index(self, index):
        rejected(Average(X_SQUARED, index), "not an index")

    def test_other_sorts_are_summed(self):
        assert derive(Average(combine("1 > 0", times(1)), "k")).relation == Relation(V("#k"), ">")


class TestReindex:
    each = assume(V("a[i]"), forall=("i",))

    def test_to_an_index_or_a_row(self):
        assert derive(Reindex(self.each, {"i": "i2"})).relation.poly == V("a[i2]")
        assert derive(Reindex(self.each, {"i": "2"}), y=[0, 0, 0]).relation.poly == V("a[2]")

    def test_a_row_is_inside_the_data(self):
        rejected(Reindex(self.each, {"i": "3"}), "outside the data", y=[0, 0, 0])
        rejected(Reindex(self.each, {"i": "0"}), "needs data")
        rejected(Reindex(self.each, {"k": "0"}), "no data fix", y=[0])

    @pytest.mark.parametrize("names", [{"i": "k"}, {"i": "i'0"}, {"i": "-1"}, {"0": "1"}])
    def test_sorts_are_kept(self, names):
        rejected(Reindex(self.each, names), "not an index", y=[0, 0])

    def test_the_index_is_arbitrary(self):
        rejected(Reindex(assume(V("a[i]")), {"i": "i2"}), "not arbitrary")


class TestSubstitute:
    def test_degrees_multiply(self):
        fact = derive(Substitute(X_SQUARED, (Binding("x", poly("y**3 - 1")),)))
        assert (fact.relation, fact.degree) == (relation("(y**3 - 1)**2 >= 0"), 6)
        assert derive(Substitute(X_SQUARED, (Binding("x", poly(2)),))).degree == 2

    def test_a_variable_for_a_constant_has_no_degree(self):
        assert derive(Substitute(X_SQUARED, (Binding("x", V("y")),)), "x").degree == inf
        assert derive(Substitute(X_SQUARED, (Binding("x", V("y")),)), "xy").degree == 0

    def test_the_symbol_is_absent_from_the_hypotheses(self):
        flip = (Binding("v", -V("v")),)
        rejected(Substitute(assume("v >= 0"), flip), "not arbitrary")
        rejected(Substitute(assume(E(V("v[i]"))), flip), "not arbitrary")
        assert derive(Substitute(assume("v >= 0", forall=("v",)), flip)).relation.poly == -V("v")

    def test_data_and_sizes_are_not_symbols(self):
        known = Evaluate(E(V("y[i]")))
        rejected(Substitute(known, (Binding("y", poly(0), ("i",)),)), "data are fixed", y=[1.0])
        with pytest.raises(InvalidCertificate, match="not a symbol"):
            Binding("#k", poly(-1))

    def test_no_index_is_captured(self):
        f = V("f[i]")
        linear = assume(Relation(E(V("g[i]") * f), "=="), forall=("g",))
        constant_in_its_slot = (Binding("g", f, ("i1",)),)
        assert derive(Substitute(linear, constant_in_its_slot)).relation.poly == f * E(f)

    def test_slots_match(self):
        rejected(Substitute(X_SQUARED, (Binding("x", V("f[i]"), ("i",)),)), "count of slots")
        for slots in [("i", "i"), ("0",)]:
            with pytest.raises(InvalidCertificate, match="distinct indices"):
                Binding("f", poly(1), slots)


class TestEvaluate:
    def test_machine_integers_do_not_overflow(self):
        term = E(V("y[i]") ** 4)
        assert derive(Evaluate(term), y=np.array([2**16], np.int32)).relation.poly == term - 2**64

    def test_a_float_is_its_binary_value(self):
        value = V("y[0]") - derive(Evaluate(V("y[0]")), y=[0.1]).relation.poly
        assert value == Poly.of(fmpq(3602879701896397, 2**55))

    def test_sums_are_written_out(self):
        term = E(V("a[i]") * dot("w[k]", "x[i,k]")) + V("#k")
        fact = derive(Evaluate(term), x=[[1, 2], [3, 4]])
        expected = poly("(a[0]*(w[0] + 2*w[1]) + a[1]*(3*w[0] + 4*w[1]))/2 + 2")
        assert (fact.relation, fact.degree) == (Relation(term - expected, "=="), 2)

    @pytest.mark.parametrize("atom", ["x[2,0]", "x[0,2]", "x[0]", "x", "{x[i'0,2]}", "{x[i'0]}"])
    def test_entries_are_inside_the_data(self, atom):
        rejected(Evaluate(V(atom)), "outside the data", x=[[1, 2], [3, 4]])

    def test_a_free_index_has_no_value(self):
        rejected(Evaluate(V("y[i]")), "free index", y=[1.0])


class TestInspect:
    def test_every_position_is_checked(self):
        above = Relation(V("x[i,k]") - V("y[i]"))
        assert derive(Inspect(above), x=[[1, 2], [3, 4]], y=[1, 3]) == Fact(frozenset(), above, 0)
        rejected(Inspect(above), "does not satisfy", x=[[1, 2], [3, 2]], y=[1, 3])
        rejected(Inspect(Relation(above.poly, ">")), "does not satisfy", x=[[2, 1]], y=[1])

    def test_only_data_have_values(self):
        rejected(Inspect(Relation(V("a[i]") * V("y[i]"))), "has no value", y=[1.0])
        rejected(Inspect(Relation(V("y[k]"))), "no data fix", y=[1.0])
