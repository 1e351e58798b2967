"""Text, LaTeX and Markdown: the identities are true as printed, and users' text stays text."""

import re
import shutil
import subprocess
from pathlib import Path

import handmade
import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import sosproof as sos
from sosproof.algebra.convert import to_poly, to_statement
from sosproof.export import to_latex, to_markdown, to_text
from sosproof.export.passages import passages
from sosproof.export.squares import decompose
from sosproof.kernel.kinds import All, Theorem
from sosproof.logic.outline import Entry, Outline

SCRIPTS = sorted((Path(__file__).parents[2] / "proofs").glob("*.cert.json"))
HOSTILE = r"\input{absent} $x$ 100% a_b #1 ^^5c ~ & } <script> *é* γ 中 [a](b)"


def hostile():
    proof = handmade.am_gm().content
    outline = Outline(HOSTILE, (Entry("step", HOSTILE, HOSTILE, HOSTILE, 2, ()),))
    return sos.Certificate(
        Theorem(proof.statement, proof.proofs, HOSTILE), {"outline": outline.dumps()}
    )


def test_a_small_proof_reads_as_it_would_on_paper():
    assert to_text(handmade.am_gm()).splitlines() == [
        "Theorem (SoS degree 2)",
        "  Assume: x*y == 1",
        "  Then: 1/3*x**2 + 1/3*y**2 >= 2/3",
        "",
        "Proof",
        "  (1) By hypothesis: x*y - 1 == 0",
        "  (2) By (1) and the identity:",
        "      1/3*x**2 + 1/3*y**2 - 2/3",
        "      = 2/3*(x*y - 1)",
        "      + 1/3*(x - y)**2",
        "  we have: 1/3*x**2 + 1/3*y**2 - 2/3 >= 0",
    ]


def test_sums_that_a_short_proof_cites_are_merged_into_one_identity():
    times, combine = handmade.times, handmade.combine
    one = combine("1 >= 0", times(1))
    square = combine("(x - y)**2 >= 0", times(1, one, square="x - y"))
    claim = "x**2/3 + y**2/3 >= 2/3"
    proof = combine(claim, times("2/3", "x*y == 1"), times("1/3", square))
    assert to_text(handmade.certificate(claim, ["x*y == 1"], proof)) == to_text(handmade.am_gm())


def test_every_printed_identity_holds():
    searched = sos.prove("x**4*y**2 + x**2*y**4 + 1 >= 3*x**2*y**2")
    proofs = [searched, handmade.nonzero(), handmade.cases(), handmade.dense(6, rank=3)]
    identities = [p.formula for c in proofs for p in passages(c) if p.words.endswith("identity")]
    assert len(identities) >= 6
    for left, first, *others in identities:
        assert to_poly(left) == to_poly(" ".join([first[1:], *others]))


@pytest.mark.parametrize(
    ("side", "rank", "spread"), [(5, 2, 1), (14, 20, 1), (14, 20, 9), (14, 5, 1)]
)
def test_a_decomposition_adds_up_to_its_matrix(side, rank, spread):
    factor = np.random.default_rng(0).integers(-99, 99, (side, rank)).astype(object)
    factor *= np.array([[spread**n * (n != 1 or rank > side)] for n in range(side)], object)
    gram = fmpq_mat((factor @ factor.T).tolist()) / 3
    rows, unit = decompose(gram)
    total = fmpq_mat(side, side)
    for i, row in enumerate(rows):
        squares = [(row.weight, dict(enumerate(row.linear, i)))]
        for j, r in enumerate(row.pairs, i):
            sign = 1 if r > 0 else -1
            squares.append((unit * abs(r), {i: 1 + sign} if j == i else {i: 1, j: sign}))
        for weight, entries in squares:
            column = fmpq_mat([[entries.get(n, 0)] for n in range(side)])
            assert weight >= fmpq(0)
            total += column * column.transpose() * weight
    assert total == gram
    assert any(row.pairs for row in rows) == (rank > side)


def test_nothing_unproved_is_called_a_theorem():
    refuted, unproved = sos.prove("x >= 0"), sos.prove("x**3 >= 0", ["x**5 == 1"], degree=3)
    for subject in (refuted, unproved, to_statement("x >= 0")):
        assert "Theorem" not in to_text(subject)
    assert "The claim fails at: x = -" in to_text(refuted)
    assert "no flat SoS proof of degree 3" in to_text(unproved)


def test_a_certificate_about_data_is_checked_before_it_is_shown():
    X = np.random.default_rng(0).normal(size=(20, 2))
    loaded = sos.Certificate.loads(sos.hypercontractivity(X).certificate.dumps())
    assert "kind hypercontractivity" in to_text(loaded, X)
    with pytest.raises(sos.InvalidCertificate):
        to_text(loaded, 2 * X)


def test_different_variables_look_different():
    latex = to_latex(to_statement("x1 + x_1 + x[1] + gamma + γ + σ >= 0"), standalone=False)
    terms = latex.rpartition("quad")[2].partition(r"\ge")[0].split("+")
    assert len({*terms}) == 6
    assert r"\sigma" in latex


def test_the_tail_of_a_long_number_is_not_set_as_a_fraction():
    assert "frac" not in to_latex(to_statement("10**75*x/7 >= 0"))


def test_users_text_is_inert():
    latex, markdown = to_latex(hostile()), to_markdown(hostile())
    assert latex.isascii()
    assert not re.search(r"\\input|\^\^|(?<!\\)[%#]", latex)
    prose = re.sub(r"\$\$.*\$\$", "", markdown)
    assert not re.search(r"\\input|<script>|\$|\[a\]", prose)
    assert "\\input" not in markdown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    subjects = [
        hostile(),
        *map(sos.Certificate.load, SCRIPTS),
        sos.Certificate(sos.Certificate.load(SCRIPTS[0]).content),
        sos.prove("sqrt(x*y) + abs(x)**(1/3) >= 1/(1 + y)", ["x >= 0", "y >= 0"]),
        sos.prove("10**90*x**2 + 1/7**80 >= 0"),
        sos.minimize("x**2 + x"),
        sos.hypercontractivity(np.eye(3), center=True),
    ]
    whole = to_latex(sos.Certificate(All(tuple(c.content for c in handmade.every_rule()))))
    more = "\n".join(to_latex(subject, standalone=False) for subject in subjects)
    (tmp_path / "a.tex").write_text(whole.replace(r"\end{document}", more + r"\end{document}"))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "a"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="latin-1")
    assert done.returncode == 0, done.stdout[-1500:]
    assert all(float(over) < 80 for over in re.findall(r"\(([0-9.]+)pt too wide", done.stdout))


def test_a_notebook_typesets_results_and_leaves_the_unchecked_plain(monkeypatch):
    formatters = pytest.importorskip("IPython.core.formatters")
    from sosproof.export.notebook import register

    shell = type("Shell", (), {"display_formatter": formatters.DisplayFormatter()})
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    register()
    shown = shell.display_formatter.format(sos.prove("x**2 + 1 >= 2*x"))[0]
    assert "$$\\begin{aligned}&x^{2}+1\\ge 2\\,x" in shown["text/markdown"]
    proof = handmade.am_gm().content
    forged = sos.Certificate(type(proof)(to_statement("x >= 0"), proof.proofs))
    assert "text/markdown" not in shell.display_formatter.format(forged)[0]
