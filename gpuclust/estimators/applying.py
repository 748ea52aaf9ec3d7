"""What any fitted estimator can do with its model: label new rows, describe the clusters, be saved."""

import os
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from gpuclust.backends.cupy.foreign import on_host, where_the_table_is
from gpuclust.backends.partitions import Partition, Partitions
from gpuclust.backends.selection import Work
from gpuclust.core import scoring, tasks
from gpuclust.core.sampling import draw_sample, sample_size
from gpuclust.data import Encoding, batches_of, is_lazy
from gpuclust.errors import THE_MODEL, GpuclustWarning, InputError
from gpuclust.estimators import checks
from gpuclust.estimators.docstrings import documented
from gpuclust.estimators.scoring import candid_encoding
from gpuclust.hashing import sample_positions
from gpuclust.model.fitted import Model
from gpuclust.progress import showing
from gpuclust.table.frames import array_module
from gpuclust.table.values import to_host

if TYPE_CHECKING:
    from gpuclust.report.comparison import Comparison
    from gpuclust.report.profile import Profile

SIZED_ROWS = 8_192


def from_model(get: Callable[[Model], Any]) -> Any:
    """A read-only attribute of a fitted estimator."""
    return property(lambda self: get(self._fitted))


@dataclass(kw_only=True, eq=False, repr=False)
class Applicable:
    """The attributes and methods that follow a fit, and the arguments that bear on them."""

    backend: str = "auto"
    random_state: Any = 0
    progress: bool = False

    if TYPE_CHECKING:
        _public_name: ClassVar[str]
        _model: ClassVar[Model]
        labels_: ClassVar[Any]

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
        return model.warnings(notes, np.sum(sizes, axis=0))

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
        model, given = self._fitted, cast(Any, names)
        if not hasattr(given, "items"):
            if isinstance(given, str) or np.ndim(given) != 1 or len(given) != model.k:
                raise InputError(
                    f"names must map clusters to names, or hold one for each of {model.k} clusters"
                )
            given = dict(enumerate(given))
        vars(self)["_model"] = model.renamed(dict(given.items()))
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
            if THE_MODEL not in (parts := error.message.parts):
                raise
            raise InputError(
                *(type(self).__name__ if part == THE_MODEL else part for part in parts)
            ) from None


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
