"""The Gaussian kernel of all pairs of points, as matrix products that lose no digits of a close pair.

``|x|^2 - 2 x.y + |y|^2`` cancels. So each point is split into a coarse part on a common grid, for which that
sum is exact, and a rest that is some ten million times smaller, as is the rounding that it brings.
"""

import math
from typing import Any

import numpy as np

from gpuclust.backends.arrays import Array
from gpuclust.backends.contract import Backend
from gpuclust.backends.tiling import fill_tiles, tiles

EXACT_BITS = 50  # of float64's 53, which leaves room for the three terms
LARGEST_REST = 1e3  # in units of sigma^2; its rounding is then 1e-13 of the kernel


def gaussian_kernel(xp: Any, left: Array, right: Array, sigma: float) -> Array:
    """Float64 (n, m): ``exp(-|x - y|^2 / (2 sigma^2))`` of float64 points."""
    kernel = xp.empty((len(left), len(right)))
    if split := _split(xp, left, right, sigma):
        (coarse, rest), (right_coarse, right_rest) = split

        def distances(tile: slice) -> Array:
            return xp.maximum(coarse[tile] @ right_coarse.T + rest[tile] @ right_rest.T, 0)
    else:
        by_column = xp.asfortranarray(right)

        def distances(tile: slice) -> Array:
            return Backend(xp).squared_distances(left[tile], by_column)

    def fill(tile: slice) -> None:
        xp.exp(distances(tile) * (-0.5 / sigma**2), out=kernel[tile])

    # On a CPU the tiles stay in the cache, and BLAS starts no threads of its own for them.
    fill_tiles(xp, fill, tiles(len(left), (32 if xp is np else 1) * len(right), xp))
    return kernel


@np.errstate(all="ignore")
def _split(xp: Any, left: Array, right: Array, sigma: float) -> list[tuple[Array, Array]] | None:
    """Each side's factors of the two products, or None if the points lie too many sigmas apart for them."""
    if not left.size or not right.size:
        return None
    points, width = xp.concatenate([left, right]), left.shape[1]
    reach = float(xp.abs(points - points[0]).max())
    grid = math.ldexp(1.0, math.frexp(reach)[1] - (EXACT_BITS - width.bit_length()) // 2)
    if not width * reach * grid < LARGEST_REST * sigma**2:
        return None
    coarse = xp.rint(points / grid) * grid
    rest, coarse = points - coarse, coarse - coarse[0]
    if not xp.isfinite(rest).all():
        return None
    ones = xp.ones((len(points), 1))
    norms, excess = (part.sum(axis=1, keepdims=True) for part in (coarse**2, (2 * coarse + rest) * rest))
    of_left = [coarse, norms, ones], [coarse, rest, excess, ones]
    of_right = [-2 * coarse, ones, norms], [-2 * rest, -2 * (coarse + rest), ones, excess]
    sides = (of_left, slice(len(left))), (of_right, slice(len(left), None))
    return [(xp.hstack(first)[rows], xp.hstack(second)[rows]) for (first, second), rows in sides]
