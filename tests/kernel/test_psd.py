"""The exact PSD test, against principal minors and at the edge of the cone."""

import random
from itertools import combinations

import numpy as np
import pytest
from flint import fmpq, fmpq_mat, fmpz_mat

from sosproof.kernel.poly import Poly
from sosproof.kernel.psd import Factor, Square, is_psd
from tests.kernel.steps import poly


def by_minors(rows):
    subsets = (s for n in range(len(rows)) for s in combinations(range(len(rows)), n + 1))
    return all(fmpz_mat([[rows[i][j] for j in s] for i in s]).det() >= 0 for s in subsets)


def test_elimination_agrees_with_principal_minors():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(1500):
        side = rng.integers(1, 6)
        root = rng.integers(-1, 2, (side, rng.integers(0, side + 1)))
        matrix, (i, j) = root @ root.T, rng.integers(side, size=2)
        matrix[i, j] = matrix[j, i] = matrix[i, j] + rng.integers(-1, 2)
        verdicts.append(is_psd(fmpq_mat(matrix.tolist()) / 7))
        assert verdicts[-1] == by_minors(matrix.tolist()), matrix
    assert 400 < sum(verdicts) < 1100


def test_failing_by_any_amount_is_failing():
    assert is_psd(fmpq_mat([[1, 1], [1, 1]]))
    assert not is_psd(fmpq_mat([[1, 1], [1, 1 - fmpq(1, 10**400)]]))


def test_only_symmetric_matrices():
    assert not is_psd(fmpq_mat([[1, 9], [0, 1]]))
    assert not is_psd(fmpq_mat([[1, 0]]))


def test_a_factor_shows_a_definite_matrix():
    root = np.random.default_rng(1).integers(-9, 10, (30, 40))
    matrix = root @ root.T
    near = np.linalg.cholesky(matrix / 3 - 0.01 * np.eye(30))
    factor = Factor(fmpz_mat(np.rint(near * 2**24).astype(int).tolist()), 24)
    assert is_psd(fmpq_mat(matrix.tolist()) / 3, factor)
    assert not is_psd(fmpq_mat(matrix.tolist()) / 4, factor)


def test_no_factor_passes_an_indefinite_matrix():
    rng, accepted = random.Random(2), 0
    for _ in range(3000):
        a, b, c = (rng.randint(-3, 6) for _ in range(3))
        factor = Factor(fmpz_mat(2, 2, [rng.randint(-2, 2) for _ in range(4)]), rng.randint(-1, 2))
        if is_psd(fmpq_mat([[a, b], [b, c]]) / 2, factor):
            accepted += 1
            assert by_minors([[a, b], [b, c]])
    assert accepted > 50


def test_dominance_may_be_an_equality():
    assert is_psd(fmpz_mat([[2, 0], [0, 2]]), Factor(fmpz_mat([[1], [1]])))
    assert is_psd(fmpz_mat([[4]]), Factor(fmpz_mat([[2]])))
    assert not is_psd(fmpz_mat([[3]]), Factor(fmpz_mat([[2]])))


def test_a_factor_of_another_shape_or_an_absurd_scale():
    assert not is_psd(fmpz_mat([[1]]), Factor(fmpz_mat([[0], [0]])))
    assert not is_psd(fmpz_mat([[1]]), Factor(fmpz_mat([[0]]), 2**50))


@pytest.mark.parametrize(
    "basis", [("1", "x", "x*y"), ("x - 1/3", "2*y", "x*y + x"), ("x", "x", "0")]
)
def test_a_square_expands_to_its_quadratic_form(basis):
    z, gram = tuple(map(poly, basis)), fmpq_mat([[2, 3, 5], [3, 7, 1], [5, 1, 4]]) / 6
    direct = Poly.sum(z[i] * z[j] * gram[i, j] for i in range(3) for j in range(3))
    assert Square(z, gram).expand() == direct
