"""Permutation symmetry: one block and one equation an orbit, then an average over the group."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from itertools import pairwise, permutations, product
from math import factorial, prod

import numpy as np
from flint import fmpq, fmpq_mat

from sosproof.algebra.rewriting import graded
from sosproof.kernel import limits
from sosproof.kernel.poly import Monomial, Poly
from sosproof.kernel.psd import Square
from sosproof.search.exact.squares import square_of
from sosproof.search.problem import Known, variables_of

type Permutation = Mapping[str, str]
type Summand = tuple[tuple[Known, ...], Square]

_MOST_PERMUTATIONS = 720


def moved(monomial: Monomial, permutation: Permutation) -> Monomial:
    """A monomial with its variables renamed."""
    return tuple(sorted([permutation.get(atom, atom) for atom in monomial]))


class Symmetry:
    """A group of permutations of the variables, each with the way that it permutes the premises."""

    def __init__(self, elements: Sequence[tuple[Permutation, dict[Known, Known]]]) -> None:
        self.elements = elements
        self._orbits: dict[Monomial, Monomial] = {}
        self._rewritten: dict[Monomial, list[tuple[Monomial, fmpq]]] = {}

    @staticmethod
    def of(target: Poly, known: Sequence[Known]) -> Symmetry | None:
        """Permutations that fix the target and the set of relations, if there are any but 1."""
        by_relation = {(k.poly, k.op): k for k in known}
        classes, elements = _alike(target, known), []
        members = [atom for group in classes for atom in group]

        def fixes(g: Permutation, poly: Poly) -> bool:
            return all(poly.terms.get(moved(m, g)) == c for m, c in poly.terms.items())

        swaps = [{a: b, b: a} for group in classes for a, b in pairwise(group)]
        symmetric = {
            p for p in (target, *(k.poly for k in known)) if all(fixes(g, p) for g in swaps)
        }
        for parts in product(*map(permutations, classes)):
            permutation = dict(zip(members, (a for part in parts for a in part), strict=True))
            if not (target in symmetric or fixes(permutation, target)):
                continue
            images = {}
            for k in known:
                poly = k.poly if k.poly in symmetric else _image(k.poly, permutation)
                if (poly, k.op) not in by_relation:
                    break
                images[k] = by_relation[poly, k.op]
            else:
                elements.append((permutation, images))
        return Symmetry(elements) if len(elements) > 1 else None

    def representative(self, monomial: Monomial) -> Monomial:
        """The same monomial for every member of an orbit."""
        if monomial not in self._orbits:
            limits.spend(len(self.elements) // 2)
            orbit = (moved(monomial, permutation) for permutation, _ in self.elements)
            self._orbits.update(dict.fromkeys(orbit, monomial))
        return self._orbits[monomial]

    def combined(self, terms: Iterable[tuple[Monomial, fmpq]]) -> dict[Monomial, fmpq]:
        """The sum of the coefficients in each orbit. All are 0 when the terms average to 0."""
        total: dict[Monomial, fmpq] = {}
        for monomial, c in terms:
            m = self.representative(monomial)
            total[m] = total[m] + c if m in total else c
        for orbit in [m for m in total if m in self._rewritten]:
            a = total.pop(orbit)
            limits.spend(len(self._rewritten[orbit]))
            for m, c in self._rewritten[orbit]:
                total[m] = total[m] + a * c if m in total else a * c
        return {m: c for m, c in total.items() if c}

    def modulo(self, zeros: Iterable[Poly]) -> Symmetry:
        """The same group, for which these polynomials also count as 0.

        Normal forms do not commute with permutations, so orbits are eliminated in their place.
        """
        rows = [self.combined(poly.terms.items()) for poly in zeros]
        orbits = sorted({m for row in rows for m in row}, key=graded, reverse=True)
        limits.spend(len(rows) * len(orbits))
        entries = [row.get(m, 0) for row in rows for m in orbits]
        echelon, rank = fmpq_mat(len(rows), len(orbits), entries).rref()
        other = copy(self)
        other._rewritten = {}
        for row in echelon.tolist()[:rank]:
            (lead, _), *tail = ((m, -c) for m, c in zip(orbits, row, strict=True) if c)
            other._rewritten[lead] = tail
        return other

    def distinct(self, products: Sequence[tuple[Known, ...]]) -> list[tuple[Known, ...]]:
        """One product of premises from each orbit."""
        seen: set[Hashable] = set()
        kept = []
        for factors in products:
            if _unordered(factors) not in seen:
                kept.append(factors)
                seen.update(_unordered(images[k] for k in factors) for _, images in self.elements)
        return kept

    def average(self, summands: Sequence[Summand]) -> list[Summand]:
        """The mean of the images of the summands, with one square for each product of premises."""
        averaged: list[Summand] = []
        for factors, square in summands:
            cosets: dict[Hashable, list[tuple[Permutation, dict[Known, Known]]]] = {}
            for element in self.elements:
                cosets.setdefault(_unordered(element[1][k] for k in factors), []).append(element)
            stabiliser = [permutation for permutation, _ in cosets[_unordered(factors)]]
            mean = _summed(square, stabiliser, len(self.elements))
            for (permutation, images), *_ in cosets.values():
                basis = tuple(_image(z, permutation) for z in mean.basis)
                image = Square(basis, mean.gram, mean.factor)
                averaged.append((tuple(images[k] for k in factors), image))
        return averaged


def _image(poly: Poly, permutation: Permutation) -> Poly:
    return Poly({moved(m, permutation): c for m, c in poly.terms.items()})


def _unordered(factors: Iterable[Known]) -> Hashable:
    return tuple(sorted(map(id, factors)))


def _summed(square: Square, group: Sequence[Permutation], divisor: int) -> Square:
    """The sum of a square's images over `divisor`, in an echelon basis of the span of theirs."""
    monomials = sorted({moved(m, g) for z in square.basis for m in z.terms for g in group})
    change = fmpq_mat([[z.terms.get(m, 0) for m in monomials] for z in square.basis])
    total = np.array((change.transpose() * square.gram * change).tolist(), dtype=object)
    place = {m: n for n, m in enumerate(monomials)}
    for transversal in reversed(_stabiliser_chain(group)):
        sources = (np.argsort([place[moved(m, g)] for m in monomials]) for g in transversal)
        total = np.sum([total[np.ix_(source, source)] for source in sources], axis=0)
    # With R the echelon form of T and P its pivots, T = Rᵀ·T[P, P]·R.
    echelon, rank = fmpq_mat(total.tolist()).rref()
    rows = echelon.tolist()[:rank]
    pivots = [next(n for n, c in enumerate(row) if c) for row in rows]
    gram = fmpq_mat([[total[i, j] / divisor for j in pivots] for i in pivots])
    basis = [Poly(dict(zip(monomials, row, strict=True))) for row in rows]
    return square_of(basis, gram) or Square(tuple(basis), gram)


def _stabiliser_chain(group: Sequence[Permutation]) -> list[list[Permutation]]:
    """Short lists T₁, T₂, ... such that each element is t₁∘t₂∘... in exactly one way."""
    chain = []
    for atom in group[0]:
        chain.append(list({g[atom]: g for g in group}.values()))
        group = [g for g in group if g[atom] == atom]
    return chain


def _alike(target: Poly, known: Sequence[Known]) -> list[list[str]]:
    """Classes of variables that a symmetry might exchange, cut down until they allow few."""
    variables = variables_of([target, *(k.poly for k in known)])
    roles: dict[str, Counter[object]] = {atom: Counter() for atom in variables}
    for op, poly in [("", target), *((k.op, k.poly) for k in known)]:
        for monomial, c in poly.terms.items():
            for atom, power in Counter(monomial).items():
                roles[atom][op, power, len(monomial), c.p, c.q] += 1
    alike: dict[object, list[str]] = {}
    for atom in variables:
        alike.setdefault(frozenset(roles[atom].items()), []).append(atom)
    classes = list(alike.values())
    while prod(factorial(len(members)) for members in classes) > _MOST_PERMUTATIONS:
        max(classes, key=len).pop()
    return [members for members in classes if len(members) > 1]
