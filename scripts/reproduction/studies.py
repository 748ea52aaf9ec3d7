"""Which methods run on which data, and what one run measures."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, rand_score

import gpuclust
from scripts.reproduction.published import KBGRD_KS
from tests import reference

GENERATED = {"ten_cluster": gpuclust.datasets.make_ten_cluster, "student": gpuclust.datasets.make_student}
KBGRD_PASSES = 500


@dataclass(frozen=True)
class Data:
    table: pd.DataFrame
    classes: np.ndarray

    @classmethod
    def load(cls, name, data_dir=None):
        return cls(*(GENERATED[name]() if name in GENERATED else gpuclust.datasets.fetch_uci(name, data_dir)))

    @property
    def n_classes(self):
        return len(np.unique(self.classes))

    @property
    def kinds(self):
        """The documented column types, as arguments that leave nothing to be guessed."""
        return {
            "numeric": list(self.table.select_dtypes("number")),
            "categorical": list(self.table.select_dtypes("category")),
        }


@dataclass(frozen=True)
class Study:
    """Each method takes (data, k, seed, backend) and returns its measures; "curve" is CUM by k."""

    data: tuple[str, ...]
    methods: dict[str, Callable[[Data, int, int, str], dict]]
    runs: int
    more_ks: tuple[int, ...] = ()  # besides the number of classes


def _liang_measures(data, labels, backend):
    categorical = data.kinds["categorical"]
    return {
        "cum": gpuclust.metrics.category_utility(
            data.table, labels, categorical=categorical, backend=backend
        ),
        "ari": adjusted_rand_score(data.classes, labels),
    }


def _kbgrd_measures(data, labels):
    return {
        "rand": rand_score(data.classes, labels),
        "accuracy": gpuclust.metrics.accuracy(data.classes, labels),
        "accuracy_one_to_one": gpuclust.metrics.accuracy(data.classes, labels, one_to_one=True),
    }


def _k_prototypes(data, k, seed, backend, **measure):
    model = gpuclust.KPrototypes(
        k,
        scale="minmax",
        init="random",
        n_init=1,
        random_state=seed,
        backend=backend,
        **measure,
        **data.kinds,
    )
    return _liang_measures(data, model.fit(data.table).labels_, backend)


def _choosing_k(data, k, seed, backend, as_published):
    make = gpuclust.AutoKPrototypes.liang2012 if as_published else gpuclust.AutoKPrototypes
    model = make(missing="level", random_state=seed, backend=backend, **data.kinds).fit(data.table)
    return _liang_measures(data, model.at(k).predict(data.table), backend) | {
        "chosen_k": model.n_clusters_,
        "ari_at_chosen_k": adjusted_rand_score(data.classes, model.labels_),
        "curve": model.path_["cum"].to_dict(),
    }


def _k_modes(data, k, seed, backend, dissimilarity):
    model = gpuclust.KModes(
        k,
        dissimilarity=dissimilarity,
        missing="complete",
        init="random",
        n_init=1,
        max_iter=KBGRD_PASSES,
        random_state=seed,
        backend=backend,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cycled")  # recorded below
        model.fit(data.table)
    return _kbgrd_measures(data, model.labels_) | {"ending": model.stop_reason_}


def _transcribed_start(table, k, seed):
    return reference.Prototypes.at_rows(table, reference.random_start(table, k, seed))


def _transcribed_descent(data, k, seed, backend, update):
    table = reference.Table.of(data.table, "minmax")
    start = _transcribed_start(table, math.isqrt(len(table)), seed)
    states, utilities = reference.descend(table, start, update=update)
    return {
        "cum": utilities[k],
        "ari": adjusted_rand_score(data.classes, states[k].labels),
        "chosen_k": max(utilities, key=utilities.get),
    }


def _transcribed_kbgrd(data, k, seed, backend, measure):
    table = reference.Table.of(data.table.astype("category"), complete=True)
    state = reference.fit(table, _transcribed_start(table, k, seed), measure, max_passes=KBGRD_PASSES)
    return _kbgrd_measures(data, state.labels) | {"ending": state.ending}


_LIANG_DATA = (
    *GENERATED,
    *("wine", "breast_cancer", "voting", "car", "dna", "tae", "heart", "credit", "cmc", "adult"),
)
_KBGRD_DATA = ("qsar", "chess", "mushroom", "nursery")

STUDIES = {
    "liang": Study(
        _LIANG_DATA,
        {
            "modified-k-prototypes": partial(_k_prototypes, dissimilarity="liang"),
            "k-centers": partial(_k_prototypes, dissimilarity="frequency", gamma=0.5),
            "proposed": partial(_choosing_k, as_published=True),
            "default": partial(_choosing_k, as_published=False),
        },
        runs=100,
    ),
    "kbgrd": Study(
        _KBGRD_DATA,
        {
            "k-modes": partial(_k_modes, dissimilarity="matching"),
            "cao": partial(_k_modes, dissimilarity="cao"),
            "kbgrd": partial(_k_modes, dissimilarity="grd"),
            "ng": partial(_k_modes, dissimilarity="ng"),
        },
        runs=10,
        more_ks=KBGRD_KS,
    ),
    # These two run the tests' literal transcription, to measure what a reading of each paper changes.
    "liang-updates": Study(
        (*GENERATED, "wine", "breast_cancer", "voting", "tae", "heart", "credit"),
        {
            "once-a-pass": partial(_transcribed_descent, update="pass"),
            "once-a-row": partial(_transcribed_descent, update="row"),
        },
        runs=20,
    ),
    "kbgrd-updates": Study(
        _KBGRD_DATA,
        {
            "majority": partial(_transcribed_kbgrd, measure="grd"),
            "weighted": partial(_transcribed_kbgrd, measure="grd-weighted"),
        },
        runs=10,
        more_ks=KBGRD_KS,
    ),
}
