"""All that a fit leaves behind to predict with. It lives on the host, whatever fitted it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.arrays import Rows
from gpuclust.backends.partitions import Partition
from gpuclust.backends.selection import cpu_backend
from gpuclust.backends.shapes import AnyCosts
from gpuclust.core import scoring
from gpuclust.core.choosing.search import Choice
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure
from gpuclust.core.sampling import Sample
from gpuclust.core.stability import cluster_stability
from gpuclust.core.statistics import Statistics
from gpuclust.errors import InputError
from gpuclust.model.drift import drift_warnings, size_warnings
from gpuclust.model.outcomes import Outcome, outcome_table
from gpuclust.table.encoding import Notes
from gpuclust.table.histograms import Histograms
from gpuclust.table.schema import Schema


@dataclass(frozen=True, eq=False)
class Model:
    """Column handling, measure and prototypes.

    Clusters keep their internal order, because renumbering them would flip ties. `order` and
    `numbering` translate on the way out.

    Attributes
    ----------
    keep_order : the clusters came from rows given as `init`, and are not sorted by size.
    backend : the name of the backend that fitted it.
    n_rows, clipped_rows : how many rows it was fitted to, and in how many a far number was clipped.
    choice : the search for k, if there was one.
    estimator, arguments : the name of the public class that fits such a model, and what it was given.
    blank_rows : how many of them had no value, and so no cluster.
    names : the user's own, by public number.
    outcomes : what was measured in the clusters, but had no part in making them.
    baseline : how the rows of the fit were spread, which new rows are compared with.
    kept_order : the `order` of the model that this one was refitted from.
    """

    schema: Schema
    measure: Measure
    solution: Solution
    keep_order: bool
    backend: str = "numpy"
    n_rows: int = 0
    clipped_rows: int = 0
    choice: Choice | None = None
    estimator: str = "KPrototypes"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
    outcomes: tuple[Outcome, ...] = ()
    baseline: Histograms | None = None
    blank_rows: int = 0
    kept_order: tuple[int, ...] | None = None

    @staticmethod
    def of(fitted: Any) -> "Model":
        """The model of a fitted estimator, or a model as it is."""
        model: Model = fitted if isinstance(fitted, Model) else fitted._fitted
        return model

    @property
    def k(self) -> int:
        return self.solution.k

    @property
    def search(self) -> Choice:
        """`choice`, of a model that is known to have one."""
        assert self.choice is not None
        return self.choice

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The internal cluster behind each public number."""
        if self.kept_order is not None:
            return np.array(self.kept_order, np.intp)
        weights = self.solution.clusters.weights
        return np.arange(len(weights)) if self.keep_order else np.argsort(-weights, kind="stable")

    @cached_property
    def numbering(self) -> NDArray[np.int32]:
        """The public number of each internal cluster."""
        return np.argsort(self.order).astype(np.int32)

    @cached_property
    def clusters(self) -> Statistics:
        """Of the rows of the fit, in the public order."""
        return self.solution.clusters[self.order]

    def at(self, k: int) -> "Model":
        """Another level of the search. Names and outcomes belong to the chosen one, and stay behind."""
        return replace(
            self, solution=self.search.levels[k].solution, choice=None, names={}, outcomes=(), kept_order=None
        )

    def renamed(self, names: Mapping[int, str | None]) -> "Model":
        """With these names as well as the earlier ones. None takes a name away."""
        own = dict(self.names)
        for cluster, name in names.items():
            if isinstance(cluster, bool) or not isinstance(cluster, Integral) or not 0 <= cluster < self.k:
                raise InputError(f"there is no cluster {cluster!r}; they are numbered from 0 to {self.k - 1}")
            if name is not None and not (isinstance(name, str) and name.strip()):
                raise InputError(f"the name of cluster {cluster} must be some text, not {name!r}")
            own[int(cluster)] = (name or "").strip()
        own, owners = {cluster: name for cluster, name in sorted(own.items()) if name}, dict[str, int]()
        for cluster, name in own.items():
            if owners.setdefault(name, cluster) != cluster:
                raise InputError(f"clusters {owners[name]} and {cluster} cannot both be named {name!r}")
        return replace(self, names=own)

    def labelling(self) -> tuple[Any, ...]:
        """The task that gives rows their public numbers, and its arguments."""
        no_level = sum(self.schema.level_counts) if self.schema.skips_blanks else None
        return scoring.labels, self.costs(), self.numbering, no_level

    def label(self, rows: Rows) -> NDArray[np.int32]:
        """The public number of each host row's cluster."""
        task, *arguments = self.labelling()
        return np.asarray(task(Partition(cpu_backend(), rows), *arguments))

    def stability(self, rows: Rows, n_resamples: int, seed: int) -> NDArray[np.float64]:
        """How well each cluster comes back when these host rows are resampled."""
        sample = Sample.of(cpu_backend(), rows, self.schema.level_counts)
        scores = cluster_stability(sample, self.measure.on(sample.columns), self.solution, n_resamples, seed)
        return scores[self.order]

    def warnings(self, notes: Notes, sizes: NDArray[Any] | None = None) -> list[str]:
        """What a user should hear of new rows. `sizes` are those that the clusters have among them."""
        lines = notes.warnings() + drift_warnings(self.schema, self.baseline, notes)
        fitted = self.clusters.weights
        unweighted = not (fitted % 1).any() and fitted.sum() == self.n_rows - self.blank_rows
        if sizes is not None and unweighted:
            lines += size_warnings(fitted, sizes, len(self.schema.features))
        return lines

    def outcome_table(self) -> pd.DataFrame:
        return outcome_table(self.outcomes, self.order)

    def costs(self) -> AnyCosts:
        """To label rows with, in the internal order."""
        return self._costs

    def shown_costs(self) -> AnyCosts:
        """In the measure's own units and the public order."""
        return self._shown_costs

    @cached_property
    def _costs(self) -> AnyCosts:
        return self.measure.costs(self.solution.prototypes)

    @cached_property
    def _shown_costs(self) -> AnyCosts:
        return self.measure.costs(self.solution.prototypes[self.order], own_units=True)

    def centres(self) -> pd.DataFrame:
        """A cluster without values in a column has no centre there."""
        prototypes = self.solution.prototypes
        means = np.where(prototypes.present > 0, prototypes.means, np.nan)
        modes = np.where(prototypes.votes > 0, self.measure.modes(prototypes), -1)
        return self.schema.decode(means[self.order], modes[self.order])

    def column_weights(self) -> pd.Series:
        """Each input column's weight in the cost, 0 if it is ignored."""
        schema, measure = self.schema, self.measure
        names = (column.name for column in (*schema.numeric, *schema.categorical))
        weights = dict(zip(names, [*measure.numeric_weights, *measure.categorical_weights], strict=True))
        weights = {column.name: column.weight for column in schema.used} | weights  # also those in parts
        index = schema.describe().index
        return pd.Series([weights.get(name, 0.0) for name in schema.names], index, name="weight")

    def path(self) -> pd.DataFrame:
        """The scores of each k of the search."""
        inertia, n_iter, stop = (
            {k: getattr(level.solution, name) for k, level in self.search.levels.items()}
            for name in ("inertia", "n_iter", "stop")
        )
        path = pd.DataFrame({"inertia": inertia, **self.search.scores, "n_iter": n_iter, "stop": stop})
        return path.sort_index().rename_axis("k")
