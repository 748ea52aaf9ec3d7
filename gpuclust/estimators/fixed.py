"""The estimators that are told k."""

from dataclasses import KW_ONLY, dataclass

from gpuclust.backends.arrays import Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.selection import Work
from gpuclust.core import fixed_k
from gpuclust.core.dissimilarities import DISSIMILARITIES, Dissimilarity
from gpuclust.core.sampling import Sample
from gpuclust.errors import InputError
from gpuclust.estimators import checks
from gpuclust.estimators.base import Clusterer, Problem
from gpuclust.model.fitted import Model


@dataclass(eq=False, repr=False)
class FixedK(Clusterer):
    n_clusters: int = 8

    def _check_arguments(self) -> None:
        super()._check_arguments()
        checks.cluster_count("n_clusters", self.n_clusters)

    def _work(self, n_rows: int) -> Work:
        return Work.of_one_k(int(self.n_clusters), self.max_iter)

    def _check_size(self, table: Partitions, init: str | Rows) -> int:
        if isinstance(init, Rows) and len(init) != self.n_clusters:
            raise InputError(f"init has {len(init)} rows, but n_clusters is {self.n_clusters}")
        checks.prototypes_fit(self.n_clusters, table.layout)
        return int(self.n_clusters)

    def _solve(self, problem: Problem) -> Model:
        encoded, sample, measure, init, seed, _ = problem
        effort = fixed_k.Effort(init, self.n_init, self.max_iter, seed)
        solution = fixed_k.cluster(encoded.table, sample, measure, int(self.n_clusters), effort)
        return problem.model(measure, solution)

    def _cautions(self) -> list[str]:
        cautions = super()._cautions()
        if self.n_clusters_ < self.n_clusters:
            shaped = DISSIMILARITIES[self.dissimilarity].shaped
            cautions.append(
                f"The table has too few distinct rows {'or shapes ' * shaped}for {self.n_clusters} clusters, "
                f"so there {'is 1' if self.n_clusters_ == 1 else f'are {self.n_clusters_}'}."
            )
        return cautions


@dataclass(eq=False, repr=False)
class PlainPrototypes(FixedK):
    """`KPrototypes` without scikit-learn."""

    _public_name = "KPrototypes"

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
class PlainModes(FixedK):
    """`KModes` without scikit-learn."""

    _public_name = "KModes"

    dissimilarity: str = "matching"
    auto_ignore: bool = False
    missing: str | None = "level"

    def _takes(self, dissimilarity: Dissimilarity) -> bool:
        return not dissimilarity.mixed
