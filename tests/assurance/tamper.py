"""Random changes to valid certificates: `python -m tests.assurance.tamper COUNT [SEED]`."""

import json
import random
import re
import sys
from collections import Counter

from sosproof import Certificate, InvalidCertificate
from tests.fixtures.stored import DATA, FIXTURES

WORDS = [">=", ">", "==", "!=", "i", "k", "x", "y", "max", "min", "abs", "inv", "root", "0", "-1"]


def slots(node):
    """Each (container, key) in a JSON value."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def nudged(text, rng):
    if not (numbers := list(re.finditer(r"-?\d+", text))) or rng.random() < 0.15:
        return rng.choice([*WORDS, f"{text}^2", f"{text}*x"])
    found = rng.choice(numbers)
    n = int(found[0])
    new = rng.choice([n + 1, n - 1, -n, 0, 2 * n, n // 2, n + n // 50, n - n // 50, n << 64])
    return f"{text[: found.start()]}{new}{text[found.end() :]}"


def mutant(text, rng):
    """The file with one to three values changed, dropped, repeated or borrowed from elsewhere."""
    document = json.loads(text)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        table = rng.choice([key for key in ("content", "steps", "polynomials") if document[key]])
        every = list(slots(document[table]))
        (node, key), (other, other_key) = rng.choice(every), rng.choice(every)
        value, dice = node[key], rng.random()
        if dice < 0.1:
            del node[key]
        elif dice < 0.2:
            node[key] = json.loads(json.dumps(other[other_key]))
        elif dice < 0.3 and isinstance(node, dict):
            node[nudged(key, rng)] = node.pop(key)
        elif isinstance(value, bool):
            node[key] = not value
        elif isinstance(value, int):
            node[key] = value + rng.choice([-2, -1, 1, 2, -value, 2**40])
        elif isinstance(value, str):
            node[key] = nudged(value, rng)
        elif isinstance(value, list) and value:
            value.insert(rng.randrange(len(value) + 1), json.loads(json.dumps(rng.choice(value))))
        elif isinstance(value, dict):
            value.update(
                [
                    rng.choice(
                        [
                            ("op", rng.choice(WORDS[:4])),
                            ("forall", [rng.choice(WORDS)]),
                            ("degree", 2),
                            ("1", "1"),
                            ("constants", ["x"]),
                        ]
                    )
                ]
            )
    return json.dumps(document)


def tamper(path, count, seed):
    """Counts the outcomes. Raises if an accepted mutant's statement is not confirmed."""
    from tests.assurance.oracle import confirmed

    text, data, rng = path.read_text("utf-8"), DATA.get(path.stem), random.Random(seed)
    original, outcomes, seen = str(Certificate.loads(text).check(data)), Counter(), set()
    for _ in range(count):
        try:
            certificate = Certificate.loads(changed := mutant(text, rng))
            shown = certificate.check(data)
        except InvalidCertificate:
            outcomes["rejected"] += 1
            continue
        if str(shown) not in seen and not confirmed(shown, certificate.content, data):
            raise AssertionError(f"not confirmed: {shown}\n{changed}")
        seen.add(str(shown))
        outcomes["same statement" if str(shown) == original else "another true statement"] += 1
    return outcomes


def main(count, seed=0):
    paths, total = sorted(FIXTURES.glob("*.json")), Counter()
    for path in paths:
        total += (outcomes := tamper(path, -(-int(count) // len(paths)), int(seed)))
        print(path.stem, dict(outcomes), flush=True)
    print("in all", dict(total))


if __name__ == "__main__":
    main(*sys.argv[1:])
