"""The estimator that finds k."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

from gpuclust.backends.arrays import Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.selection import Work
from gpuclust.core.choosing.criteria import CRITERIA
from gpuclust.core.choosing.pieces import FIRST_PIECES
from gpuclust.core.choosing.search import search
from gpuclust.core.distinct import Pool
from gpuclust.core.entropy import check_entropy_rows
from gpuclust.core.seeding import STARTS
from gpuclust.core.sweep import REMOVALS, Settings
from gpuclust.errors import Argument, InputError, Message
from gpuclust.estimators import checks
from gpuclust.estimators.applying import from_model
from gpuclust.estimators.base import Clusterer, Problem
from gpuclust.estimators.docstrings import documented
from gpuclust.estimators.fixed import FixedK, PlainModes, PlainPrototypes
from gpuclust.model.fitted import Model

LIANG_2012: dict[str, Any] = {
    "dissimilarity": "liang",
    "removal": "sbae",
    "criterion": "cum",
    "k_min": 2,
    "init": "random",
    "scale": "minmax",
    "missing": "level",
    "auto_ignore": False,
}


@dataclass(eq=False, repr=False, kw_only=True)
class PlainAuto(Clusterer):
    """`AutoKPrototypes` without scikit-learn."""

    k_min: int = 1
    k_max: int | None = None
    removal: str = "merge"
    criterion: str = "auto"
    sigma: float = 0.05
    dissimilarity: str = "likelihood"
    init: Any = "split"
    n_init: int = 1
    max_iter: int = 100

    _public_name = "AutoKPrototypes"
    _starts = ("split", *Clusterer._starts)
    _at_one_k: ClassVar[tuple[type[FixedK], type[FixedK]]] = (PlainPrototypes, PlainModes)

    verdict_ = from_model(lambda model: model.search.verdict)
    reason_ = from_model(lambda model: model.search.reason)
    runner_up_ = from_model(lambda model: model.search.runner_up)
    path_ = from_model(Model.path)

    @classmethod
    def liang2012(cls, **overrides: Any) -> Self:
        """Make the method as Liang et al. published it (Pattern Recognition 45(6), 2012).

        Parameters
        ----------
        **overrides
            Any arguments of the class.

        Returns
        -------
        model : AutoKPrototypes
            Not yet fitted. It uses Eq. 26, removal by SBAE, category utility, k from 2, a random start
            and min-max scaling, and guesses nothing about the columns.

        Examples
        --------
        >>> from gpuclust import AutoKPrototypes
        >>> AutoKPrototypes.liang2012(k_max=10).criterion
        'cum'
        """
        return cls(**LIANG_2012 | overrides)

    @documented
    def at(self, k: int, X: Any = None, sample_weight: Any = None) -> FixedK:
        """Take another level of the search than the one that it chose.

        Parameters
        ----------
        k : int
            The number of clusters. Without `X`, it must be in `path_`.
        X : table, optional
            The table of the fit, to refine that level on. For a `k` above those in `path_`, the search
            runs again from high enough.
        $sample_weight

        Returns
        -------
        model : KPrototypes or KModes
            Without `X`, it has the sweep's prototypes as they were, and no `labels_`.

        Examples
        --------
        >>> from gpuclust import AutoKPrototypes, datasets
        >>> X, _ = datasets.make_mixed_blobs(600, 4, n_numeric=3, n_categorical=3, random_state=0)
        >>> sorted(set(AutoKPrototypes().fit(X).at(2, X).labels_.tolist()))
        [0, 1]
        """
        model, k = self._fitted, checks.cluster_count("k", k)
        arguments = {field.name: getattr(self, field.name) for field in fields(Clusterer)}
        if not isinstance(self.init, str) or self.init not in STARTS:  # it suits only the top of a sweep
            del arguments["init"]
        estimator = self._at_one_k[not model.measure.dissimilarity.mixed](k, **arguments)
        if k in (levels := model.search.levels):
            level = replace(model, choice=None) if X is not None and k == model.k else model.at(k)
            estimator._keep(level)
            return estimator if X is None else estimator._refit(X, sample_weight, finished=k == model.k)
        if X is None:
            raise InputError(
                f"The sweep went from k = {max(levels)} to {min(levels)}, so it has no k = {k}; "
                "give the table too"
            )
        init = self.init if isinstance(self.init, str) else type(self).init
        again = replace(self, k_min=k, k_max=k, init=init).fit(X, sample_weight=sample_weight)
        return estimator._keep(replace(again._fitted, choice=None), labels_=again.labels_)

    @property
    def _order_free(self) -> bool:
        return self.removal != "sbae"

    def _check_arguments(self) -> None:
        super()._check_arguments()
        checks.one_of("removal", self.removal, REMOVALS)
        checks.one_of("criterion", self.criterion, CRITERIA)
        checks.positive_number("sigma", self.sigma)
        checks.whole_number("max_iter", self.max_iter, 1)
        checks.cluster_count("k_min", self.k_min)
        if self.k_max is not None and checks.cluster_count("k_max", self.k_max) < self.k_min:
            raise InputError(
                Argument("k_max", int(self.k_max)), " is below ", Argument("k_min", int(self.k_min))
            )

    def _admit(self, n_rows: int, n_numeric: int) -> None:
        if self.removal == "sbae":
            check_entropy_rows(n_rows, n_numeric)

    def _work(self, n_rows: int) -> Work:
        if self.removal == "sbae":
            return Work.of_exact_sweep(int(self.k_max or math.isqrt(n_rows)), n_rows)
        return Work.of_search(int(self.k_max or FIRST_PIECES))

    def _check_size(self, table: Partitions, init: str | Rows) -> int:
        ceiling = math.isqrt(table.n_rows) if self.removal == "sbae" else FIRST_PIECES
        if isinstance(init, Rows):
            if self.k_max not in (None, len(init)) or len(init) < self.k_min:
                raise InputError(
                    f"init has {len(init)} rows, but k_min is {self.k_min} and k_max {self.k_max}"
                )
            ceiling = len(init)
        k = int(self.k_max or max(ceiling, self.k_min))
        checks.prototypes_fit(k * (k + 1) // 2, table.layout)  # every level of the sweep is kept
        return k

    def _solve(self, problem: Problem) -> Model:
        encoded, sample, measure, init, seed, pool = problem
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
        )
        choice = search(encoded.table, sample, pool or Pool.of(encoded.table, seed), measure, settings)
        return replace(problem.model(choice.measure, choice.levels[choice.k].solution), choice=choice)

    def _cautions(self) -> list[str]:
        cautions, k, choice = super()._cautions(), self.n_clusters_, self._model.search
        if choice.at_ceiling:
            stopped = f"The search stopped at its ceiling of {max(choice.levels)} clusters; a higher "
            cautions.append(Message(stopped, Argument("k_max"), " may find more."))
        if k < self.k_min:
            k_min = Argument("k_min", int(self.k_min))
            cautions.append(
                Message("The table has too few distinct rows for ", k_min, f" clusters, so k is {k}.")
            )
        return cautions
