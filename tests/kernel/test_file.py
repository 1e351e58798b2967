"""The certificate file: stable bytes, and a clear refusal of anything else."""

import json
import subprocess
import sys
from fractions import Fraction

import pytest

import sosproof as sos
from sosproof import Certificate
from sosproof.kernel.errors import UnreadableCertificate
from sosproof.kernel.files import write_atomically
from sosproof.kernel.kinds import Inequality, Minimum
from sosproof.kernel.rules import Substitute
from sosproof.kernel.statement import Statement
from sosproof.kernel.sums import Binding
from tests.kernel.steps import combine, poly, times
from tests.kernel.test_kinds import CLAIM, PROOF, PROVED, check

TEXT = Certificate(PROVED).with_notes(source="γ").dumps()
SQUARE = ("steps", 1, "terms", 0, "square")


def changed(path, value):
    document = node = json.loads(TEXT)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return json.dumps(document)


def test_bytes_are_stable(tmp_path):
    Certificate.loads(TEXT).save(tmp_path / "c.json")
    assert (tmp_path / "c.json").read_bytes() == TEXT.encode()
    assert Certificate.load(tmp_path / "c.json").notes == {"source": "γ"}
    assert sos.verify(str(tmp_path / "c.json")).degree == 2


def test_a_note_is_any_text():
    notes = {"delimiter": "\t", "column": "a\u00a0b\n"}
    assert Certificate.loads(Certificate(PROVED, notes).dumps()).notes == notes


def test_a_long_chain_of_steps_is_not_nesting():
    proof = PROOF
    for _ in range(3000):
        proof = combine(PROOF.goal, times(1, proof))
    assert (
        Certificate.loads(Certificate(Inequality(PROVED.statement, (proof,))).dumps()).degree == 2
    )


def test_every_truncation_is_refused():
    for length in range(len(TEXT.encode()) - 1):
        with pytest.raises(UnreadableCertificate):
            Certificate.loads(TEXT.encode()[:length])


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("version",), 2, "format version 2"),
        (("version",), True, "format version True"),
        (("format",), "other", "not a sosproof"),
        (("extra",), 1, "its fields"),
        (("notes", "source"), 1, "text to text"),
        (("steps", 0, "hypothesis", "name"), "\x1b[2J", "control character"),
        ((*SQUARE, "gram", "rows"), ["9" * 19_999] + [""] * 399, "limit of work"),
        (("polynomials", 0), {"x" * 1000: "1"}, "length of a name"),
        (("polynomials", 0), {"x²": "1"}, "not a variable"),
        (("content", "kind"), "os.system", "not a known kind"),
        (("content", "lower"), "9", "missing or unknown"),
        (("content", "proofs"), [-1], "no earlier step"),
        (("content", "proofs"), [1.0], "expected int"),
        (("content", "proofs"), None, "expected list"),
        (("steps", 0), {"rule": "assume"}, "missing or unknown"),
        (("steps", 1, "terms", 1, "premises"), [1], "no earlier step"),
        (("steps", 1, "goal", "op"), "<", "not one of"),
        ((*SQUARE, "gram", "denominator"), "-1", "must be positive"),
        ((*SQUARE, "gram", "rows"), ["1 1"], "too long"),
        ((*SQUARE, "gram", "rows"), ["1.5"], "not integers"),
        ((*SQUARE, "gram", "rows"), [""] * 9000, "size of a matrix"),
        ((*SQUARE, "gram", "rows"), [""] * 5000, "limit of work"),
        ((*SQUARE, "factor"), {"matrix": {"columns": 10**12, "rows": []}}, "size of a matrix"),
        ((*SQUARE, "factor"), {"matrix": {"columns": -1, "rows": []}}, "size of a matrix"),
        (("polynomials", 0), {"x^1000000000": "1"}, "the degree"),
        (("polynomials", 0), {"x^-1": "1"}, "not a power"),
        (("polynomials", 0), {"x": "1/0"}, "not a fraction"),
        (("polynomials", 0), {"x": "9**9**9**9"}, "not a fraction"),
        (("polynomials", 0), {"x": "9" * 30_000}, "digits"),
        (("polynomials", 0), {"x+y": "1"}, "not a variable"),
        (("polynomials", 0), {"": "1"}, "not a variable"),
        (("polynomials", 0), {"x*y": "1", "y*x": "1"}, "twice"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_files(path, value, cause):
    with pytest.raises(UnreadableCertificate, match=cause):
        sos.verify(Certificate.loads(changed(path, value)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 100_000, "nesting"),
        ("[]," * 3_000_000, "count of values"),
        (TEXT.replace('"version":1', '"version":1,"version":1'), "twice"),
        (b"\x80\x04K\x01.", "cannot read"),
    ],
    ids=["nested", "wide", "repeated", "binary"],
)
def test_other_files(text, cause):
    with pytest.raises(UnreadableCertificate, match=cause):
        Certificate.loads(text)


def test_a_short_file_cannot_ask_for_long_work():
    document = json.loads(TEXT)
    document["polynomials"][1] = dict.fromkeys(["x", "y", "z", "w", "1"], "1")
    document["steps"][1]["terms"][1]["premises"] = [0] * 5000
    with pytest.raises(UnreadableCertificate, match="limit of work"):
        sos.verify(Certificate.loads(json.dumps(document)))


def test_a_shared_polynomial_is_paid_for_each_time():
    document = json.loads(TEXT)
    document["polynomials"].append({f"x{n}": "1" for n in range(4000)})
    long = {"relation": {"poly": len(document["polynomials"]) - 1}}
    document["content"]["statement"]["hypotheses"] += [long] * 2000
    with pytest.raises(UnreadableCertificate, match="limit of work"):
        sos.verify(Certificate.loads(json.dumps(document)))


def test_a_derived_degree_or_value_has_a_limit():
    proof = PROOF
    for _ in range(3):
        proof = Substitute(proof, (Binding("z", poly("y**1000")),))
    with pytest.raises(UnreadableCertificate, match="degree of a proof"):
        check(Inequality(PROVED.statement, (proof,)))
    with pytest.raises(UnreadableCertificate, match="digits in a value"):
        check(Minimum(Statement(), poly("x**1000"), point={"x": Fraction(10**1000)}))


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match="folder"):
        write_atomically(tmp_path / "folder", "text")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_checking_loads_no_solver_and_needs_no_asserts(tmp_path):
    (tmp_path / "good.json").write_text(TEXT, encoding="utf-8")
    (tmp_path / "bad.json").write_text(changed((*SQUARE, "gram", "rows"), ["2"]))
    program = f"""
import sys, sosproof as sos
print(sos.verify(sys.argv[1] + "/good.json", {CLAIM!r}, ["x*y == 1", "x > 0"]).kind)
try:
    sos.verify(sys.argv[1] + "/bad.json")
except sos.InvalidCertificate:
    print("rejected", sorted({{"numpy", "scipy", "sympy", "clarabel", "scs"}} & {{*sys.modules}}))
"""
    output = subprocess.check_output([sys.executable, "-O", "-c", program, tmp_path], text=True)
    assert output == "inequality\nrejected []\n"
