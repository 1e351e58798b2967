"""What only a real process shows: its imports, signals and pipes. And the demo."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "sosproof"]


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)


def test_check_loads_no_solver_and_no_numpy(cli):
    cli("prove x**2+1>=2*x --out c.json")
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "check", ".", "c.json"]
    done = subprocess.run(
        [*command, "--claim", "x**2 + 1 >= 2*x"],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "flint" in loaded
    assert not loaded & {"numpy", "scipy", "sympy", "clarabel", "scs", "cvxpy", "sosproof.search"}
    assert "⊢₂" in done.stdout


def test_no_command_on_data_loads_scikit_learn_pandas_or_sympy(cli, gappy, poisoned):
    commands = ["hyper rows.csv", "regress rows.csv --target y", "pcr gaps.csv --target y"]
    script = f"""
import sys
from sosproof.cli import main
assert not any(main(line.split()) for line in {[*commands, "complete gaps.csv"]})
assert not (loaded := sys.modules.keys() & {{"sklearn", "pandas", "sympy", "cvxpy"}}), loaded
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and named pipes")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_with_no_traceback_and_no_file(cli, stop):
    os.mkfifo("slow.jsonl")
    with (
        subprocess.Popen(
            [*COMMAND, "prove", "slow.jsonl", "--out", "proofs"],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open("slow.jsonl", "w") as pipe,  # this returns once the command has opened it too
    ):
        process.send_signal(stop)
        pipe.close()
        assert process.communicate(timeout=60)[1] == b"sosproof: interrupted\n"
    assert (process.returncode, os.listdir()) == (130, ["slow.jsonl"])


def test_a_reader_that_stops_early_causes_no_traceback(cli):
    cli("prove x**2>=0 --out c.json")
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run([*COMMAND, "check", "c.json"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_demo_names_the_outliers_and_checks_four_certificates(cli):
    outcome = cli("demo tour --json")
    proved, _, fitted, completed, predicted = outcome.json["results"]
    assert (outcome.code, proved["status"]) == (0, "proved")
    assert fitted["flagged_rows"] == [1, 3, 4, 21]
    assert fitted["objective"] <= 1.01 * fitted["optimum"]["lower_float"]
    assert completed["rank"] == predicted["rank"] == 3
    assert [check["status"] for check in outcome.json["checks"]] == ["valid"] * 4


def test_the_demo_overwrites_no_table_of_the_users(cli):
    Path("stackloss.csv").write_text("mine")
    assert cli("demo .").refused("stackloss.csv")
    assert Path("stackloss.csv").read_text() == "mine"
