"""The parts that several public docstrings share. `documented` puts each where a line holds its $name."""

import re
from inspect import cleandoc

_SHARED = {
    "X": """
        X : table of shape (n_rows, n_columns)
            A pandas, Polars or Dask DataFrame, an Arrow table, a NumPy or CuPy array, a dict of columns
            or a list of rows. It is never modified.""",
    "new_X": """
        X : table
            Of any type that `fit` takes. Columns are matched by name, and others are passed over.""",
    "y": """
        y : None
            Ignored. scikit-learn's pipelines pass it.""",
    "sample_weight": """
        sample_weight : array of shape (n_rows,), optional
            A row of weight 2 counts as that row twice.""",
    "n_clusters": """
        n_clusters : int, default 8
            Fewer distinct rows give fewer clusters, and a warning.""",
    "scale": """
        scale : {"robust", "zscore", "minmax", None}
            How numbers are brought to one scale. "robust" is a z-score that stray values do not distort.""",
    "backend": """
        backend : {"auto", "numpy", "cupy"}, default "auto"
            The CPU or the GPU. "auto" takes a GPU if there is one and the table is large.""",
    "arguments": """
        use : names or positions of columns, optional
            Cluster on these columns only. Here and below, a name may hold the wildcards * and ?.
        numeric, categorical, ignore : names or positions of columns, optional
            Overrule the kind that a column would get.
        outcome : names or positions of columns, optional
            Never clustered on, but measured in each cluster: see `outcomes_`.
        ordinal : names or positions of columns, or a mapping, optional
            Columns of ordered answers. A mapping gives each column's values, lowest first.
        auto_ignore : bool, default True, but False for KModes
            Leave out columns that look like IDs, free text or copies, and tidy the levels of the others.
        column_weights : mapping from column to weight, or one weight a column, optional
            Multiplies a column's part of the cost.
        $scale
        missing : {"skip", "level", "complete"}, optional
            "skip" leaves a blank category out of its row's cost, and gives a row with no value no cluster.
            "level" makes it a level of its own, and "complete" gives it and "?" the cluster's mode.
            The default is "skip", but "level" for the published dissimilarities, such as "huang".
            A blank number is always left out of the cost and of the mean.
        missing_values : values, or a mapping from columns to values, optional
            What stands for a blank cell, such as -999 or "unknown".
        decimal, date_format : str, optional
            The decimal mark and the `strptime` format of text that could be read in two ways.
        init : {"k-means++", "random", "huang", "cao"} or table, default "k-means++"
            How the first prototypes are picked, or the rows to start from. AutoKPrototypes defaults to
            "split", which halves the widest clusters in turn and draws nothing at random.
        n_init : int, default 10, but 1 for AutoKPrototypes
            How many starts to try. Given rows and "cao" are tried once.
        max_iter : int, default 300, but 100 for AutoKPrototypes
            The most updates of the prototypes at one k. With a given k, 0 only assigns to `init`.
        $backend
        random_state : int, NumPy generator or None, default 0
            None takes a new seed each time.
        progress : bool, default False
            Draw a progress bar on standard error.""",
    "attributes": """
        labels_ : array of shape (n_rows,)
            Each row's cluster. They are numbered largest first, unless rows were given as `init`.
            A row with no value has -1.
        n_clusters_ : int
            How many clusters there are.
        cluster_centers_ : DataFrame of shape (n_clusters, used columns)
            The prototypes, in the table's own units and labels.
        columns_ : DataFrame by column
            Its "kind", the "reason" for that, its "weight", and its "missing", "clipped" and "levels".
        column_weights_ : Series by column
            Its weight in the cost, 0 if it is ignored.
        cluster_names_ : Series by cluster
            The name that `rename` gave it, or else a few words on what sets it apart.
        outcomes_ : DataFrame
            By "outcome", "level" and "cluster": the "rows" that have a value; the "value", which is that
            level's rate or else the mean; its 95% interval from "low" to "high"; "overall"; and "lift".
        gamma_ : float
            The weight of the categorical part of the cost.
        inertia_ : float
            The sum of the rows' dissimilarities to their prototypes.
        n_iter_, stop_reason_ : int, {"converged", "cycled", "max_iter"}
            How many updates the last run took, and why it ended.
        backend_ : {"numpy", "cupy"}
            What ran.
        n_features_in_, feature_names_in_ : int, array of str
            How many columns the table had, and their names if those are text.""",
    "table": """
        >>> X = {"age": [21, 23, 25, 61, 64], "plan": ["free", "free", "free", "pro", "pro"]}""",
    "fitted": """
        >>> from gpuclust import KPrototypes
        $table
        >>> model = KPrototypes(2).fit(X)""",
    "labelling": """
        $X
        labels : array of shape (n_rows,)
            Each row's cluster, as values of any type.
        categorical : names or positions of columns, optional
            Columns to read as categories. No column is ignored on a guess.
        $scale
        $backend""",
    "sigma": """
        sigma : float, default 0.05
            The width of the Gaussian kernel on the numbers.""",
}


def documented[Public](public: Public) -> Public:
    if public.__doc__:  # python -OO drops them
        public.__doc__ = _filled(public.__doc__)
    return public


def _filled(text: str) -> str:
    return re.sub(r"^\$(\w+)$", lambda line: _filled(_SHARED[line[1]]), cleandoc(text), flags=re.MULTILINE)
