"""Eigenvectors of many small Hermitian matrices. LAPACK takes them one by one, and is made for large ones."""

import numpy as np

from ..arrays import Complex, Real
from .jit import kernel
from .lanes import (
    WIDTH,
    Vectors,
    add_product,
    any_lane,
    conj,
    inlined,
    load,
    power,
    real,
    splat,
    sqrt,
    store,
    where,
    zeros,
)

LARGEST = 16  # above this size, LAPACK is faster
MAX_SWEEPS = 30


def eigenrows(matrices: Complex) -> tuple[Real, Complex]:
    """Ascending eigenvalues (freq, row), and unitary U (freq, row, column) with U A Uᴴ diagonal, of Hermitian A."""
    if matrices.shape[-1] > LARGEST:
        values, vectors = np.linalg.eigh(matrices)
        return values, vectors.conj().swapaxes(1, 2)
    scale = np.maximum(np.abs(np.einsum("kmm->km", matrices)).max(axis=1), 1e-300)
    values, rows = _jacobi(np.multiply(matrices.transpose(1, 2, 0), 1 / scale, dtype=complex, order="C"))
    order, bins = np.argsort(values.T), np.arange(len(scale))[:, None]
    return values[order, bins] * scale[:, None], rows[order, :, bins]


@kernel(error_model="numpy")
def _jacobi(matrices: Complex) -> tuple[Real, Complex]:
    """Jacobi's method on semidefinite (row, column, freq): rotate pairs of rows until only the diagonal is left."""
    size, _, bins = matrices.shape
    values, rows = np.empty((size, bins)), np.empty((size, size, bins), np.complex128)
    for k in range(0, bins, WIDTH):
        a, u = zeros((size, size), 0j), zeros((size, size), 0j)
        for i in range(size):
            u[i, i] = splat(1 + 0j)
            for j in range(i + 1):
                a[i, j] = load(matrices, (i, j, k))
                a[j, i] = conj(a[i, j])
        for _ in range(MAX_SWEEPS):
            turned = False
            for p in range(size):
                for q in range(p):
                    turned |= _rotate(a, u, p, q)
            if not turned:
                break
        for i in range(size):
            store(values, (i, k), real(a[i, i]))
            for j in range(size):
                store(rows, (i, j, k), u[i, j])
    return values, rows


@inlined
def _rotate(a: Vectors, u: Vectors, p: int, q: int) -> bool:
    """Make a[p, q] zero, unless it is within rounding of that in all lanes."""
    first, second, coupling = real(a[p, p]), real(a[q, q]), power(a[p, q])
    needed = (coupling > 1e-30 * first * second) & (coupling > 1e-100)
    if not any_lane(needed):
        return False
    gap = 0.5 * (first - second)
    root = sqrt(gap * gap + coupling)
    ratio = where(needed, 1.0 / where(gap < 0.0, gap - root, gap + root), 0.0)  # the smaller tangent over |a[p, q]|
    shift = ratio * coupling
    cosine = 1.0 / sqrt(1.0 + ratio * shift)
    sine = (cosine * ratio) * a[p, q]
    for j in range(len(a)):
        x, y = u[p, j], u[q, j]
        u[p, j], u[q, j] = add_product(cosine * x, sine, y), add_product(cosine * y, -conj(sine), x)
        if j != p and j != q:
            x, y = a[p, j], a[q, j]
            a[p, j], a[q, j] = x, y = add_product(cosine * x, sine, y), add_product(cosine * y, -conj(sine), x)
            a[j, p], a[j, q] = conj(x), conj(y)
    a[p, p], a[q, q] = first + shift + 0j, second - shift + 0j
    a[p, q] = a[q, p] = splat(0j)
    return True
