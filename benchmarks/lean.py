"""Whether Lean 4 accepts the exports of what `prove` proves, and how long it takes.

Every export starts with the same prelude, so that is compiled once. Each theorem is then checked
in a Lean process of its own, and is charged the prelude's time too. The slowest is checked again
as the whole file that `sosproof export` writes. A theorem counts as accepted if Lean exits with
no error within the limit, and reports no axiom beyond its own three. Times are processor
seconds, summed over Lean's threads.

The statements are every eighth one of the corpus, or all of them with --full.
"""

import json
import math
import re
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import sosproof as sos
from benchmarks.harness import Options, Row
from benchmarks.processes import measure
from sosproof.export.lean import HEADER, prelude, theorems, to_lean

LIMIT = 60.0  # seconds a statement
STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}


def run(options: Options) -> Iterator[Row]:
    corpus = options.data and options.data / "inequalities.jsonl"
    if not (shutil.which("lean") and corpus and corpus.exists()):
        yield Row("corpus", None, note="skipped: needs lean, and inequalities.jsonl under --data")
        return
    entries = [json.loads(line) for line in corpus.read_text(encoding="utf-8").splitlines()]
    chosen = entries if options.full else entries[options.seed % 8 :: 8]
    results = {entry["id"]: sos.prove(entry["goal"], entry["assume"]) for entry in chosen}
    proofs = {name: result.certificate for name, result in results.items() if result}
    with tempfile.TemporaryDirectory() as name:
        yield from _rows(proofs, Path(name))


def _rows(proofs: dict[str, sos.Certificate], folder: Path) -> Iterator[Row]:
    accepted, shared = _lean(prelude(), folder / "Shared.lean", LIMIT, "-o", "Shared.olean")
    yield Row("the prelude", shared, note="accepted" if accepted else "rejected")
    times, failures = {}, []
    for name, proof in proofs.items():
        try:
            text = f"import Shared\n{HEADER}\n{theorems(proof)}"
        except sos.InputError as error:
            failures.append(f"{name} ({error})")
            continue
        accepted, seconds = _lean(text, folder / "Theorem.lean", LIMIT - shared)
        if accepted:
            times[name] = shared + seconds
        else:
            failures.append(f"{name} (after {shared + seconds:.0f} s)")
    note = f"{len(times)} of {len(proofs)}" + "; not " * bool(failures) + ", ".join(failures)
    yield Row(f"accepted within {LIMIT:.0f} s", 100 * len(times) / len(proofs), "%", note=note)
    if times:
        yield Row("the median statement", statistics.median(times.values()))
        slowest = max(times, key=times.__getitem__)
        yield Row("the slowest statement", times[slowest], note=slowest)
        text = to_lean(proofs[slowest])
        accepted, seconds = _lean(text, folder / "Whole.lean", LIMIT)
        note = f"{'accepted' if accepted else 'not accepted'}; {len(text) / 1000:,.0f} kB"
        yield Row("the slowest, as one self-contained file", seconds, note=note)


def _lean(text: str, path: Path, limit: float, *flags: str) -> tuple[bool, float]:
    """Whether Lean accepts a file in time, and the seconds that it took."""
    names = re.findall(r"^theorem (claim\w*)", text, re.MULTILINE)
    path.write_text(text + "".join(f"\n#print axioms {name}" for name in names), "utf-8")
    done = measure(
        ["lean", *flags, path.name],
        path.parent,
        environment={"LEAN_PATH": str(path.parent)},
        limits={"RLIMIT_CPU": math.ceil(limit)},
    )
    axioms = re.findall(r"[\w.]+", " ".join(re.findall(r"axioms: \[([^]]*)", done.output)))
    return not done.code and done.cpu <= limit and {*axioms} <= STANDARD_AXIOMS, done.cpu
