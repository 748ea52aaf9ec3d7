"""The estimator that finds k."""

import math
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from gpuclust.backends.arrays import Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.core.choosing.search import CRITERIA, Choice, search
from gpuclust.core.entropy import check_entropy_rows
from gpuclust.core.sweep import REMOVALS, Settings
from gpuclust.errors import InputError
from gpuclust.estimators import checks
from gpuclust.estimators.base import Clusterer, Problem
from gpuclust.estimators.fixed import KModes, KPrototypes

if TYPE_CHECKING:
    import pandas as pd

LIANG_2012: dict[str, Any] = {
    "dissimilarity": "liang",
    "removal": "sbae",
    "criterion": "cum",
    "k_min": 2,
    "init": "random",
    "scale": "minmax",
    "auto_ignore": False,
}
USUAL_CEILING = 32


@dataclass(eq=False, repr=False, kw_only=True)
class AutoKPrototypes(Clusterer):
    """Find how many clusters a table of numbers and categories holds, and label its rows.

    Starts with many clusters, removes one at a time, and picks the best k of that sweep.

    Parameters
    ----------
    k_min, k_max : int
        Where to look. Without `k_max`, the search widens when the answer is near its ceiling.
    dissimilarity : {"frequency", "liang", "huang", "matching", "grd", "ng", "cao"}
        As in `KPrototypes` and `KModes`. The last four read every column as a category.
    removal : {"merge", "sbae"}
        Merge the two clusters with the least entropy gap, or dissolve the one with the largest SBAE.
        SBAE is exact: its cost is quadratic in the rows, and `k_max` defaults to their square root.
    criterion : {"auto", "cum", "silhouette", "calinski_harabasz", "bic"}
    sigma : float
        The width of SBAE's Gaussian kernel.

    Attributes
    ----------
    verdict_ : "distinct" (separated groups), "continuum" (useful slices of one mass) or "none"
    reason_ : the verdict and the choice of k, in a sentence.
    runner_up_ : the next best k, or None.
    path_ : DataFrame indexed by k: "inertia", each criterion, "n_iter" and "stop".

    The other arguments and attributes are those of `gpuclust.estimators.base.Clusterer`.
    """

    k_min: int = 1
    k_max: int | None = None
    removal: str = "merge"
    criterion: str = "auto"
    sigma: float = 0.05
    n_init: int = 1
    max_iter: int = 100

    @classmethod
    def liang2012(cls, **overrides: Any) -> Self:
        """The method as Liang et al. published it (Pattern Recognition 45(6), 2012)."""
        return cls(**LIANG_2012 | overrides)

    def at(self, k: int) -> KPrototypes | KModes:
        """The prototypes that the sweep had at `k`, as a model to predict with. Nothing is refitted."""
        model, levels = self._fitted, self._choice.levels
        if checks.whole_number("k", k, 1) not in levels:
            raise InputError(f"The sweep went from k = {max(levels)} to {min(levels)}, so it has no k = {k}")
        arguments = {field.name: getattr(self, field.name) for field in fields(Clusterer)}
        if not isinstance(self.init, str):  # given rows suit only the top of the sweep
            del arguments["init"]
        estimator = (KPrototypes if model.measure.dissimilarity.mixed else KModes)(k, **arguments)
        estimator.__dict__.update(_model=replace(model, solution=levels[k].solution))
        return estimator

    @property
    def verdict_(self) -> str:
        return self._chosen.verdict

    @property
    def reason_(self) -> str:
        return self._chosen.reason

    @property
    def runner_up_(self) -> int | None:
        return self._chosen.runner_up

    @property
    def path_(self) -> "pd.DataFrame":
        import pandas as pd

        solutions = {k: level.solution for k, level in self._chosen.levels.items()}
        inertia, n_iter, stop = (
            {k: getattr(solution, name) for k, solution in solutions.items()}
            for name in ("inertia", "n_iter", "stop")
        )
        path = pd.DataFrame({"inertia": inertia, **self._choice.scores, "n_iter": n_iter, "stop": stop})
        return path.sort_index().rename_axis("k")

    @property
    def _chosen(self) -> Choice:
        self._fitted  # noqa: B018 (raises if not fitted)
        return self._choice

    if TYPE_CHECKING:
        _choice: ClassVar[Choice]

    def _check_arguments(self) -> None:
        super()._check_arguments()
        checks.one_of("removal", self.removal, REMOVALS)
        checks.one_of("criterion", self.criterion, CRITERIA)
        checks.positive_number("sigma", self.sigma)
        checks.whole_number("max_iter", self.max_iter, 1)
        checks.cluster_count("k_min", self.k_min)
        if self.k_max is not None and checks.cluster_count("k_max", self.k_max) < self.k_min:
            raise InputError(f"k_max={self.k_max} is below k_min={self.k_min}")

    def _admit(self, n_rows: int, n_numeric: int) -> None:
        if self.removal == "sbae":
            check_entropy_rows(n_rows, n_numeric)

    def _check_size(self, table: Partitions, init: str | Rows) -> int:
        self._admit(table.n_rows, table.layout.n_numeric)
        ceiling = math.isqrt(table.n_rows) if self.removal == "sbae" else USUAL_CEILING
        if isinstance(init, Rows):
            if self.k_max not in (None, len(init)) or len(init) < self.k_min:
                raise InputError(
                    f"init has {len(init)} rows, but k_min is {self.k_min} and k_max {self.k_max}"
                )
            ceiling = len(init)
        k = int(self.k_max or max(ceiling, self.k_min))
        checks.prototypes_fit(k * (k + 1) // 2, table.layout)  # every level of the sweep is kept
        return k

    def _solve(self, problem: Problem) -> dict[str, Any]:
        encoded, sample, measure, init, seed = problem
        settings = Settings(
            k_min=int(self.k_min),
            k_max=len(init) if isinstance(init, Rows) else self.k_max and int(self.k_max),
            removal=self.removal,
            criterion=self.criterion,
            sigma=float(self.sigma),
            init=init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            seed=seed,
            learn_weights=self.dissimilarity == "frequency" and self.removal == "merge",
        )
        choice = search(encoded.table, sample, measure, settings)
        return {"_model": problem.model(choice.measure, choice.levels[choice.k].solution), "_choice": choice}

    def _cautions(self) -> list[str]:
        cautions, k = super()._cautions(), self.n_clusters_
        if self._choice.at_ceiling:
            ceiling = max(self._choice.levels)
            cautions.append(
                f"The search stopped at its ceiling of {ceiling} clusters; a higher k_max may find more."
            )
        if k < self.k_min:
            cautions.append(
                f"The table has too few distinct rows for k_min={self.k_min} clusters, so k is {k}."
            )
        return cautions
