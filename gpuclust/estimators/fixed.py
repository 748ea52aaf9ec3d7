"""The estimators that are told k."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from gpuclust.backends.arrays import Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.core import fixed_k
from gpuclust.core.dissimilarities import DISSIMILARITIES, Dissimilarity
from gpuclust.core.sampling import Sample
from gpuclust.errors import InputError
from gpuclust.estimators import checks
from gpuclust.estimators.base import Clusterer, Problem


@dataclass(eq=False, repr=False)
class FixedK(Clusterer):
    n_clusters: int = 8

    def _check_arguments(self) -> None:
        super()._check_arguments()
        checks.cluster_count("n_clusters", self.n_clusters)

    def _check_size(self, table: Partitions, init: str | Rows) -> int:
        if isinstance(init, Rows) and len(init) != self.n_clusters:
            raise InputError(f"init has {len(init)} rows, but n_clusters is {self.n_clusters}")
        checks.prototypes_fit(self.n_clusters, table.layout)
        return int(self.n_clusters)

    def _solve(self, problem: Problem) -> dict[str, Any]:
        encoded, sample, measure, init, seed = problem
        effort = fixed_k.Effort(init, self.n_init, self.max_iter, seed)
        solution = fixed_k.cluster(encoded.table, sample, measure, int(self.n_clusters), effort)
        return {"_model": problem.model(measure, solution)}

    def _cautions(self) -> list[str]:
        cautions = super()._cautions()
        if self.n_clusters_ < self.n_clusters:
            cautions.append(
                f"The table has too few distinct rows for {self.n_clusters} clusters, "
                f"so there {'is 1' if self.n_clusters_ == 1 else f'are {self.n_clusters_}'}."
            )
        return cautions


@dataclass(eq=False, repr=False)
class KPrototypes(FixedK):
    """Cluster a table of numbers and categories into a given number of clusters.

    Parameters
    ----------
    n_clusters : int
    dissimilarity : {"frequency", "liang", "huang"}
        Prototypes that keep all category frequencies; Eq. 26 of Liang et al. 2012; or Huang's 1998
        squared distance plus `gamma` times the number of mismatches.
    gamma : float, optional
        The weight of the categorical part. By default twice the mean variance of the scaled numbers.
        Eq. 26 has no use for it.

    The other arguments and the attributes are those of `gpuclust.estimators.base.Clusterer`.
    """

    _: KW_ONLY
    gamma: float | None = None

    def _takes(self, dissimilarity: Dissimilarity) -> bool:
        return dissimilarity.mixed

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self.gamma is not None:
            checks.positive_number("gamma", self.gamma, or_zero=True)

    def _gamma(self, sample: Sample) -> float:
        if self.gamma is None or DISSIMILARITIES[self.dissimilarity].shared:
            return super()._gamma(sample)
        return float(self.gamma)


@dataclass(eq=False, repr=False, kw_only=True)
class KModes(FixedK):
    """Cluster a table into a given number of clusters, reading every column as a category.

    Parameters
    ----------
    n_clusters : int
    dissimilarity : {"matching", "grd", "ng", "cao"}
        Huang 1998; Zhou et al. 2017 (KBGRD); Ng et al. 2007; Cao et al. 2012.

    The other arguments and the attributes are those of `gpuclust.estimators.base.Clusterer`.
    """

    dissimilarity: str = "matching"
    auto_ignore: bool = False

    def _takes(self, dissimilarity: Dissimilarity) -> bool:
        return not dissimilarity.mixed
