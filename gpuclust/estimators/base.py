"""What the three estimators share: the steps of a fit, and everything that follows one."""

import os
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from gpuclust.backends.arrays import Rows
from gpuclust.backends.cupy.foreign import on_host, where_the_table_is
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import BACKENDS, Work
from gpuclust.core import scoring, tasks
from gpuclust.core.dissimilarities import DISSIMILARITIES, Dissimilarity
from gpuclust.core.distinct import Pool
from gpuclust.core.likelihood import SURVEY_ROWS, Likelihood
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure, balanced_gamma
from gpuclust.core.sampling import Sample, draw_sample, sample_size
from gpuclust.core.seeding import STARTS
from gpuclust.core.statistics import Columns
from gpuclust.data import Batches, Encoded, Encoding, batches_of, is_lazy
from gpuclust.errors import GpuclustWarning, InputError
from gpuclust.estimators import checks
from gpuclust.estimators.docstrings import documented
from gpuclust.estimators.scoring import candid_encoding
from gpuclust.hashing import sample_positions
from gpuclust.model.fitted import Model
from gpuclust.model.measuring import find_questions, with_outcomes
from gpuclust.model.refitting import refit, with_level_totals
from gpuclust.progress import report, showing
from gpuclust.table.frames import array_module
from gpuclust.table.options import ColumnOptions
from gpuclust.table.values import to_host

if TYPE_CHECKING:
    from gpuclust.report.comparison import Comparison
    from gpuclust.report.profile import Profile

type ColumnList = str | int | Sequence[str | int] | None

REFIT_PASSES = 10
SIZED_ROWS = 8_192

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


def from_model(get: Callable[[Model], Any]) -> Any:
    """A read-only attribute of a fitted estimator."""
    return property(lambda self: get(self._fitted))


@dataclass(kw_only=True, eq=False, repr=False)
class Clusterer:
    """The arguments, methods and results that all estimators have. `docstrings` describes them."""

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
    backend: str = "auto"
    random_state: Any = 0
    progress: bool = False

    if TYPE_CHECKING:
        _public_name: ClassVar[str]
        _model: ClassVar[Model]
        labels_: ClassVar[Any]

    _starts: ClassVar[tuple[str, ...]] = tuple(STARTS)

    n_clusters_ = _n_features_out = from_model(lambda model: model.k)
    cluster_centers_ = from_model(Model.centres)
    columns_ = from_model(lambda model: model.schema.describe())
    column_weights_ = from_model(Model.column_weights)
    outcomes_ = from_model(Model.outcome_table)
    cluster_names_ = from_model(lambda model: _profile(model).clusters["name"])
    gamma_ = from_model(lambda model: model.measure.gamma)
    inertia_ = from_model(lambda model: model.solution.inertia)
    n_iter_ = from_model(lambda model: model.solution.n_iter)
    stop_reason_ = from_model(lambda model: model.solution.stop)
    backend_ = from_model(lambda model: model.backend)
    n_features_in_ = from_model(lambda model: len(model.schema.names))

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

    @documented
    def predict(self, X: Any) -> Any:
        """Give each row its cluster, and warn of unseen categories and of drift.

        Parameters
        ----------
        $new_X

        Returns
        -------
        labels : array of shape (n_rows,)
            -1 for a row with no value. On the GPU for a CuPy array, and lazy for a Dask DataFrame.

        Examples
        --------
        $fitted
        >>> model.predict({"plan": ["pro"], "age": [60]}).tolist()
        [1]
        """
        return self._for_new_rows(X, *self._fitted.labelling())

    @documented
    def predict_proba(self, X: Any) -> Any:
        """Give the probability that each row belongs to each cluster.

        Parameters
        ----------
        $new_X

        Returns
        -------
        probabilities : array of shape (n_rows, n_clusters)
            Each row adds up to 1. A dissimilarity other than "likelihood" has no probabilities, and
            gives fuzzy memberships instead: shares in inverse proportion to `transform`.

        Examples
        --------
        >>> from gpuclust import KPrototypes
        $table
        >>> model = KPrototypes(2, dissimilarity="likelihood").fit(X)
        >>> model.predict_proba({"age": [62], "plan": ["pro"]}).round(2).tolist()
        [[0.0, 1.0]]
        """
        return self._for_new_rows(X, scoring.probabilities, self._fitted.shown_costs())

    @documented
    def score_samples(self, X: Any) -> Any:
        """Measure how well each row fits the clusters. A low score is unlike every cluster.

        A number beyond the limits of the scale, and a category that training did not see, lower the score.

        Parameters
        ----------
        $new_X

        Returns
        -------
        scores : array of shape (n_rows,)
            Under "likelihood", the log of the clusters' joint density at the row's scaled values.
            Otherwise, minus the dissimilarity to the nearest prototype. NaN for a row with no value.

        Examples
        --------
        $fitted
        >>> usual, odd = model.score_samples({"age": [22, 45], "plan": ["free", "free"]})
        >>> bool(odd < usual)
        True
        """
        return self._scores(X, scoring.fits)

    @documented
    def transform(self, X: Any) -> Any:
        """Measure how far each row is from each cluster's prototype.

        Parameters
        ----------
        $new_X

        Returns
        -------
        dissimilarities : array of shape (n_rows, n_clusters)
            In the units in which the dissimilarity was published. "likelihood" is in nats, of either sign.

        Examples
        --------
        $fitted
        >>> model.transform(X).shape
        (5, 2)
        """
        return self._for_new_rows(X, tasks.all_costs, self._fitted.shown_costs())

    @documented
    @where_the_table_is
    def notes(self, X: Any) -> list[str]:
        """List what `predict` warns of. Use it with Dask, where a lazy `predict` cannot warn.

        Parameters
        ----------
        $new_X

        Returns
        -------
        lines : list of str

        Examples
        --------
        $fitted
        >>> model.notes({"age": [30], "plan": ["gift"]})
        ["unseen categories favour no cluster: 1 in 'plan'"]
        """
        model, (_, table, notes) = self._fitted, batches_of(X).encode(self._encoding)
        sizes = table.map(_count_labels, model.k, *table.backend.upload(model.labelling()))
        return model.warnings(notes, sum(sizes))

    @documented
    @where_the_table_is
    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Add up the rows' dissimilarities to their prototypes.

        Parameters
        ----------
        $new_X
        $y
        $sample_weight

        Returns
        -------
        score : float
            Minus that total, so that higher is better.

        Examples
        --------
        $fitted
        >>> model.score(X) > model.score({"age": [45], "plan": ["free"]})
        True
        """
        table = self._encode(X, sample_weight)
        costs = table.backend.upload(self._model.shown_costs())
        return -float(reduce(add, table.map(tasks.total_cost, costs)))

    @documented
    @where_the_table_is
    def stability(self, X: Any, n_resamples: int = 20, sample_weight: Any = None) -> pd.Series:
        """Find how well each cluster comes back when the rows are resampled and clustered afresh.

        Parameters
        ----------
        $X
        n_resamples : int, default 20
            How many times to resample.
        $sample_weight

        Returns
        -------
        stability : Series by cluster
            From 0 to 1: the mean Jaccard overlap with the most similar new cluster.

        Examples
        --------
        $fitted
        >>> model.stability(X, n_resamples=3).tolist()
        [1.0, 1.0]
        """
        checks.whole_number("n_resamples", n_resamples, 1)
        table, model, seed = self._encode(X, sample_weight), self._model, checks.seed(self.random_state)
        rows = draw_sample(table, sample_size(model.k), seed).on_host().rows
        return pd.Series(model.stability(rows, n_resamples, seed), name="stability").rename_axis("cluster")

    @documented
    @where_the_table_is
    def profile(self, X: Any = None, sample_weight: Any = None) -> "Profile":
        """Describe what sets each cluster apart.

        Parameters
        ----------
        X : table, optional
            The table of the fit. It adds quartiles, the ignored columns and a typical row.
        $sample_weight

        Returns
        -------
        profile : gpuclust.report.Profile

        Examples
        --------
        $fitted
        >>> model.profile(X).clusters["size"].tolist()
        [3, 2]
        """
        return _profile(self._fitted, X, sample_weight)

    @documented
    def rename(self, names: Mapping[int, str | None] | Sequence[str | None]) -> Self:
        """Give clusters your own names. They are saved, and shown in outputs, reports and plots.

        Parameters
        ----------
        names : mapping from cluster to name, or one name for each cluster
            Earlier names of other clusters stay. None takes a name away. `predict` still gives numbers.

        Returns
        -------
        self

        Examples
        --------
        $fitted
        >>> model.rename({0: "Young", 1: "Retired"}).cluster_names_.tolist()
        ['Young', 'Retired']
        """
        model = self._fitted
        if not hasattr(names, "items") and (isinstance(names, str) or np.shape(names) != (model.k,)):  # type: ignore[arg-type]
            raise InputError(f"names must map clusters to names, or hold one for each of {model.k} clusters")
        vars(self)["_model"] = model.renamed(
            dict(names.items() if hasattr(names, "items") else enumerate(names))
        )
        return self

    @documented
    def compare(self, old: Any, new: Any, id: Hashable | None = None) -> "Comparison":
        """Find what has changed between two tables: the clusters' sizes, the columns, and who moved where.

        Parameters
        ----------
        old, new : table
            Of any type that `fit` takes, such as last month's customers and this month's.
        id : column name, optional
            The column that tells who is who in both tables. No value may repeat within a table.

        Returns
        -------
        comparison : gpuclust.report.Comparison

        Examples
        --------
        $fitted
        >>> model.compare(X, {"age": [22, 60, 62], "plan": ["free", "pro", "pro"]}).sizes["new"].tolist()
        [1, 2]
        """
        from gpuclust.report.comparison import compare_tables

        with showing(self.progress), self._named_in_errors():
            return compare_tables(self._fitted, old, new, id)

    @documented
    def to_sql(self, table: str, dialect: str = "duckdb", column: str = "cluster") -> str:
        """Write a SELECT that returns a table's rows, each with the cluster that `predict` gives it.

        Parameters
        ----------
        table : str
            A table or view, spelled as in a query. It has the columns of the fit, typed.
        dialect : {"duckdb", "postgres", "bigquery", "snowflake"}, default "duckdb"
            Queries for the last two have only been parsed, never run.
        column : str, default "cluster"
            The name of the new column. Once a cluster is renamed, another with "_name" follows it.

        Returns
        -------
        query : str

        Examples
        --------
        $fitted
        >>> model.to_sql("sales.customers", dialect="postgres").startswith("SELECT")
        True
        """
        from gpuclust.model.sql import to_sql
        from gpuclust.report.labelled import written_names

        return to_sql(self._fitted, table, dialect, column, written_names(self._fitted))

    @documented
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without `labels_`, to one file that `gpuclust.load` opens on any machine.

        Parameters
        ----------
        path : str or path
            If the writing fails, a file of that name stays as it was.

        Examples
        --------
        $fitted
        >>> model.save("segments.gpuclust")
        """
        from gpuclust.model.saving import save

        save(replace(self._fitted, arguments=self._arguments()), path)

    @property
    def feature_names_in_(self) -> Any:
        schema = self._fitted.schema
        if not schema.named or not all(isinstance(name, str) for name in schema.names):
            raise AttributeError("feature_names_in_: the table's columns were not named by strings")
        return np.array(schema.names, dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        """Device arrays come to the host, and lazy labels, whose graph holds the data, stay behind."""
        state: Any = super().__getstate__()
        return {name: on_host(value) for name, value in state.items() if not is_lazy(value)}

    @property
    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self._model

    @property
    def _encoding(self) -> Encoding:
        model = self._fitted
        return Encoding(
            model.schema, model.measure.euclidean().columns.layout, self.backend, Work(1, model.k)
        )

    def _arguments(self) -> dict[str, Any]:
        return {field.name: on_host(getattr(self, field.name)) for field in fields(self)}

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

    def _encode(self, X: Any, sample_weight: Any = None) -> Partitions:
        with self._named_in_errors():
            encoding = self._encoding
            _, table, notes = batches_of(X, sample_weight).encode(encoding)
        warn(*self._fitted.warnings(notes))
        return table

    def _scores(self, X: Any, task: Callable[..., Any] = scoring.confidences_and_outliers) -> Any:
        encoding, candid = candid_encoding(self._fitted, self._encoding)
        return self._for_new_rows(X, task, self._fitted.shown_costs(), candid, encoding=encoding)

    @where_the_table_is
    def _for_new_rows(
        self, X: Any, task: Callable[..., Any], *arguments: Any, encoding: Encoding | None = None
    ) -> Any:
        with self._named_in_errors():
            results, notes = batches_of(X).for_new_rows(encoding or self._encoding, task, *arguments)
        if encoding is not None:  # it has other features than the baseline
            notes = replace(notes, histograms=None)
        counted = task is scoring.labels and notes.histograms is not None and notes.histograms.counted
        warn(*self._fitted.warnings(notes, _sizes(results, self._fitted.k) if counted else None))
        return results

    @contextmanager
    def _named_in_errors(self) -> Iterator[None]:
        """In a pipeline, say which step the table does not suit."""
        try:
            yield
        except InputError as error:
            error.args = (str(error).replace("the model is", f"{type(self).__name__} is"),)
            raise


def _profile(model: Model, X: Any = None, sample_weight: Any = None) -> "Profile":
    from gpuclust.report.profile import Profile

    return Profile.of(model, X, sample_weight)


def _sizes(labels: Any, k: int, most: int = SIZED_ROWS) -> Any:
    """The clusters' sizes among evenly spread rows, which tell a shift as well as all would."""
    xp = array_module(labels)
    some = labels[xp.asarray(sample_positions(len(labels), most, 0))] if len(labels) > most else labels
    return to_host(xp.bincount(some.astype(np.int32) + 1, minlength=k + 1))[1:]


def _count_labels(part: Partition, k: int, task: Callable[..., Any], *arguments: Any) -> Any:
    return _sizes(task(part, *arguments), k, len(part.rows))


def warn(*messages: str) -> None:
    """Warn at the line of the user's code that called us."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("gpuclust.", "sklearn.")):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(GpuclustWarning(message), stacklevel=level)
