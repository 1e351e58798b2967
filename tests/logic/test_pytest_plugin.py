"""The assertions, and the plugin as a user's own pytest run sees it."""

import os
import subprocess
import sys

import pytest
from script_support import PROOFS

from sosproof import Certificate, prove, testing
from sosproof.algebra.convert import to_statement
from sosproof.kernel.kinds import Counterexample
from sosproof.logic.stored import refresh
from sosproof.testing import assert_certificate, assert_proved, assert_script

SCRIPT = """from sosproof import Script

S = Script()
p = S.variables("p")
S.theorem("bound", p <= 2, by=S.axiom("small", p <= 1))
"""


@pytest.fixture(autouse=True)
def _no_refresh(monkeypatch):
    monkeypatch.setattr(testing, "refreshing", False)


def run(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "sosproof.pytest_plugin", "-v", *arguments]
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(PROOFS.parent)}
    done = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True)
    return done.stdout.decode(errors="replace")


def test_scripts_and_certificates_are_collected_and_refreshed(tmp_path):
    (proofs := tmp_path / "proofs").mkdir()
    (proofs / "bound.py").write_text(SCRIPT)
    (proofs / "false.py").write_text(SCRIPT.replace("p <= 1", "p <= 3"))
    (proofs / "helper.py").write_text("raise SystemExit('a helper ran')")
    (proofs / "settings.json").write_text("{}")
    (tmp_path / "elsewhere.py").write_text(SCRIPT)
    prove("x**2 >= 0").certificate.save(proofs / "square.json")
    (tmp_path / "cut.cert.json").write_text("{")
    (tmp_path / "server.cert.json").write_text('{"issuer": "another tool"}')
    (proofs / "_axioms.py").write_text(SCRIPT.partition("S.theorem")[0])
    (proofs / "shared.py").write_text("from _axioms import S, p\nS.theorem('t', p**2 >= 0)")

    printed = run(tmp_path)
    assert "4 failed, 1 passed" in printed
    assert "bound.py has no certificate: run `pytest --sosproof-refresh`" in printed
    assert "false.py:5: p <= 2 does not follow from small" in printed
    assert "cut.cert.json is unreadable" in printed

    assert "1 passed in" in run(tmp_path, "proofs/bound.py", "--sosproof-refresh")
    assert [path.name for path in tmp_path.glob("*/*.cert.json")] == ["bound.cert.json"]
    assert "3 passed, 1 deselected" in run(proofs, "-k", "not false", "--sosproof-refresh")


def test_a_run_with_no_proofs_loads_nothing(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    assert not {'flint', 'numpy', 'sosproof.kernel'} & sys.modules.keys()\n"
    )
    (proofs := tmp_path / "proofs").mkdir()
    (proofs / "settings.json").write_text("{}")
    (proofs / "other.py").write_text("Script('of another tool')")
    assert "1 passed in" in run(tmp_path, ".", "test_other.py")


def test_a_script_whose_theorem_changed_behind_its_source_fails(tmp_path, monkeypatch):
    source = SCRIPT.replace("p <= 2", "p <= int(__import__('os').environ['BOUND'])")
    (path := tmp_path / "bound.py").write_text(source)
    monkeypatch.setenv("BOUND", "2")
    refresh(path)
    assert [*assert_script(path).theorems] == ["bound"]
    monkeypatch.setenv("BOUND", "3")
    with pytest.raises(AssertionError, match=r"(?s)2 >= p.*but the script proves.*3 >= p"):
        assert_script(path)


def test_assert_proved_shows_the_counterexample():
    assert assert_proved("x**2 + y**2 >= 2", ["x*y == 1"]).degree == 2
    with pytest.raises(AssertionError, match=r"(?s)x\*\*2 >= x is not proved.*x = 1/"):
        assert_proved("x**2 >= x")


def test_a_stored_proof_is_written_only_on_refresh(tmp_path, monkeypatch):
    stored = tmp_path / "new" / "square.json"
    with pytest.raises(AssertionError, match=r"(?s)does not exist.*--sosproof-refresh"):
        assert_proved("x**2 >= 0", stored=stored)
    monkeypatch.setattr(testing, "refreshing", True)
    assert_proved("x**2 >= 0", stored=stored)
    monkeypatch.setattr(testing, "refreshing", False)
    assert assert_proved("x**2 >= 0", stored=stored).kind == "inequality"
    with pytest.raises(AssertionError, match="another claim"):
        assert_proved("x**4 >= 0", stored=stored)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"claim": "x <= 1"}, "other hypotheses"),
        ({"degree": 2}, "has degree 4, not at most 2"),
        ({"at_most": 1}, "no upper bound"),
    ],
)
def test_assert_certificate_compares(options, message):
    certificate = prove("x <= 1", ["x**4 <= 1"], degree=4).certificate
    assert_certificate(certificate, "x <= 1", ["x**4 <= 1"], degree=4)
    with pytest.raises(AssertionError, match=message):
        assert_certificate(certificate, **options)


def test_a_refutation_does_not_pass_for_a_proof():
    refutation = Certificate(Counterexample(to_statement("x >= 1"), {"x": 0}))
    with pytest.raises(AssertionError, match="proves no claim"):
        assert_certificate(refutation)
    assert_certificate(refutation, "x >= 1", kind="counterexample")
