"""Runs the command line in this process, in an empty folder."""

import json
from typing import NamedTuple

import numpy as np
import pytest

from benchmarks import workloads
from sosproof.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refused(self, *words):
        """Whether this is exit code 2 with one message, which holds the words."""
        lines = self.err.splitlines()
        return self.code == 2 and len(lines) == 1 and all(word in lines[0] for word in words)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        return Outcome(main([*command.split(), *more]), *capsys.readouterr())

    return run


@pytest.fixture
def poisoned(cli):
    """A regression with a twentieth of its rows bad, saved as rows.csv with y in the middle."""
    problem = workloads.regression(400, 2, 0.05, "cluster", 4, 10, seed=3)
    table = np.column_stack([problem.X[:, 0], problem.y, problem.X[:, 1]])
    np.savetxt("rows.csv", table, delimiter=",", header="a,y,b", comments="")
    return problem


@pytest.fixture
def gappy(cli):
    """A matrix of rank 2 with gaps, saved as gaps.csv with a last column y."""
    problem = workloads.completion(40, 16, 2, 0.6, 0.01, "corner", seed=1)
    header = ",".join([*(f"x{n}" for n in range(16)), "y"])
    table = np.column_stack([problem.observed, problem.y])
    np.savetxt("gaps.csv", table, delimiter=",", header=header, comments="")
    return problem
