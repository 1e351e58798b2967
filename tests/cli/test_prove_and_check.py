"""`prove`, `check` and `export`: verdicts, exit codes, and what must never read as proved."""

import json
import shutil
import time
from fractions import Fraction
from pathlib import Path

import pytest

import sosproof as sos
from sosproof.cli.waiting import waiting

MOTZKIN = "x**4*y**2+x**2*y**4+1>=3*x**2*y**2"
PROOFS = Path(__file__).parents[2] / "proofs"


@pytest.fixture
def proof(cli):
    assert cli("prove x**2+y**2>=2 --assume x*y==1 --out c.json").code == 0
    return Path("c.json")


def test_a_saved_proof_is_for_its_own_claim_only(cli, proof):
    assert cli("check c.json").out.startswith("c.json: valid (inequality)\n  ⊢₂ x**2 + y**2 >= 2")
    assert cli("check c.json --claim 2<=y**2+x**2 --assume 1==x*y").code == 0
    for other in ("--claim x**2+y**2>=2", "--claim x**2+y**2>=3 --assume x*y==1", "--at-most 9"):
        outcome = cli(f"check c.json --json {other}")
        assert (outcome.code, outcome.json["status"]) == (1, "invalid")


def test_a_tampered_proof_is_invalid_and_a_truncated_one_is_bad_input(cli, proof):
    text = proof.read_text()
    document = json.loads(text)
    document["content"]["statement"]["hypotheses"] = []
    proof.write_text(json.dumps(document))
    assert cli("check c.json").code == cli("export c.json").code == 1
    assert cli("export c.json --to lean").code == 1
    proof.write_text(text[: len(text) // 2])
    assert cli("check c.json").refused("c.json", "truncated")


def test_a_refutation_never_reads_as_a_proof(cli):
    outcome = cli("prove x+x*y+x*y**2>=0 --out c.json --witness w.json --json")
    x, y = (Fraction(outcome.json["counterexample"][name]) for name in "xy")
    assert (outcome.code, outcome.json["status"]) == (1, "refuted")
    assert x + x * y + x * y**2 < 0
    assert not Path("c.json").exists()
    checked = cli("check w.json")
    assert (checked.code, checked.out.splitlines()[0]) == (1, "w.json: refuted (counterexample)")
    assert cli("check w.json --claim x+x*y+x*y**2>=0").code == 1
    assert cli("check w.json --claim x+x*y+x*y**2>=0 --kind counterexample").code == 0
    assert cli("export w.json").out.startswith("A false statement")
    assert cli("export w.json --to lean").refused("kind counterexample")


def test_evidence_that_no_proof_exists_is_undecided(cli):
    outcome = cli(f"prove {MOTZKIN} --degree 6 --witness w.json --json")
    assert (outcome.code, outcome.json["status"], outcome.json["no_proof"]) == (
        3,
        "undecided",
        True,
    )
    checked = cli("check w.json --json")
    assert (checked.code, checked.json["status"]) == (3, "no-proof")
    assert cli("check w.json --kind no_proof").code == 0


def test_a_formula_may_start_with_a_minus(cli):
    assert cli("prove -x**2<=0").code == cli("prove -h<=1 --assume -1<=h").code == 0
    sos.minimize("x**2 + x").certificate.save("m.json")
    assert cli("check m.json --claim x**2+x --at-least -1/4 --json").json["lower"] == "-1/4"
    assert cli("check m.json --at-least -1/5").code == 1


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("prove sin(x)>=0", "not polynomial"),
        ("prove x**(10**9)>=0", "limit"),
        ("prove x>=0 --time-limit -1", "--time-limit"),
        ("prove x>=0 --solver nope", "nope"),
        ("prove x>=0 --out no/such/c.json", "no folder"),
        ("prove x>=0 --out c.json --witness ./c.json", "two outputs"),
        ("prove", "one claim"),
        ("check absent.json", "No such file"),
        ("check .", "no certificate"),
        ("frobnicate", "invalid choice"),
    ],
)
def test_bad_input_gets_one_message(cli, command, words):
    outcome = cli(f"{command} --json")
    assert outcome.err.count("\n") == 1
    assert (outcome.code, outcome.json["status"]) == (2, "error")
    assert words.lower() in outcome.json["message"].lower()


def test_a_file_of_statements(cli):
    records = [
        {"id": "square", "goal": "x**2 >= 0", "source": "anywhere"},
        {"id": "../escape", "claim": "x*y >= 0", "assume": ["x >= 0", "y >= 0"]},
        {"claim": "x >= 1", "assume": "x >= 0"},
    ]
    Path("many.jsonl").write_text("\ufeff" + "\r\n\n".join(map(json.dumps, records)), "utf-8")
    outcome = cli("prove many.jsonl --jobs 1 --out proofs --json")
    assert (outcome.code, outcome.json["counts"]) == (1, {"proved": 2, "refuted": 1})
    assert [result["line"] for result in outcome.json["results"]] == [1, 3, 5]
    written = sorted(path.name for path in Path("proofs").iterdir())
    assert written == ["line-3.cert.json", "square.cert.json"]
    assert cli("check proofs").out.endswith("2 certificates: 2 valid\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"goal": "x >= 0"', "not one JSON object"),
        ('{"assume": []}', '"goal" or "claim"'),
        ('{"goal": "x >= 0", "assumptions": ["x >= 1"]}', "'assumptions'"),
        ('{"goal": "x >= 0", "assume": [1]}', "list of formulas"),
        ('{"goal": "2x >= 0"}', "2*x"),
    ],
)
def test_a_bad_line_is_named_before_any_search(cli, line, words):
    Path("many.jsonl").write_text('{"goal": "x**2 >= 0"}\n' + line)
    assert cli("prove --file many.jsonl").refused("many.jsonl, line 2", words)


def test_one_bad_certificate_fails_a_folder(cli, proof):
    Path("broken.cert.json").write_text("{")
    assert cli("check .").code == 2
    cli("prove x>=0 --witness w.json")
    outcome = cli("check . --json")
    assert (outcome.code, outcome.json["counts"]) == (
        1,
        {"unreadable": 1, "valid": 1, "refuted": 1},
    )


def test_a_script_must_match_its_certificate(cli):
    for name in ("robust_mean.py", "robust_mean.cert.json"):
        shutil.copy(PROOFS / name, name)
    listed = cli("check . --json").json["results"][0]
    assert (listed["parts"] or [listed])[0]["hypotheses"]
    with open("robust_mean.py", "a") as script:
        script.write("raise SystemExit('check never runs a script')\n")
    for path in (".", "robust_mean.py", "robust_mean.cert.json"):
        outcome = cli(f"check {path}")
        assert (outcome.code, "stale" in outcome.out) == (1, True)


def test_export_writes_each_format_and_spares_its_input(cli, proof):
    assert "\\begin{document}" in cli("export c.json --to latex").out
    assert cli("export c.json --to lean --out c.lean").code == 0
    assert Path("c.lean").read_text("utf-8") == cli("export c.json --to lean --json").json["text"]
    assert cli("export c.json --out c.json").refused("never overwritten")


def test_a_name_in_a_file_cannot_steer_the_terminal(cli):
    Path("many.jsonl").write_text(json.dumps({"id": "\x1b[2Jok", "goal": "x**2 >= 0"}))
    assert "proved     \\x1b[2Jok" in cli("prove many.jsonl --jobs 1").out


def test_only_a_terminal_gets_a_clock_on_long_work(capsys, monkeypatch):
    monkeypatch.setattr("sosproof.cli.waiting._TICK", 0.01)
    with waiting("prove"):
        time.sleep(0.1)
    assert not capsys.readouterr().err
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with waiting("prove"):
        for _ in range(3000):
            if "prove: working" in (shown := capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert "prove: working" in shown


def test_a_crash_is_not_a_refutation(cli, monkeypatch):
    monkeypatch.setattr("sosproof.search.prover.prove", lambda *_, **__: 1 / 0)
    outcome = cli("prove x>=0")
    assert (outcome.code, outcome.err.count("\n")) == (70, 1)
