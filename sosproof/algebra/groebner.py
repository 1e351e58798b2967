"""Buchberger's algorithm, keeping each new polynomial as a combination of the generators."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sosproof.algebra import interrupt
from sosproof.algebra.rewriting import Order, Rules, graded, quotient
from sosproof.kernel.poly import ONE, ZERO, Monomial, Poly


@dataclass(frozen=True)
class Member:
    """A polynomial of the ideal: `poly` = Σ cofactorsₗ·generatorₗ."""

    poly: Poly
    cofactors: tuple[Poly, ...]


def combination(multipliers: Sequence[Poly], members: Sequence[Member], count: int) -> list[Poly]:
    """The cofactors of Σ multiplier·member on the `count` generators."""
    pairs = [(q, member) for q, member in zip(multipliers, members, strict=True) if q]
    return [
        Poly.sum(part for q, member in pairs for part in _multiples(q, member.cofactors[n]))
        for n in range(count)
    ]


def _multiples(multiplier: Poly, poly: Poly) -> Iterator[Poly]:
    """The product in pieces, so that a long one can be interrupted."""
    for monomial, c in multiplier.terms.items() if poly else ():
        interrupt.check()
        yield Poly({monomial: c}) * poly


def groebner(generators: Sequence[Poly], order: Order = graded) -> list[Member]:
    """The reduced Gröbner basis, by leading monomial."""
    count = len(generators)
    members: list[Member] = []
    rules = Rules(order=order)
    queue: list[tuple[object, int, int]] = []
    waiting: set[tuple[int, int]] = set()

    def include(multipliers: Sequence[Poly], parts: Sequence[Member]) -> None:
        interrupt.check()
        if member := _remainder(multipliers, parts, rules, members):
            rules.add(member.poly)
            members.append(member)
            last = len(members) - 1
            for n, lead in enumerate(rules.leads[:last]):
                if not set(lead).isdisjoint(rules.leads[last]):
                    heapq.heappush(queue, (order(_lcm(lead, rules.leads[last])), n, last))
                    waiting.add((n, last))

    for n, generator in enumerate(generators):
        include([ONE], [Member(generator, tuple(ONE if k == n else ZERO for k in range(count)))])
    while queue:
        _, i, j = heapq.heappop(queue)
        waiting.remove((i, j))
        common = _lcm(rules.leads[i], rules.leads[j])
        # The chain criterion: the pair is covered by two that have been treated.
        covered = any(
            k not in (i, j)
            and quotient(common, lead) is not None
            and waiting.isdisjoint([(min(i, k), max(i, k)), (min(j, k), max(j, k))])
            for k, lead in enumerate(rules.leads)
        )
        if not covered:
            left, right = (quotient(common, rules.leads[n]) or () for n in (i, j))
            include([Poly({left: 1}), Poly({right: -1})], [members[i], members[j]])
    return _reduced(members, rules)


def _lcm(left: Monomial, right: Monomial) -> Monomial:
    return tuple(sorted((Counter(left) | Counter(right)).elements()))


def _remainder(
    multipliers: Sequence[Poly], parts: Sequence[Member], rules: Rules, members: Sequence[Member]
) -> Member | None:
    """The monic remainder of Σ multiplier·part on division by the members, unless it is 0."""
    total = Poly.sum(q * part.poly for q, part in zip(multipliers, parts, strict=True))
    rest, quotients = rules.divide(total)
    if not rest:
        return None
    lead = rest.terms[max(rest.terms, key=rules.order)]
    multipliers = [q / lead if q else q for q in (*multipliers, *(-q for q in quotients))]
    cofactors = combination(multipliers, [*parts, *members], len(parts[0].cofactors))
    return Member(rest / lead, tuple(cofactors))


def _reduced(members: Sequence[Member], rules: Rules) -> list[Member]:
    """A smaller leading monomial is all that can divide a term, so one pass upwards is enough."""
    basis: list[Member] = []
    smaller = Rules(order=rules.order)
    for n in sorted(range(len(members)), key=lambda n: rules.order(rules.leads[n])):
        minimal = smaller.match(rules.leads[n]) is None
        if minimal and (member := _remainder([ONE], [members[n]], smaller, basis)):
            basis.append(member)
            smaller.add(member.poly)
    return basis
