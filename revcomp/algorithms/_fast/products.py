"""Small matrices times a fixed one. BLAS would spend as long on rearranging the fixed one as on multiplying."""

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .lanes import WIDTH, add_product, load, splat, store

Singles = NDArray[np.float32]


def in_panels(matrix: Singles) -> Singles:
    """(row, column) as `product` reads it: (panel, row, 2, WIDTH)."""
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % (2 * WIDTH))))
    return padded.reshape(len(matrix), -1, 2, WIDTH).swapaxes(0, 1).copy()


@kernel(fastmath=True)
def product(rows: Singles, panels: Singles, result: Singles) -> None:
    """Set `result` (row, panel, 2, WIDTH) to rows @ matrix. Four rows of a panel fit the processor's registers."""
    last = len(rows) - 1
    for p in range(len(panels)):
        for r0 in range(0, len(rows), 4):
            r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
            x0, x1, x2, x3 = rows[r0], rows[r1], rows[r2], rows[r3]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(np.float32(0))
            for i in range(rows.shape[1]):
                a, b = load(panels, (p, i, 0, 0)), load(panels, (p, i, 1, 0))
                a0, b0 = add_product(a0, a, x0[i]), add_product(b0, b, x0[i])
                a1, b1 = add_product(a1, a, x1[i]), add_product(b1, b, x1[i])
                a2, b2 = add_product(a2, a, x2[i]), add_product(b2, b, x2[i])
                a3, b3 = add_product(a3, a, x3[i]), add_product(b3, b, x3[i])
            for row, left, right in ((r0, a0, b0), (r1, a1, b1), (r2, a2, b2), (r3, a3, b3)):
                store(result, (row, p, 0, 0), left)
                store(result, (row, p, 1, 0), right)
