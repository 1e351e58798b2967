"""`prove` on a corpus of inequalities, family by family, beside the package `triples`.

Each prover gets 10 s a statement, in a warm process. Our time includes reading the text and the
kernel's check. The peer gets sympy expressions, with strict relations weakened. It is spared the
statements on which the corpus records that it fails, since each takes its whole 10 s; `--full`
asks those too. The seed chooses the new names and the order of the hypotheses.
"""

import json
import multiprocessing
import random
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import sosproof as sos
from benchmarks.harness import Options, Row, timed
from sosproof.algebra.convert import to_statement, to_sympy

LIMIT = 10.0  # seconds a statement, for both provers
SMALL = [
    ("x**2 + y**2 >= 2", ["x*y == 1"]),
    ("a**3 + b**3 + c**3 >= 3*a*b*c", ["a >= 0", "b >= 0", "c >= 0"]),
    ("x**2 <= 11/10", ["1 + x >= 0", "1 - x >= 0"]),
]


@dataclass(frozen=True)
class Trial:
    """One statement's outcome. The peer's is None if it was not asked."""

    entry: dict[str, Any]
    result: Any
    seconds: float
    peer: tuple[bool, float] | None


def run(options: Options) -> Iterator[Row]:
    with Peer() as peer:
        for claim, assume in SMALL:
            sos.prove(claim, assume)
            result, seconds = timed(partial(sos.prove, claim, assume), repeat=5)
            theirs = min(peer.prove(claim, assume)[1] for _ in range(3)) if peer.present else None
            yield Row(f"warm: {claim}", seconds, "s", "triples", theirs, result.status)
        path = options.data and options.data / "inequalities.jsonl"
        if not path or not path.exists():
            yield Row("corpus", None, note="skipped: --data has no inequalities.jsonl")
            return
        entries = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        trials = [_trial(entry, peer, options.full) for entry in entries]
    true = [trial for trial in trials if trial.entry["expect"] == "true"]
    for family in dict.fromkeys(trial.entry["family"] for trial in true):
        yield _family(family, [trial for trial in true if trial.entry["family"] == family])
    yield _family("all families", true)
    yield from _whole(trials, true)
    yield _renamed(trials, options.seed)
    problems = [(entry["goal"], entry["assume"]) for entry in entries]
    seconds = timed(lambda: sos.prove_many(problems))[1]
    serial = sum(trial.seconds for trial in trials)
    yield Row("the corpus by prove_many", seconds, "s", "prove in a loop", serial)


def _trial(entry: dict[str, Any], peer: Peer, full: bool) -> Trial:
    result, seconds = timed(lambda: sos.prove(entry["goal"], entry["assume"], time_limit=LIMIT))
    asked = entry["expect"] == "true" and (full or entry.get("triples_seconds", LIMIT) is not None)
    theirs = peer.prove(entry["goal"], entry["assume"]) if asked and peer.present else None
    return Trial(entry, result, seconds, theirs)


def _family(name: str, trials: list[Trial]) -> Row:
    """The time on the statements that both prove in this run, and the counts."""
    both = [(t.seconds, t.peer[1]) for t in trials if t.result and t.peer and t.peer[0]]
    answers = [trial.peer[0] for trial in trials if trial.peer]
    theirs = f"triples {sum(answers)} of the {len(answers)} that it was asked"
    note = f"proved {sum(bool(trial.result) for trial in trials)} of {len(trials)} ({theirs})"
    ours, peer = (sum(times) for times in zip(*both, strict=True)) if both else (None, None)
    return Row(
        f"{name}: time on the {len(both)} that both proved", ours, "s", "triples", peer, note
    )


def _whole(trials: list[Trial], true: list[Trial]) -> Iterator[Row]:
    false = [trial.result.status for trial in trials if trial.entry["expect"] == "false"]
    note = (
        f"of {len(false)} false: {false.count('refuted')} refuted, {false.count('proved')} proved"
    )
    yield Row(f"all {len(trials)} statements", sum(trial.seconds for trial in trials), note=note)
    slowest = max(trials, key=lambda trial: trial.seconds)
    yield Row("the slowest statement", slowest.seconds, note=slowest.entry["id"])
    yield Row("the median statement", statistics.median(trial.seconds for trial in trials))
    sizes = [len(trial.result.certificate.dumps()) / 1000 for trial in true if trial.result]
    if sizes:
        note = f"the largest has {max(sizes):,.0f} kB"
        yield Row("the median certificate", statistics.median(sizes), "kB", note=note)


def _renamed(trials: list[Trial], seed: int) -> Row:
    """Statuses that change when the variables are renamed and the hypotheses shuffled."""
    rng, changed = random.Random(seed), 0
    for trial in trials:
        claim, *assume = _disguised(trial.entry, rng)
        changed += sos.prove(claim, assume, time_limit=LIMIT).status != trial.result.status
    return Row("statuses changed by renaming and reordering", changed, "", note=f"of {len(trials)}")


def _disguised(entry: dict[str, Any], rng: random.Random) -> list[str]:
    numbers = rng.sample(range(99), len(entry["vars"]))
    names = {old: f"t{n}" for old, n in zip(entry["vars"], numbers, strict=True)}
    formulas = [entry["goal"], *rng.sample(entry["assume"], len(entry["assume"]))]
    return [re.sub(r"[A-Za-z]\w*", lambda m: names.get(m[0], m[0]), f) for f in formulas]


class Peer:
    """`triples` in a process of its own, which is replaced if it overruns the limit."""

    def __init__(self) -> None:
        self.present = find_spec("triples") is not None
        self._pool: Any = None

    def prove(self, claim: str, assume: list[str]) -> tuple[bool, float]:
        """Whether it finds a proof within the limit, and its time."""
        if self._pool is None:
            self._pool = multiprocessing.get_context("spawn").Pool(1)
            self._pool.apply(_triples, SMALL[0])
        try:
            return self._pool.apply_async(_triples, (claim, assume)).get(LIMIT + 2)
        except multiprocessing.TimeoutError:
            self.__exit__()
            return False, LIMIT

    def __enter__(self) -> Peer:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.terminate()
            self._pool = None


def _triples(claim: str, assume: list[str]) -> tuple[bool, float]:
    """It has no strict relations, so those are weakened. Reading the formulas is not timed."""
    from triples import sum_of_squares

    statement = to_statement(claim, assume)
    relations = [hypothesis.relation for hypothesis in statement.hypotheses]
    signed = [to_sympy(r.poly) for r in relations if r.op in (">=", ">")]
    equalities = [to_sympy(r.poly) for r in relations if r.op == "=="]
    goal, start = to_sympy(statement.claims[0].poly), time.perf_counter()
    try:
        found = sum_of_squares(goal, signed, equalities, time_limit=LIMIT) is not None
    except Exception:  # whatever the peer raises, it has no proof
        found = False
    seconds = time.perf_counter() - start
    return found and seconds <= LIMIT, seconds
