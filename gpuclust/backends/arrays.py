"""What crosses the backend contract: encoded rows, prototypes as costs, and fixed-point totals."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Array = Any  # a NumPy or a CuPy array

# Totals stay below 2**61, which leaves room in an int64 for rounding and for a row's move.
FIXED_POINT_BITS = 61
WILD = 2.0**50  # no encoded number is larger, so that float32 can add up the squares of any row


@dataclass(frozen=True)
class Rows:
    """Encoded rows. Shapes are logical: each backend picks the memory order that suits it.

    Attributes
    ----------
    numbers : float32 (n, r)
        Scaled, and shifted so that 0 is the column's centre. NaN is a missing cell.
    codes : `code_dtype(n_levels)` (n, m)
        Levels are numbered across all columns, column after column. The code ``n_levels`` is no
        level at all (unseen, or missing under optimal completion): it costs nothing and casts no vote.
    weights : float64 (n,) or None
        Row weights, finite and not negative. None is 1 for every row.
    complete : bool
        True promises that `numbers` holds no NaN, which lets kernels skip the test.
    """

    numbers: Array
    codes: Array
    weights: Array | None = None
    complete: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | Array) -> Self:
        """A slice, or an array of positions or of booleans."""
        positions = not isinstance(which, slice) and which.dtype.kind != "b"
        # NumPy's `take` copies whole rows, and is several times quicker than indexing.
        return map_arrays(lambda array: array.take(which, axis=0) if positions else array[which], self)

    @classmethod
    def join(cls, parts: Sequence["Rows"], xp: Any = np) -> "Rows":
        """One part after another. All are `xp` arrays."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            xp.concatenate([part.numbers for part in parts]),
            xp.concatenate([part.codes for part in parts]),
            None if parts[0].weights is None else xp.concatenate([part.weights for part in parts]),
            all(part.complete for part in parts),
        )


def code_dtype(n_levels: int) -> np.dtype[Any]:
    """The narrowest unsigned type that holds the codes ``0..n_levels``."""
    return np.min_scalar_type(n_levels)


@dataclass(frozen=True)
class Layout:
    """The columns of a whole encoded table, and the fixed-point format of its totals.

    A tally is an int64 array (k, `width`). A row of weight w adds to its cluster's line:

    =========== ================= ===================================
    `WEIGHT`    1                 w
    `missing`   each number       w where the cell is NaN
    `sums`      each number       w * x
    `squares`   each number       (w * x) * x
    `counts`    n_levels + 1      w at each of its codes
    =========== ================= ===================================

    Each term is computed in float64, multiplied by its entry of `units` (a power of two) and rounded
    to the nearest integer, ties to even. Integer sums are exact, so they depend neither on order nor on
    partitions, and a row can be taken out again.

    Attributes
    ----------
    level_counts : the number of levels of each categorical column, at least 1.
    bounds : for each numeric column, an upper bound on ``abs(x)``.
    total_weight : the sum of the row weights.
    """

    level_counts: tuple[int, ...]
    bounds: tuple[float, ...]
    total_weight: float

    WEIGHT = 0

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, since a layout goes to Dask's workers with every pass."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @classmethod
    def of(cls, rows: Rows, level_counts: Sequence[int]) -> "Layout":
        """The layout of a table that is just these host rows."""
        bounds = np.fmax.reduce(np.abs(rows.numbers), axis=0, initial=0)
        weight = len(rows) if rows.weights is None else rows.weights.sum()
        return cls(tuple(level_counts), tuple(bounds.tolist()), float(weight))

    @cached_property
    def n_numeric(self) -> int:
        return len(self.bounds)

    @cached_property
    def n_categorical(self) -> int:
        return len(self.level_counts)

    @cached_property
    def n_levels(self) -> int:
        return sum(self.level_counts)

    @cached_property
    def level_starts(self) -> NDArray[np.int64]:
        """The first code of each categorical column, then `n_levels`."""
        return np.cumsum([0, *self.level_counts], dtype=np.int64)

    @cached_property
    def missing(self) -> slice:
        return slice(1, 1 + self.n_numeric)

    @cached_property
    def sums(self) -> slice:
        return slice(1 + self.n_numeric, 1 + 2 * self.n_numeric)

    @cached_property
    def squares(self) -> slice:
        return slice(1 + 2 * self.n_numeric, 1 + 3 * self.n_numeric)

    @cached_property
    def counts(self) -> slice:
        return slice(1 + 3 * self.n_numeric, self.width)

    @cached_property
    def width(self) -> int:
        return 2 + 3 * self.n_numeric + self.n_levels

    @cached_property
    def units(self) -> NDArray[np.float64]:
        """What each column of a tally is multiplied by. `WEIGHT`, `missing` and `counts` share one unit."""
        bounds = np.maximum(np.array(self.bounds, np.float64), 2.0**-64)
        reach = np.ones(self.width)
        reach[self.sums], reach[self.squares] = bounds, bounds**2
        exponents = np.frexp(reach * self.total_weight)[1]
        return np.asarray(np.ldexp(1.0, FIXED_POINT_BITS - exponents))


class Shares(NamedTuple):
    """How Eq. 26 of Liang et al. weighs its two parts."""

    numeric: float
    categorical: float


class Embedding(NamedTuple):
    """Prototypes as points (k, any) of a space in which every cost is a squared Euclidean distance.

    Between two passes in the same `space`, the root of a row's cost changes by no more than the
    prototype moved. A backend may use that to skip rows, as long as the labels stay the same.
    """

    points: Array
    space: int


@dataclass(frozen=True)
class Costs:
    """What a row costs in each of k clusters. Every dissimilarity comes down to one of these.

    In float32, with columns taken in order and missing numbers left out::

        Dn(x, l) = sum_j (centres[l, j] - scales[j] * x[j]) ** 2
        Dc(x, l) = sum_a table[code[a], l]
        cost(x, l) = wn(x) * Dn(x, l) + wc(x) * Dc(x, l)

    Without `shares`, wn = wc = 1. With them, ``wn = shares.numeric / sum_l Dn(x, l)`` and
    ``wc = shares.categorical / sum_l Dc(x, l)``, or 0 where that sum is 0. The lowest l wins a tie.

    Attributes
    ----------
    centres : float32 (k, r), already multiplied by `scales`.
    scales : float32 (r,), the square roots of the numeric columns' weights.
    table : float32 (n_levels + 1, k), already weighted. Its last line is 0.
    sums : `denominators`, if they are known already.
    """

    centres: Array
    scales: Array
    table: Array
    shares: Shares | None = None
    embedding: Embedding | None = None
    sums: tuple[Array, Array, Array] | None = None

    @property
    def k(self) -> int:
        return len(self.centres)

    def denominators(self) -> tuple[Array, Array, Array]:
        """Float32 (middle, spread, level_sums), from which a row gets its sums over l in O(r + m)::

        sum_l Dn(x, l) = sum_j k * (middle[j] - scales[j] * x[j]) ** 2 + spread[j]
        sum_l Dc(x, l) = sum_a level_sums[code[a]]
        """
        if self.sums is not None:
            return self.sums
        centres = self.centres.astype(np.float64)
        middle = centres.mean(axis=0)
        spread = ((centres - middle) ** 2).sum(axis=0)
        level_sums = self.table.sum(axis=1, dtype=np.float64)
        return middle.astype(np.float32), spread.astype(np.float32), level_sums.astype(np.float32)


class Totals(NamedTuple):
    """The result of a pass, which adds up across partitions.

    Attributes
    ----------
    tally : int64 (k, width), as `Layout` describes.
    shared_cost : int64 (), the sum of w * cost in the unit of `Layout.WEIGHT` for costs with `shares`
        (which lie in [0, 1]), else 0: any other total cost follows from the tally.
    """

    tally: Array
    shared_cost: Array


@dataclass(frozen=True)
class Groups:
    """Points sorted by group, scaled so that the Gaussian kernel is ``exp(-|x - y|^2)``.

    Attributes
    ----------
    points : float32 (n, r), finite, r >= 1.
    log_weights : float32 (n,), finite.
    starts : the first point of each group, then n. Groups may be empty. Always on the host.
    """

    points: Array
    log_weights: Array
    starts: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.starts) - 1


class Blocks(NamedTuple):
    """Logs of the Gaussian kernel's sums, float64 (k, k), for each pair of clusters above the diagonal.

    `turnover` is all that was ever added to or taken from a sum, which bounds its rounding error.
    """

    sums: Array
    turnover: Array


class Routes(NamedTuple):
    """How groups of points changed clusters. On the host.

    Attributes
    ----------
    before, after : each group's cluster. `before` is -1 if that cluster is gone.
    kept : for each cluster, its number in the `Blocks` from before.
    """

    before: NDArray[np.int64]
    after: NDArray[np.int64]
    kept: NDArray[np.int64]


def ratio(xp: Any, numerator: Array, denominator: Array) -> Array:
    """``numerator / denominator``, and 0 where the denominator is not positive."""
    return numerator / xp.where(denominator > 0, denominator, np.inf)


def map_arrays[Nested](function: Callable[[Array], Array], value: Nested) -> Nested:
    """Apply `function` to every array in nested dataclasses, tuples and lists."""
    item: Any = value
    if isinstance(item, Layout | np.generic):
        return value
    if hasattr(item, "shape"):
        item = function(item)
    elif dataclasses.is_dataclass(item) and not isinstance(item, type):
        names = [field.name for field in dataclasses.fields(item)]
        item = dataclasses.replace(
            item, **{name: map_arrays(function, getattr(item, name)) for name in names}
        )
    elif isinstance(item, tuple | list):
        rebuild = getattr(item, "_make", type(item))
        item = rebuild(map_arrays(function, member) for member in item)
    result: Nested = item
    return result
