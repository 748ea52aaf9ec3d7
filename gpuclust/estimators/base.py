"""What the three estimators share: their arguments, and the steps of a fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gpuclust.backends.arrays import Rows
from gpuclust.backends.cupy.foreign import on_host, where_the_table_is
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.selection import BACKENDS, Work
from gpuclust.core.dissimilarities import DISSIMILARITIES, Dissimilarity
from gpuclust.core.distinct import Pool
from gpuclust.core.likelihood import SURVEY_ROWS, Likelihood
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure, balanced_gamma
from gpuclust.core.sampling import Sample, draw_sample, sample_size
from gpuclust.core.seeding import STARTS
from gpuclust.core.statistics import Columns
from gpuclust.data import Batches, Encoded, batches_of
from gpuclust.estimators import checks
from gpuclust.estimators.applying import Applicable, warn
from gpuclust.estimators.docstrings import documented
from gpuclust.model.fitted import Model
from gpuclust.model.measuring import find_questions, with_outcomes
from gpuclust.model.refitting import refit, with_level_totals
from gpuclust.progress import report, showing
from gpuclust.table.options import ColumnOptions

type ColumnList = str | int | Sequence[str | int] | None

REFIT_PASSES = 10

SKIPPING = ("frequency", "likelihood")  # to the published measures, a blank category is a level


class Problem(NamedTuple):
    """A table made ready for core."""

    encoded: Encoded
    sample: Sample
    measure: Measure
    init: str | Rows
    seed: int
    pool: Pool | None

    def model(self, measure: Measure, solution: Solution) -> Model:
        return Model(self.encoded.schema, measure.on_host(), solution, isinstance(self.init, Rows))


@dataclass(kw_only=True, eq=False, repr=False)
class Clusterer(Applicable):
    """The arguments that all estimators have. `docstrings` describes them."""

    use: ColumnList = None
    numeric: ColumnList = None
    categorical: ColumnList = None
    ordinal: ColumnList | Mapping[Any, Sequence[Any]] = None
    ignore: ColumnList = None
    outcome: ColumnList = None
    auto_ignore: bool = True
    column_weights: Mapping[Any, float] | Sequence[float] | None = None
    scale: str | None = "robust"
    missing: str | None = None
    missing_values: Any = None
    decimal: str | None = None
    date_format: str | None = None
    dissimilarity: str = "frequency"
    init: Any = "k-means++"
    n_init: int = 10
    max_iter: int = 300

    _starts: ClassVar[tuple[str, ...]] = tuple(STARTS)

    @documented
    @where_the_table_is
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of a table.

        Parameters
        ----------
        $X
        $y
        $sample_weight

        Returns
        -------
        self

        Examples
        --------
        $fitted
        >>> model.labels_.tolist()
        [0, 0, 0, 1, 1]
        """
        self._check_arguments()
        with showing(self.progress):
            report("Reading the columns")
            batches, seed = batches_of(X, sample_weight), checks.seed(self.random_state)
            encoded = batches.fit(self._column_options(seed), self.backend, self._admit, self._work)
            self._finish(batches, encoded, lambda: self._solve(self._pose(encoded, seed)))
        warn(*encoded.notes.warnings(), *self._cautions())
        return self

    @documented
    def refit(self, X: Any, sample_weight: Any = None) -> Self:
        """Update the clusters with other rows, such as this month's. The model is changed in place.

        It starts from the prototypes, and keeps its columns, scales, number of clusters, numbering and names.
        A category that the first fit did not see stays unknown; to take it in, `fit` again.

        Parameters
        ----------
        $new_X
        $sample_weight

        Returns
        -------
        self
            Its `labels_` and all its figures are now those of `X`.

        Examples
        --------
        $fitted
        >>> model.refit({"age": [24, 60, 62, 64], "plan": ["free", "pro", "pro", "pro"]}).labels_.tolist()
        [0, 1, 1, 1]
        """
        return self._refit(X, sample_weight)

    def _keep(self, model: Model, **attributes: Any) -> Self:
        model = replace(model, estimator=self._public_name, arguments=self._arguments())
        vars(self).update(attributes, _model=model)
        return self

    def _finish(self, batches: Batches, encoded: Encoded, solve: Callable[[], Model]) -> None:
        """Keep the model that `solve` gives, with the rows' labels and what is measured on them."""
        schema, table, notes = encoded
        questions = find_questions(batches, schema, self._column_options(0))
        model = replace(
            solve(),
            schema=schema,
            backend=table.backend_name,
            n_rows=table.n_rows,
            clipped_rows=notes.clipped_rows,
            blank_rows=notes.blank_rows,
            baseline=notes.histograms,
        )
        report("Labelling the rows")
        labels = batches.for_each_row(table, *model.labelling())
        self._keep(with_outcomes(model, batches, questions, labels), labels_=labels)

    @where_the_table_is
    def _refit(self, X: Any, sample_weight: Any, finished: bool = True) -> Self:
        model, batches = self._fitted, batches_of(X, sample_weight)
        with showing(self.progress), self._named_in_errors():
            encoded = batches.encode_to_refit(self._encoding._replace(work=Work(REFIT_PASSES, model.k)))
            self._finish(
                batches, encoded, lambda: refit(model, encoded.table, self.max_iter, finished=finished)
            )
        empty = np.flatnonzero(self._model.clusters.weights == 0).tolist()
        warn(
            *encoded.notes.warnings(),
            *(f"Cluster {each} has no rows now, and stays as it was." for each in empty),
        )
        return self

    def _takes(self, dissimilarity: Dissimilarity) -> bool:
        return True

    def _check_arguments(self) -> None:
        names = [name for name, kind in DISSIMILARITIES.items() if self._takes(kind)]
        checks.one_of("dissimilarity", self.dissimilarity, names)
        checks.one_of("backend", self.backend, BACKENDS)
        checks.whole_number("n_init", self.n_init, 1)
        checks.whole_number("max_iter", self.max_iter, 0)
        if isinstance(self.init, str):
            checks.one_of("init", self.init, self._starts)

    def _column_options(self, seed: int) -> ColumnOptions:
        """An argument that has the name of an option is that option."""
        names = {field.name for field in fields(ColumnOptions)} & {field.name for field in fields(self)}
        usual = "skip" if self.dissimilarity in SKIPPING else "level"
        return ColumnOptions(
            **{name: on_host(getattr(self, name)) for name in names - {"missing"}},
            missing=usual if self.missing is None else self.missing,
            drop_on_guess=self.auto_ignore,
            all_categorical=not DISSIMILARITIES[self.dissimilarity].mixed,
            straighten=DISSIMILARITIES[self.dissimilarity].shaped,
            order_free=self._order_free,
            seed=seed,
        )

    @property
    def _order_free(self) -> bool:
        """Whether samples are drawn by what the rows hold, and not by their places."""
        return False

    def _pose(self, encoded: Encoded, seed: int) -> Problem:
        schema, table, _ = encoded
        init = self.init if isinstance(self.init, str) else schema.encode(on_host(self.init)).rows
        size = sample_size(self._check_size(table, init))
        if isinstance(init, Rows) and not table.layout.n_categorical and self.dissimilarity == "frequency":
            size = SURVEY_ROWS  # nothing is drawn from it, and gamma has nothing to weigh
        pool = Pool.of(table, seed) if self._order_free else None
        sample = pool.sample(SURVEY_ROWS) if pool else draw_sample(table, size, seed)
        columns, weights = (
            Columns(table.layout, table.backend),
            (schema.numeric_weights, schema.categorical_weights),
        )
        measure = Measure(self.dissimilarity, columns, *weights, self._gamma(sample))
        if measure.dissimilarity.shaped:
            plain, given = replace(measure, name="frequency"), getattr(self, "gamma", None)
            n_rows = len(sample.rows) if sample.whole else table.n_rows
            # Weights may be shares.
            row_weight = pool.unit if pool else min(1.0, table.layout.total_weight / n_rows)
            survey = sample.smaller(SURVEY_ROWS, seed)
            measure = Likelihood.of(plain, survey, 1.0 if given is None else float(given), row_weight)
        return Problem(encoded, sample, with_level_totals(measure, table), init, seed, pool)

    def _gamma(self, sample: Sample) -> float:
        # Eq. 26 balances its two parts itself.
        balanced = sample.layout.n_numeric and not DISSIMILARITIES[self.dissimilarity].shared
        return balanced_gamma(sample.total) if balanced else 1.0

    def _admit(self, n_rows: int, n_numeric: int) -> None:
        """Refuse a table before it is encoded."""

    def _work(self, n_rows: int) -> Work:
        """Roughly what a fit of so many rows takes."""
        raise NotImplementedError

    def _check_size(self, table: Partitions, init: str | Rows) -> int:
        """Refuse work that is past a limit, and return the highest k that was asked for."""
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Model:
        raise NotImplementedError

    def _cautions(self) -> list[str]:
        if self.stop_reason_ != "cycled":
            return []
        return [f"The clusters cycled after {self.n_iter_} passes; the best state seen was kept."]
