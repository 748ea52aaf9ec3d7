"""The "likelihood" measure: a cluster has a size and a shape, and a row costs its surprise there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Totals
from gpuclust.backends.fused import Outcome, Update
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.shape_contract import total_costs
from gpuclust.backends.shapes import Prior, ShapedCosts, ShapedLayout
from gpuclust.core import tasks
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.statistics import Columns, Statistics, ratio
from gpuclust.hashing import uniform
from gpuclust.threads import quiet_blas

MOST_SHAPED = 32  # numeric columns that get a full covariance: the lanes of a GPU's warp
MOST_AXES = 16  # directions in which the clusters of a wider table have a shape
TO_POOLED = 0.25  # how far even a large cluster's covariance is drawn towards the pooled variances
TO_OVERALL = 0.15  # how far even a large cluster's frequencies are drawn towards the table's
PRIOR_ROWS = 2  # a small cluster is drawn further: as if by so many rows, and one more for each direction
STEADY_SIZE_SHARE = 0.7  # at 0.85 most fits to one Gaussian still crumble; at 0.5 small true groups are lost
LEAST_VARIANCE = 1e-4  # of a column's own
AXIS_ROUNDS = 8
SURVEY_ROWS = 5000  # are enough to set the floors and the axes


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(Measure):
    """cost = -log(the cluster's share of the rows) - sum over columns of weight * log(its density there)

    In nats, and negative where the density is above 1. `gamma` multiplies the categorical columns' parts.

    Attributes
    ----------
    columns : have a `ShapedLayout`, so statistics under this measure include cross products.
    floors : (r,), the least variance of each numeric column.
    plain_gamma : the `gamma` of the Euclidean measure on the same columns.
    row_weight : the weight that counts as one row's worth of evidence.
    size_share : how much of the cost of the clusters' sizes counts in `entropies`. Rows always pay all.
    """

    floors: NDArray[np.float64]
    plain_gamma: float = 1.0
    row_weight: float = 1.0
    size_share: float = 1.0

    @classmethod
    def of(cls, plain: Measure, sample: Sample, gamma: float = 1.0, row_weight: float = 1.0) -> "Likelihood":
        """With the columns and weights of `plain`, and with floors and axes from the sample."""
        layout = ShapedLayout.around(plain.columns.layout, principal_axes(sample, plain.numeric_weights))
        return cls(
            "likelihood",
            Columns(layout, plain.columns.backend),
            plain.numeric_weights,
            plain.categorical_weights,
            gamma,
            floors=variance_floors(sample),
            plain_gamma=plain.gamma,
            row_weight=row_weight,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            object.__new__,
            (Likelihood,),
            {name: getattr(self, name) for name in self.__dataclass_fields__},
        )

    @property
    def layout(self) -> ShapedLayout:
        assert isinstance(self.columns.layout, ShapedLayout)
        return self.columns.layout

    def on(self, columns: Columns) -> "Likelihood":
        if not isinstance(columns.layout, ShapedLayout):
            columns = Columns(ShapedLayout.around(columns.layout, self.layout.axes), columns.backend)
        return self if columns is self.columns else replace(self, columns=columns)

    def on_host(self) -> "Likelihood":
        """With the CPU's kernels, which fit shapes far sooner than their definition does."""
        return (
            self if self.columns.xp is np else self.on(Columns(self.layout, self.columns.backend.on_host()))
        )

    def euclidean(self) -> Measure:
        return self._plain

    def spacing(self) -> Measure:
        return self._plain

    def steady(self) -> "Likelihood":
        """For a k that the rows may not bear out.

        Where there are no groups, the likeliest k clusters are one large one and crumbs, and Lloyd's loop
        drifts there. With this measure the loop stops, and starts are ranked, as if unequal sizes saved less.
        """
        return replace(self, size_share=STEADY_SIZE_SHARE)

    def adopt(self, table: Partitions, prototypes: Statistics, by: Measure | None = None) -> Statistics:
        """The clusters that another measure's prototypes make of the rows, with their shapes. One pass."""
        by = self._plain if by is None else by
        tally = table.add_up(tasks.tally_of_nearest, by.costs(prototypes), self.layout)
        return Statistics.of_tally(tally, self.columns.host)

    def costs(self, prototypes: Statistics, own_units: bool = False) -> ShapedCosts:  # type: ignore[override]
        return self._fit(prototypes, prototypes)

    def entropies(self, clusters: Statistics, level: Statistics | None = None) -> Array:
        """(k,): what each cluster's rows would cost in all, with the shape and the size that they give it.

        The clusters may be candidates, such as sums of two. `level` is then the partition that they are from.
        """
        return self._fit(clusters, clusters if level is None else level).entropies

    def update(self, totals: Totals, last: Update) -> tuple[Update, Outcome]:
        return self.columns.backend.update_shapes(totals.tally, self.layout, self.prior)

    def inertia(self, prototypes: Statistics, clusters: Statistics) -> Array:
        costs, values = self.costs(prototypes), self.here(clusters).values
        return total_costs(self.columns.xp, costs.unpacked(), values, self.layout, costs.order).sum()

    def scatter(self, clusters: Statistics) -> Array:
        return self._plain.scatter(clusters)

    @cached_property
    def least_cost(self) -> float:
        lowest = np.minimum(np.log(2 * np.pi * self.floors) / 2, 0.0) @ self.numeric_weights
        return float(self.layout.total_weight * lowest)

    @cached_property
    def unseen_costs(self) -> NDArray[np.float64]:
        """(m,): what a level that no row had would cost in a large cluster."""
        frequency = TO_OVERALL * self.row_weight / 2 / self.layout.total_weight
        return -float(np.log(frequency)) * self.gamma * self.categorical_weights

    @cached_property
    def n_parameters(self) -> float:
        """Of one cluster. A correlation is shrunk, and counts half."""
        layout, d = self.layout, self._n_directions
        loose = np.count_nonzero(self.numeric_weights) - d
        levels = np.dot(np.array(layout.level_counts) - 1, self.categorical_weights > 0)
        return float(1 + 2 * d + d * (d - 1) / 4 + 2 * loose + levels)

    @cached_property
    def prior(self) -> Prior:
        """On the backend of `columns`."""
        layout, weights, floors = self.layout, self.numeric_weights, self.floors
        if layout.axes:
            shares = np.square(layout.axis_matrix, dtype=np.float64)
            left = np.maximum(1 - shares.sum(axis=0), 0.0)
            weights = np.concatenate([shares @ weights, left * weights])
            floors = np.concatenate([np.maximum(shares @ floors, floors.min()), floors])
        order = np.arange(layout.n_features, dtype=np.int32)
        order[: layout.n_shaped] = np.argsort(-weights[: layout.n_shaped].round(3), kind="stable")
        prior = Prior(
            order,
            weights[order].astype(np.float64),
            floors[order],
            layout.level_starts,
            self.gamma * self.categorical_weights.astype(np.float64),
            own_shape=np.float64(1 - TO_POOLED),
            shape_rows=np.float64(self.row_weight * (self._n_directions + PRIOR_ROWS)),
            own_frequencies=np.float64(1 - TO_OVERALL),
            frequency_rows=np.float64(self.row_weight * PRIOR_ROWS),
            least_count=np.float64(self.row_weight / 2),
            size_share=np.float64(self.size_share),
        )
        return self.columns.backend.upload(prior)

    @cached_property
    def _n_directions(self) -> int:
        return len(self.layout.axes) or int(np.count_nonzero(self.numeric_weights))

    @cached_property
    def _plain(self) -> Measure:
        columns = Columns(self.layout.plain, self.columns.backend)
        return Measure("frequency", columns, self.numeric_weights, self.categorical_weights, self.plain_gamma)

    def _fit(self, clusters: Statistics, level: Statistics) -> ShapedCosts:
        values, backend = self.here(clusters).values, self.columns.backend
        pooled = values if level is clusters else self.here(level).values
        return backend.fit_shapes(values, pooled, self.layout, self.prior)


def variance_floors(sample: Sample) -> NDArray[np.float64]:
    """(r,): a least variance for each column, so that a cluster on one value earns no infinite gain.

    It is what rounding hides: a value stands for a cell as wide as the step to the nearest other value. If a
    few values hold many of the rows, it is so much that isolating one gains about what a category would.
    """
    total = sample.total
    variances = ratio(np, total.numeric_scatter[0], total.present[0])
    least = LEAST_VARIANCE * np.where(variances > 1e-12 * np.square(sample.layout.bounds), variances, 1.0)
    if not len(least):
        return least
    (steps, cubes), cells = sample.backend.evidence.graininess(sample.rows), total.present[0]
    floors = least + np.maximum(ratio(np, steps / 12, cells), variances * ratio(np, cubes, cells**3))
    # Rounded, so that the order of these sums leaves no trace.
    return np.array(floors.astype(np.float32), np.float64)


@quiet_blas()
def principal_axes(sample: Sample, weights: NDArray[np.float64]) -> tuple[tuple[float, ...], ...]:
    """The directions in which a wide table's weighted columns vary most, by subspace iteration."""
    r, backend = sample.layout.n_numeric, sample.backend
    if r <= MOST_SHAPED:
        return ()
    xp, counted = backend.xp, np.flatnonzero(weights)
    gaps = sample.rows.numbers[:, xp.asarray(counted)] - xp.asarray(sample.total.means[0, counted])
    gaps = xp.where(xp.isnan(gaps), 0.0, gaps) * xp.asarray(np.sqrt(weights[counted]))
    gaps *= xp.sqrt(sample.weights)[:, None]
    width = min(2 * MOST_AXES, len(counted))
    image = uniform(np.arange(len(counted) * width), 0).reshape(len(counted), width) - 0.5
    # With few columns, their cross products cost less than going through the rows twice in each round.
    cross = backend.download(gaps.T @ gaps) if len(counted) <= 2 * AXIS_ROUNDS * width else None
    for _ in range(AXIS_ROUNDS if width < len(counted) else 1):
        basis = np.linalg.qr(image)[0]
        image = backend.download(gaps.T @ (gaps @ xp.asarray(basis))) if cross is None else cross @ basis
    variances, turns = np.linalg.eigh(basis.T @ image)
    # Unrelated columns give no direction more than this (Marchenko and Pastur 1967), and are best left apart.
    noise = float((gaps * gaps).sum()) / max(len(counted), 1) * (1 + (len(counted) / len(gaps)) ** 0.5) ** 2
    kept = np.flatnonzero(variances > noise)[::-1][:MOST_AXES]
    axes = np.zeros((max(len(kept), 1), r))  # an axis of zeros has no weight, and marks the table as wide
    axes[: len(kept), counted] = (basis @ turns[:, kept]).T
    axes *= np.where(axes.max(axis=1) + axes.min(axis=1) < -1e-6, -1, 1)[:, None]
    # Rounded, so that the order of a matrix product's sums leaves no trace.
    return tuple(map(tuple, (np.rint(axes * 2**16) / 2**16).tolist()))
