import shutil
import subprocess
import sys

import numpy as np
import pytest
from script_support import PROOFS

from sosproof import InputError, hypercontractivity
from sosproof.logic import ProofError
from sosproof.logic.stored import digest, is_script, refresh, replay, run_script

SCRIPT = """
from pathlib import Path
from sosproof.logic import Script
from constants import BOUND

Path(__file__).with_name("ran").touch()
S = Script()
p = S.variables("p")
S.theorem("bound", p <= BOUND, by=S.axiom("small", p**2 <= 1))
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "constants.py").write_text("BOUND = 2")
    (path := tmp_path / "bound.py").write_text(SCRIPT)
    refresh(path)
    (tmp_path / "ran").unlink()
    return path


def statuses(folder, **options):
    return {found.path.name: found.status for found in replay(folder, **options)}


def test_the_shipped_proofs_replay_with_no_numpy_and_no_solver():
    code = (
        "import sys; from sosproof.logic.stored import replay; found = replay(sys.argv[1]);"
        "print(sum(f.ok for f in found), *{'numpy', 'scipy', 'sympy'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, PROOFS], text=True)
    assert printed.split() == [str(len([*PROOFS.glob("*.py")]))]


def test_replay_lists_axioms_and_degree_and_runs_nothing(script):
    (found,) = replay(script.parent)
    assert (found.ok, found.script) == (True, script)
    assert str(found).splitlines()[1:] == [
        "  theorem bound",
        "    given (small) 1 >= p**2",
        "    ⊢₂ 2 >= p",
    ]
    assert not (script.parent / "ran").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "status"),
    [
        ("bound.py", "S = Script()", "# A comment.\r\nS = Script(\n)", "valid"),
        ("bound.py", "<= 1", "<= 3", "stale"),
        ("bound.py", "<= 1", ">= 1", "stale"),
        ("bound.py", "p <= BOUND", "BOUND <= p", "stale"),
        ("bound.py", "Script()", "Script(", "stale"),
        ("constants.py", "2", "0", "stale"),
        ("bound.cert.json", '"1":"2"', '"1":"1/2"', "invalid"),
        ("bound.cert.json", '"steps"', "", "unreadable"),
    ],
)
def test_a_change_is_reported(script, file, old, new, status):
    text = (path := script.with_name(file)).read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")
    assert statuses(script.parent) == {"bound.cert.json": status}


def test_a_script_with_no_certificate_or_with_another_s(script):
    (other := script.with_name("other.py")).write_text(SCRIPT.replace("<= 1", "<= 4"))
    script.with_name("settings.json").write_text("{}")
    assert statuses(script.parent) == {"bound.cert.json": "valid", "other.cert.json": "missing"}
    shutil.copy(script.with_suffix(".cert.json"), other.with_suffix(".cert.json"))
    assert statuses(other) == {"other.cert.json": "stale"}


def test_data_go_only_to_the_certificates_that_need_them(script):
    X = np.random.default_rng(0).standard_normal((20, 2))
    hypercontractivity(X).certificate.save(script.with_name("moments.json"))
    assert [found.needs_data for found in replay(script.parent)] == [False, True]
    assert {*statuses(script.parent, data=X).values()} == {"valid"}


def test_a_refresh_gives_the_same_file_and_a_failed_one_keeps_it(script):
    before = (stored := script.with_suffix(".cert.json")).read_bytes()
    refresh(script)
    assert stored.read_bytes() == before
    script.with_name("constants.py").write_text("BOUND = 0.5")
    with pytest.raises(ProofError, match=r"bound\.py:9: p <= 1/2 does not follow"):
        refresh(script)
    assert stored.read_bytes() == before


def test_the_digest_tells_nesting_apart(tmp_path):
    sources = ["(a - b) - c", "a - (b - c)", "f(a, g(b), c)", "f(a, g(b, c))", "1", "1.0", "'1'"]
    for n, source in enumerate(sources):
        (tmp_path / f"s{n}.py").write_text(source)
    assert len({*map(digest, tmp_path.iterdir())}) == len(sources)


@pytest.mark.parametrize(
    ("name", "source", "script"),
    [
        ("a.py", "import sosproof as sos\nS: object = sos.Script()", True),
        ("a.py", "from _base import S\nfor k in (2, 4):\n  S.theorem('t', k)", True),
        ("a.py", "from sosproof import Script\ndef make(): return Script()\nS = make()", True),
        ("a.py", "from sosproof import Script\nS = Script(", True),
        ("a.py", "from sosproof import Script\ndef make(): return Script()", False),
        ("a.py", "from theatre import Script\nS = Script()", False),
        ("_a.py", "from sosproof import Script\nS = Script()", False),
        ("test_a.py", "from sosproof import Script\nS = Script()", False),
    ],
)
def test_which_files_are_scripts(tmp_path, name, source, script):
    (tmp_path / "_base.py").write_text("from sosproof import Script\nS = Script()")
    (path := tmp_path / name).write_text(source)
    assert is_script(path) == script


def test_paths_with_nothing_to_check(tmp_path):
    with pytest.raises(InputError, match="holds no certificate"):
        replay(tmp_path)
    with pytest.raises(FileNotFoundError):
        replay(tmp_path / "absent")
    (plain := tmp_path / "plain.py").write_text("x = 1")
    with pytest.raises(InputError, match="one Script"):
        run_script(plain)
    with pytest.raises(InputError, match="is not a proof script"):
        replay(plain)
    plain.write_text("from sosproof import Script\nS = Script()")
    with pytest.raises(InputError, match=r"states no theorem.*name it _plain\.py"):
        run_script(plain)
