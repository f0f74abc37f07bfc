import numba
import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

from revcomp.algorithms._fast.lanes import (
    WIDTH,
    add_product,
    conj,
    decay_of,
    load,
    power,
    smooth,
    splat,
    sqrt,
    store,
    where,
)
from tests.algorithms.fields import gaussian


@numba.njit
def compute(rows, beta, results):
    average = splat(0j)
    for n in range(0, rows.shape[1], WIDTH):
        a, b = load(rows, (0, n)), load(rows, (1, n))
        average = smooth(a, average, decay_of(beta))
        store(results, (1, n), average)
        mask = ~(power(a) > 1.0) | (power(b) <= 0.5)
        store(results, (0, n), where(mask, add_product(2 - a, conj(a), b) / sqrt(power(b)), -1j * b))


@pytest.mark.parametrize("length", [1, WIDTH - 1, WIDTH, 3 * WIDTH + 5])
def test_equals_numpy_and_stays_inside_its_rows(length):
    a, b = rows = gaussian(np.random.default_rng(length), 2, length)
    results = np.full((3, length), 7 + 0j)
    compute(rows, 0.9, results)
    mask = (abs(a) <= 1) | (abs(b) ** 2 <= 0.5)
    assert_allclose(results[0], np.where(mask, (2 - a + a.conj() * b) / abs(b), -1j * b))
    assert_allclose(results[1], scipy.signal.lfilter([0.1], [1, -0.9], a))
    assert (results[2] == 7).all()
