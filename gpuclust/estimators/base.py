"""What the three estimators share: the steps of a fit, and everything that follows one."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gpuclust.backends.arrays import Layout, Rows
from gpuclust.backends.partitions import Partitions
from gpuclust.backends.selection import BACKENDS, cpu_backend
from gpuclust.core import tasks
from gpuclust.core.dissimilarities import DISSIMILARITIES, Dissimilarity
from gpuclust.core.lloyd import Solution
from gpuclust.core.measure import Measure, balanced_gamma
from gpuclust.core.sampling import Sample, draw_sample, sample_size
from gpuclust.core.seeding import STARTS
from gpuclust.core.statistics import Columns, Statistics
from gpuclust.errors import GpuclustWarning, InputError
from gpuclust.estimators import checks
from gpuclust.estimators.model import Model
from gpuclust.estimators.sources import Encoded, is_lazy, open_source
from gpuclust.progress import report, showing
from gpuclust.table.frames import array_module
from gpuclust.table.options import ColumnOptions
from gpuclust.table.schema import Schema

if TYPE_CHECKING:
    import pandas as pd

    from gpuclust.report.profile import Profile

ColumnList = str | int | Sequence[str | int] | None


class Problem(NamedTuple):
    """A table made ready for core."""

    encoded: Encoded
    sample: Sample
    measure: Measure
    init: str | Rows
    seed: int

    def model(self, measure: Measure, solution: Solution) -> Model:
        schema, table, notes = self.encoded
        given = isinstance(self.init, Rows)
        return Model(
            schema, measure.on_host(), solution, given, table.backend_name, table.n_rows, notes.clipped_rows
        )


@dataclass(kw_only=True, eq=False, repr=False)
class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The arguments and results that all gpuclust estimators have.

    Parameters
    ----------
    numeric, categorical, ordinal, ignore : names or positions of columns, optional
        Overrule the kind that a column would get. `ordinal` may map each name to its values in order.
    auto_ignore : bool
        Leave out columns that look like IDs, free text or copies, and tidy the levels of the others.
    column_weights : mapping from column to weight, or one weight a column, optional
        Multiplies a column's part of the cost.
    scale : {"robust", "zscore", "minmax", None}
    missing : {"level", "complete"}
        A missing category is a level of its own, or takes its cluster's mode and so costs nothing.
        A missing number is always left out of the cost and of the mean.
    decimal, date_format : str, optional
        The decimal mark and the `strptime` format of text that could be read in two ways.
    init : {"k-means++", "random", "huang", "cao"}, or rows in original values
    n_init : int
        How many starts to try. Given rows and Cao's start are tried once.
    max_iter : int
        The most updates of the prototypes for one k. 0 only assigns to `init`.
    backend : {"auto", "numpy", "cupy"}
    random_state : int, NumPy generator or None
    progress : bool
        Draw a progress bar on standard error.

    Attributes
    ----------
    labels_ : (n,) each row's cluster, numbered largest first, unless rows were given as `init`.
    n_clusters_ : int
    cluster_centers_ : DataFrame (k, used columns), in the table's own units and labels.
    columns_ : DataFrame by column: "kind", "reason", ...
    column_weights_ : Series by column: its weight in the cost, given or learned; 0 if it is ignored.
    gamma_ : the weight of the categorical part of the cost.
    inertia_ : the sum of every row's dissimilarity to its prototype.
    n_iter_ : int
    stop_reason_ : "converged", "cycled" or "max_iter"
    backend_ : "numpy" or "cupy"
    """

    numeric: ColumnList = None
    categorical: ColumnList = None
    ordinal: ColumnList | Mapping[Any, Sequence[Any]] = None
    ignore: ColumnList = None
    auto_ignore: bool = True
    column_weights: Mapping[Any, float] | Sequence[float] | None = None
    scale: str | None = "robust"
    missing: str = "level"
    decimal: str | None = None
    date_format: str | None = None
    dissimilarity: str = "frequency"
    init: Any = "k-means++"
    n_init: int = 10
    max_iter: int = 300
    backend: str = "auto"
    random_state: Any = 0
    progress: bool = False

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : (n, columns) pandas, Polars or Dask DataFrame, Arrow table, NumPy or CuPy array, or list of rows
        y : ignored
        sample_weight : (n,), optional
            A row of weight 2 counts as that row twice.
        """
        self._check_arguments()
        with showing(self.progress):
            report("Reading the columns")
            source, seed = open_source(X, sample_weight), checks.seed(self.random_state)
            encoded = source.encode_for_fit(self._column_options(seed), self.backend, self._admit)
            results = self._solve(self._pose(encoded, seed))
            report("Labelling the rows")
            model = results["_model"]
            labels = source.for_each_row(encoded.table, tasks.labels, model.costs(), model.numbering)
        self.__dict__.update(results, labels_=labels)
        _warn(*encoded.notes.warnings(), *self._cautions())
        return self

    def predict(self, X: Any) -> Any:
        """(n,): the cluster of each row. Columns are matched by name."""
        return self._for_new_rows(X, tasks.labels, self._fitted.costs(), self._fitted.numbering)

    def transform(self, X: Any) -> Any:
        """(n, k): each row's dissimilarity to each prototype, in the measure's own units."""
        return self._for_new_rows(X, tasks.all_costs, self._fitted.shown_costs())

    def notes(self, X: Any) -> list[str]:
        """What `predict` warns of, such as unseen categories and drift. A lazy `predict` cannot warn."""
        return open_source(X).encode(*self._encoding()).notes.warnings()

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Minus the total dissimilarity of the rows to their prototypes, so that higher is better."""
        table = self._encode(X, sample_weight)
        costs = table.backend.upload(self._model.shown_costs())
        return -float(reduce(add, table.map(tasks.total_cost, costs)))

    def stability(self, X: Any, n_resamples: int = 20, sample_weight: Any = None) -> "pd.Series":
        """For each cluster, from 0 to 1, how well it comes back when the rows of `X` are resampled."""
        import pandas as pd

        from gpuclust.core.choosing.stability import cluster_stability

        checks.whole_number("n_resamples", n_resamples, 1)
        table, model, seed = self._encode(X, sample_weight), self._model, checks.seed(self.random_state)
        rows = draw_sample(table, cpu_backend(), sample_size(model.solution.k), seed).rows
        sample = Sample.of(cpu_backend(), rows, table.layout.level_counts)
        scores = cluster_stability(
            sample, model.measure.on(sample.columns), model.solution, n_resamples, seed
        )
        return pd.Series(scores[model.order], name="stability").rename_axis("cluster")

    def profile(self, X: Any = None) -> "Profile":
        """What sets each cluster apart. Given the table, also its ignored columns and a typical row."""
        from gpuclust.report.profile import build_profile

        check_is_fitted(self)
        return build_profile(self, None if X is None else open_source(X).in_memory())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `gpuclust.load` opens on any machine."""
        from gpuclust.estimators.storage import save

        check_is_fitted(self)
        save(self, path)

    @property
    def n_clusters_(self) -> int:
        return self._fitted.solution.k

    @property
    def cluster_centers_(self) -> "pd.DataFrame":
        return self._fitted.centres()

    @property
    def columns_(self) -> "pd.DataFrame":
        return self._fitted.schema.describe()

    @property
    def column_weights_(self) -> "pd.Series":
        import pandas as pd

        schema, measure = self._fitted.schema, self._fitted.measure
        names = (column.name for column in (*schema.numeric, *schema.categorical))
        weights = dict(zip(names, [*measure.numeric_weights, *measure.categorical_weights], strict=True))
        return pd.Series(
            [weights.get(name, 0.0) for name in schema.names], self.columns_.index, name="weight"
        )

    @property
    def gamma_(self) -> float:
        return self._fitted.measure.gamma

    @property
    def inertia_(self) -> float:
        return self._fitted.solution.inertia

    @property
    def n_iter_(self) -> int:
        return self._fitted.solution.n_iter

    @property
    def stop_reason_(self) -> str:
        return self._fitted.solution.stop

    @property
    def backend_(self) -> str:
        return self._fitted.backend

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.schema.names)

    @property
    def feature_names_in_(self) -> Any:
        schema = self._fitted.schema
        if not schema.named or not all(isinstance(name, str) for name in schema.names):
            raise AttributeError("feature_names_in_: the table's columns were not named by strings")
        return np.array(schema.names, dtype=object)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def __getstate__(self) -> dict[str, Any]:
        """Device arrays come to the host, and lazy labels, whose graph holds the data, stay behind."""
        state = super().__getstate__().items()
        return {name: _on_host(value) for name, value in state if not is_lazy(value)}

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    if TYPE_CHECKING:
        _model: ClassVar[Model]
        labels_: ClassVar[Any]

    def _takes(self, dissimilarity: Dissimilarity) -> bool:
        return True

    def _check_arguments(self) -> None:
        names = [name for name, kind in DISSIMILARITIES.items() if self._takes(kind)]
        checks.one_of("dissimilarity", self.dissimilarity, names)
        checks.one_of("backend", self.backend, BACKENDS)
        checks.whole_number("n_init", self.n_init, 1)
        checks.whole_number("max_iter", self.max_iter, 0)
        if isinstance(self.init, str):
            checks.one_of("init", self.init, STARTS)

    def _column_options(self, seed: int) -> ColumnOptions:
        return ColumnOptions(
            numeric=self.numeric,
            categorical=self.categorical,
            ordinal=self.ordinal,
            ignore=self.ignore,
            column_weights=self.column_weights,
            scale=self.scale,
            missing=self.missing,
            drop_on_guess=self.auto_ignore,
            all_categorical=not DISSIMILARITIES[self.dissimilarity].mixed,
            seed=seed,
            decimal=self.decimal,
            date_format=self.date_format,
        )

    def _pose(self, encoded: Encoded, seed: int) -> Problem:
        schema, table, _ = encoded
        init = self.init
        if not isinstance(init, str):
            init = schema.encode(_on_host(init)).rows
        sample = draw_sample(table, cpu_backend(), sample_size(self._check_size(table, init)), seed)
        columns = Columns(table.layout, table.backend)
        measure = Measure(
            self.dissimilarity,
            columns,
            schema.numeric_weights,
            schema.categorical_weights,
            self._gamma(sample),
        )
        if measure.dissimilarity.needs_level_totals:
            whole = Statistics.of_tally(reduce(add, table.map(tasks.whole_tally, table.layout)), columns)
            measure = replace(measure, level_totals=whole.on_host().counts[0])
        return Problem(encoded, sample, measure, init, seed)

    def _gamma(self, sample: Sample) -> float:
        # Eq. 26 balances its two parts itself.
        balanced = sample.layout.n_numeric and not DISSIMILARITIES[self.dissimilarity].shared
        return balanced_gamma(sample.total) if balanced else 1.0

    def _admit(self, n_rows: int, n_numeric: int) -> None:
        """Refuse a table in partitions before it is encoded."""

    def _check_size(self, table: Partitions, init: str | Rows) -> int:
        """Refuse work that is past a limit, and return the highest k that was asked for."""
        raise NotImplementedError

    def _solve(self, problem: Problem) -> dict[str, Any]:
        """The attributes to keep, `_model` among them."""
        raise NotImplementedError

    def _cautions(self) -> list[str]:
        if self.stop_reason_ != "cycled":
            return []
        return [f"The clusters cycled after {self.n_iter_} passes; the best state seen was kept."]

    def _encoding(self) -> tuple[Schema, Layout, str]:
        return self._fitted.schema, self._fitted.measure.columns.layout, self.backend

    def _encode(self, X: Any, sample_weight: Any = None) -> Partitions:
        with self._named_in_errors():
            _, table, notes = open_source(X, sample_weight).encode(*self._encoding())
        _warn(*notes.warnings())
        return table

    def _for_new_rows(self, X: Any, task: Callable[..., Any], *arguments: Any) -> Any:
        with self._named_in_errors():
            results, notes = open_source(X).for_new_rows(*self._encoding(), task, *arguments)
        _warn(*notes.warnings())
        return results

    @contextmanager
    def _named_in_errors(self) -> Iterator[None]:
        """In a pipeline, say which step the table does not suit."""
        try:
            yield
        except InputError as error:
            error.args = (str(error).replace("the model is", f"{type(self).__name__} is"),)
            raise


def _on_host(value: Any) -> Any:
    xp = array_module(value)
    return value if xp is np else xp.asnumpy(value)


def _warn(*messages: str) -> None:
    """Warn at the line of the user's code that called us."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("gpuclust.", "sklearn.")):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, GpuclustWarning, stacklevel=level)
