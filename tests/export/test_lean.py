"""Real Lean accepts what is exported, and rejects it once the claim is changed."""

import re
import shutil
import subprocess
from pathlib import Path

import handmade
import numpy as np
import pytest

import sosproof as sos
from sosproof.export import to_lean
from sosproof.export.lean import prelude, theorems
from sosproof.kernel.kinds import All

needs_lean = pytest.mark.skipif(not shutil.which("lean"), reason="Lean 4 is not on the PATH")


def lean(text, folder):
    (folder / "Export.lean").write_text(text, "utf-8")
    return subprocess.run(
        ["lean", "Export.lean"], cwd=folder, capture_output=True, encoding="utf-8"
    )


@needs_lean
def test_lean_accepts_every_rule_on_its_own_axioms(tmp_path):
    searched = [
        sos.prove("0 <= sqrt(x) and 1/(1 + x) <= 1", ["x >= 0"]),
        sos.prove("max(x, y) >= min(x, -abs(y))"),
        sos.minimize("x**2 + x*y + y**2 + x + 9"),
    ]
    parts = [*handmade.every_rule(), *(result.certificate for result in searched)]
    text = to_lean(sos.Certificate(All(tuple(part.content for part in parts))))
    names = re.findall(r"^theorem (claim\w+)", text, re.MULTILINE)
    assert not re.search(r"\b(sorry|axiom|native_decide|import)\b", text)
    assert len(names) == len(parts) + 3  # a second claim, and that the root and the quotient exist
    text += "example (x y : Rat) (h : x * y = 1) := claim1 x y h\n"
    done = lean(text + "".join(f"#print axioms {name}\n" for name in names), tmp_path)
    assert done.returncode == 0, done.stdout
    used = re.findall(r"depends on axioms: \[(.*?)\]", done.stdout, re.DOTALL)
    assert len(used) == len(names)
    assert {*re.findall(r"[\w.]+", " ".join(used))} <= {"propext", "Classical.choice", "Quot.sound"}


@needs_lean
def test_lean_rejects_each_forgery(tmp_path):
    forgeries = [
        [("≥ 2 / 3", "≥ 3 / 3")],
        [("≥ 2 / 3", "> 2 / 3")],
        [("x * y = 1", "x * y = 0")],
        # The claim, changed alike wherever it is written: only the identity is left to fail.
        [("≥ 2 / 3", "≥ 3 / 3"), ("(.frac 2 3)", "(.frac 3 3)"), ("(neg 2)", "(neg 3)")],
    ]
    text, spans = prelude(), []
    for number, changes in enumerate([[], *forgeries]):
        part = theorems(handmade.am_gm(), f"claim{number}")
        for old, new in changes:
            assert old in part
            part = part.replace(old, new)
        spans.append(range(text.count("\n") + 1, (text := text + part).count("\n") + 1))
    failed = {*map(int, re.findall(r"Export.lean:(\d+):\d+: error", lean(text, tmp_path).stdout))}
    assert [not failed.isdisjoint(span) for span in spans] == [False] + [True] * len(forgeries)


def test_the_theorem_states_what_was_asked():
    stated = " ".join(to_lean(handmade.am_gm()).rpartition("\ntheorem ")[2].split())
    assert "(x y : K) (h1 : x * y = 1) : 1 / 3 * x ^ 2 + 1 / 3 * y ^ 2 ≥ 2 / 3 :=" in stated


def test_what_cannot_be_exported_is_refused_by_name():
    script = sos.Certificate.load(Path(__file__).parents[2] / "proofs/robust_mean.cert.json")
    with pytest.raises(sos.InputError, match=r"'for all'|sums"):
        to_lean(script)
    with pytest.raises(sos.InputError, match="kind hypercontractivity"):
        to_lean(sos.hypercontractivity(np.eye(2)).certificate)
