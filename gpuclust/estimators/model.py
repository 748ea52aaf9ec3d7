"""All that a fit leaves behind to predict with. It lives on the host, whatever fitted it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Costs
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure
from gpuclust.table.schema import Schema

if TYPE_CHECKING:
    import pandas as pd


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
    """

    schema: Schema
    measure: Measure
    solution: Solution
    keep_order: bool
    backend: str
    n_rows: int
    clipped_rows: int

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The internal cluster behind each public number."""
        weights = self.solution.clusters.weights
        return np.arange(len(weights)) if self.keep_order else np.argsort(-weights, kind="stable")

    @cached_property
    def numbering(self) -> NDArray[np.int32]:
        """The public number of each internal cluster."""
        return np.argsort(self.order).astype(np.int32)

    def costs(self) -> Costs:
        """To label rows with, in the internal order."""
        return self.measure.costs(self.solution.prototypes)

    def shown_costs(self) -> Costs:
        """In the measure's own units and the public order."""
        return self.measure.costs(self.solution.prototypes[self.order], own_units=True)

    def centres(self) -> "pd.DataFrame":
        prototypes = self.solution.prototypes
        return self.schema.decode(prototypes.means[self.order], self.measure.modes(prototypes)[self.order])
