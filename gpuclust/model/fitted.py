"""All that a fit leaves behind to predict with. It lives on the host, whatever fitted it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.shapes import AnyCosts
from gpuclust.core.choosing.search import Choice
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure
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
    """

    schema: Schema
    measure: Measure
    solution: Solution
    keep_order: bool
    backend: str
    n_rows: int
    clipped_rows: int
    choice: Choice | None = None
    estimator: str = "KPrototypes"
    arguments: Mapping[str, Any] = field(default_factory=dict)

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
        weights = self.solution.clusters.weights
        return np.arange(len(weights)) if self.keep_order else np.argsort(-weights, kind="stable")

    @cached_property
    def numbering(self) -> NDArray[np.int32]:
        """The public number of each internal cluster."""
        return np.argsort(self.order).astype(np.int32)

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
        prototypes = self.solution.prototypes
        return self.schema.decode(prototypes.means[self.order], self.measure.modes(prototypes)[self.order])

    def column_weights(self) -> pd.Series:
        """Each input column's weight in the cost, 0 if it is ignored."""
        schema, measure = self.schema, self.measure
        names = (column.name for column in (*schema.numeric, *schema.categorical))
        weights = dict(zip(names, [*measure.numeric_weights, *measure.categorical_weights], strict=True))
        index = schema.describe().index
        return pd.Series([weights.get(name, 0.0) for name in index], index, name="weight")

    def path(self) -> pd.DataFrame:
        """The scores of each k of the search."""
        inertia, n_iter, stop = (
            {k: getattr(level.solution, name) for k, level in self.search.levels.items()}
            for name in ("inertia", "n_iter", "stop")
        )
        path = pd.DataFrame({"inertia": inertia, **self.search.scores, "n_iter": n_iter, "stop": stop})
        return path.sort_index().rename_axis("k")
