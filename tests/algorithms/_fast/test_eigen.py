"""Jacobi's method against LAPACK."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from revcomp.algorithms._fast.eigen import LARGEST, eigenrows
from revcomp.algorithms.notation import herm
from tests.algorithms.fields import gaussian


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, LARGEST + 2), st.integers(0, 20), st.integers(1, 35), st.sampled_from([1e-200, 1.0, 1e200]))
@example(LARGEST + 1, 20, 2, 1.0)
def test_matrices_of_any_size_rank_and_level_are_diagonalised(size, rank, count, level):
    factors = gaussian(np.random.default_rng(rank), count, size, rank)
    matrices = level * (factors @ herm(factors))
    values, rows = eigenrows(matrices)
    assert_allclose(values, np.linalg.eigvalsh(matrices), atol=1e-12 * level)
    assert_allclose(rows @ matrices @ herm(rows), values[..., None] * np.eye(size), atol=1e-12 * level)
    assert_allclose(rows @ herm(rows) - np.eye(size), 0, atol=1e-13)


def test_equal_eigenvalues_are_no_obstacle():
    matrices = np.array([np.eye(5), np.eye(5) + 1, 2 - np.eye(5)[::-1] + np.eye(5)], complex)
    assert_allclose(eigenrows(matrices)[0], np.linalg.eigvalsh(matrices), atol=1e-14)
