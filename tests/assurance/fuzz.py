"""Coverage-guided fuzzing: `python -m tests.assurance.fuzz formula|certificate [libFuzzer flags]`.

A reader may accept its input or refuse it with one of our errors. Anything else is a finding.
"""

import contextlib
import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sosproof"]):
    from sosproof import Certificate, InputError, InvalidCertificate
    from sosproof.algebra.convert import to_statement
    from tests.assurance.tamper import mutant
    from tests.fixtures.stored import DATA, FIXTURES

FORMULAS = [
    "x**2 + y^2 >= 2*x*y",
    "0 <= a[1] < 1.5e-3 and γ² ≠ -(x - 1/3)**4",
    "sqrt(abs(x)) + min(x, y, 2)/max(1, y) > x**(2/3)*y**-1",
]


def formula(raw):
    try:
        statement = to_statement(raw.decode(errors="replace"))
    except InputError:
        return
    with contextlib.suppress(InputError):  # the printed form may be past a limit
        for claim in statement.claims:
            if to_statement(str(claim)).claims != (claim,):
                raise AssertionError(f"{claim} does not read back")


def certificate(raw):
    with contextlib.suppress(InvalidCertificate):
        loaded = Certificate.loads(raw)
        str(loaded.check(DATA.get(loaded.notes.get("fixture"))))


def restructure(raw, size, seed):
    """Half of the mutations keep the JSON well formed, so that they reach the rules."""
    with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
        if seed % 2:
            return mutant(raw.decode(), random.Random(seed)).encode()[:size]
    return atheris.Mutate(raw, size)


def main(target, *flags):
    seeds = [path.read_bytes() for path in FIXTURES.glob("*.json")]
    options = {"custom_mutator": restructure}
    if target == "formula":
        seeds, options = [text.encode() for text in FORMULAS], {}
    with tempfile.TemporaryDirectory() as corpus:
        for n, seed in enumerate(seeds):
            Path(corpus, str(n)).write_bytes(seed)
        job = {"formula": formula, "certificate": certificate}[target]
        atheris.Setup([sys.argv[0], corpus, "-timeout=60", *flags], job, **options)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
