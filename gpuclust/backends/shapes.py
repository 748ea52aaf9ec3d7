"""Clusters with a shape: what they add to the arrays that cross the contract.

Such a cluster is a Gaussian over a row's *features* and a table of frequencies for each category. Up to
some number of numeric columns the features are the columns, and all of them are *shaped*: they have a
full covariance. In a wider table the shaped features are a row's places along a few axes, and what the axes
leave of each column is a *loose* feature. Loose features have a variance each, so the work stays linear.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import FIXED_POINT_BITS, Array, Costs, Layout

LANES = 16  # clusters to a tile of `ShapedCosts.lines`, unless a backend has a reason for another number
LEAST_SEEN = 0.25  # of an axis must lie in columns that a row has, or its place along that axis is missing


@dataclass(frozen=True)
class ShapedLayout(Layout):
    """A layout whose tally goes on after `counts`, with what a covariance needs.

    With d shaped features f, and the pairs i > j taken in the order (1, 0), (2, 0), (2, 1), ...:

    ================== ============== ==========================================================
    `feature_moments`  3 a feature    like `missing`, `sums` and `squares`; those, without axes
    `products`         each pair      (w * f[i]) * f[j]
    `both_missing`     each pair      w where both are missing
    `beside_missing`   d * d          w * f[j] at ``i * d + j`` where f[i] is missing
    ================== ============== ==========================================================

    Attributes
    ----------
    axes : orthonormal directions among the numeric columns, exact in float32. Empty for a narrow table.
    """

    axes: tuple[tuple[float, ...], ...] = ()

    def __hash__(self) -> int:
        return hash((self.plain, self.axes[:1]))

    @classmethod
    def around(cls, layout: Layout, axes: tuple[tuple[float, ...], ...]) -> "ShapedLayout":
        return cls(layout.level_counts, layout.bounds, layout.total_weight, axes)

    @cached_property
    def plain(self) -> Layout:
        return Layout(self.level_counts, self.bounds, self.total_weight)

    @cached_property
    def axis_matrix(self) -> NDArray[np.float32]:
        """(axes, r)"""
        return np.array(self.axes, np.float32).reshape(len(self.axes), self.n_numeric)

    @cached_property
    def n_shaped(self) -> int:
        return len(self.axes) or self.n_numeric

    @cached_property
    def n_features(self) -> int:
        return len(self.axes) + self.n_numeric

    @cached_property
    def pairs(self) -> tuple[NDArray[np.intp], ...]:
        return np.tril_indices(self.n_shaped, -1)

    @cached_property
    def counts(self) -> slice:
        return self.plain.counts

    @cached_property
    def feature_moments(self) -> slice:
        return _span(self.plain.width if self.axes else 1, 3 * self.n_features)

    @cached_property
    def products(self) -> slice:
        return _span(max(self.plain.width, self.feature_moments.stop), len(self.pairs[0]))

    @cached_property
    def both_missing(self) -> slice:
        return _span(self.products.stop, len(self.pairs[0]))

    @cached_property
    def beside_missing(self) -> slice:
        return _span(self.both_missing.stop, self.n_shaped**2)

    @cached_property
    def width(self) -> int:
        return int(self.beside_missing.stop)

    @cached_property
    def sections(self) -> "Sections":
        spans = (self.counts, self.feature_moments, self.products, self.both_missing, self.beside_missing)
        return Sections(self.n_shaped, self.n_features, self.n_levels, *(int(span.start) for span in spans))

    @cached_property
    def units(self) -> NDArray[np.float64]:
        bounds = np.maximum(np.array(self.bounds, np.float64), 2.0**-64)
        if self.axes:  # a place is no longer than the row, stretched to make up for its missing cells
            places = np.full(self.n_shaped, np.linalg.norm(bounds) / np.sqrt(LEAST_SEEN))
            bounds = np.concatenate([places, bounds + places @ np.abs(self.axis_matrix)])
        reach = np.ones(self.width)
        reach[self.feature_moments] = np.concatenate([np.ones_like(bounds), bounds, bounds**2])
        reach[self.products] = bounds[self.pairs[0]] * bounds[self.pairs[1]]
        reach[self.beside_missing] = np.tile(bounds[: self.n_shaped], self.n_shaped)
        units: NDArray[np.float64] = np.ldexp(1.0, FIXED_POINT_BITS - np.frexp(reach * self.total_weight)[1])
        units[: self.plain.width] = self.plain.units
        return units

    @cached_property
    def n_lines(self) -> int:
        """Of `ShapedCosts.lines`."""
        return self.n_levels + 2 + 3 * self.n_features + len(self.pairs[0])


class Sections(NamedTuple):
    """A `ShapedLayout` for kernels: its sizes, and the first cell of each part of a tally."""

    n_shaped: int
    n_features: int
    n_levels: int
    counts: int
    moments: int
    products: int
    both_missing: int
    beside_missing: int


class Prior(NamedTuple):
    """All that turns a tally into costs, other than the tally. Arrays are float64 unless they count.

    Attributes
    ----------
    order : int32 (n_features,), the shaped features from the heaviest to the lightest, then the loose ones.
    weights, floors : (n_features,) in that order: what a feature's part is multiplied by; its least variance.
    level_starts : int64 (m + 1,), as in `Layout`.
    level_weights : (m,), what each categorical column's part is multiplied by.
    own_shape, own_frequencies : the most that a cluster's own covariance and frequencies count.
    shape_rows, frequency_rows : the weight of a cluster at which they count half as much as that.
    least_count : what a level counts in the whole table, at least.
    size_share : how much of the cost of a cluster's size goes into `ShapedCosts.entropies`.
    """

    order: Array
    weights: Array
    floors: Array
    level_starts: Array
    level_weights: Array
    own_shape: np.float64
    shape_rows: np.float64
    own_frequencies: np.float64
    frequency_rows: np.float64
    least_count: np.float64
    size_share: np.float64


@dataclass(frozen=True)
class ShapedCosts:
    """What a row costs in each of k clusters: minus the log of the cluster's share and density.

    In float32, with the features taken in `order`, and a gap of 0 for a missing one::

        gap[i] = feature[i] - centre[i]
        white[i] = sum_{j <= i} factor[i, j] * gap[j]       (only j = i for a loose feature)
        cost = constant - sum_{missing i} part[i] + sum_i white[i] ** 2 + sum_a table[code[a]]

    Attributes
    ----------
    lines : float32 (tiles, `layout.n_lines`, lanes), with cluster l in lane ``l % lanes`` of tile
        ``l // lanes``. The lines are the table (n_levels + 1), the constant, the centres, the parts, and the
        factors row by row. An empty cluster and a spare lane have an infinite constant.
    entropies : float64 (k,), the total cost of the very rows that each cluster was fitted to.
    """

    lines: Array
    order: Array
    entropies: Array
    layout: ShapedLayout

    @property
    def k(self) -> int:
        return len(self.entropies)

    def by_cluster(self) -> Array:
        """(k, `layout.n_lines`)"""
        return self.lines.swapaxes(1, 2).reshape(-1, self.layout.n_lines)[: self.k]

    def in_tiles_of(self, xp: Any, lanes: int) -> Array:
        """`lines`, which another backend may have made."""
        return (
            self.lines
            if self.lines.shape[2] == lanes
            else pack_lines(xp, self.by_cluster(), self.layout, lanes)
        )

    def unpacked(self) -> "Terms":
        lines = self.by_cluster()
        first, count = self.layout.n_levels + 2, self.layout.n_features
        cuts = (0, first - 1, first, first + count, first + 2 * count, self.layout.n_lines)
        table, constant, *rest = (lines[:, cuts[at] : cuts[at + 1]] for at in range(5))
        return Terms(table, constant[:, 0], *rest)


class Terms(NamedTuple):
    """The lines of `ShapedCosts` by name, each with a row for each cluster."""

    table: Array
    constant: Array
    centres: Array
    parts: Array
    factors: Array


type AnyCosts = Costs | ShapedCosts


def tiled(xp: Any, matrix: Array, lanes: int) -> Array:
    """(count, lines) as float32 (tiles, lines, lanes), with 0 in the spare lanes."""
    padded = xp.zeros((-(-len(matrix) // lanes) * lanes, matrix.shape[1]), np.float32)
    padded[: len(matrix)] = matrix
    return xp.ascontiguousarray(padded.reshape(-1, lanes, matrix.shape[1]).swapaxes(1, 2))


def pack_lines(xp: Any, by_cluster: Array, layout: ShapedLayout, lanes: int) -> Array:
    """`ShapedCosts.lines`, from (k, `layout.n_lines`)."""
    lines = tiled(xp, by_cluster, lanes)
    lines[-1, layout.n_levels + 1, (len(by_cluster) - 1) % lanes + 1 :] = np.inf
    return lines


def _span(start: int, length: int) -> slice:
    return slice(start, start + length)
