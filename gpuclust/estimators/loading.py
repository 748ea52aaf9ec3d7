"""A model file as a fitted estimator."""

import os
from collections.abc import Iterable

from gpuclust.estimators.auto import PlainAuto
from gpuclust.estimators.base import Clusterer
from gpuclust.estimators.fixed import PlainModes, PlainPrototypes
from gpuclust.model.archive import open_archive, require
from gpuclust.model.saving import read_model


def load_plain(
    path: str | os.PathLike[str],
    classes: Iterable[type[Clusterer]] = (PlainAuto, PlainPrototypes, PlainModes),
) -> Clusterer:
    """The model as the one of `classes` that it names."""
    by_name = {kind._public_name: kind for kind in classes}
    with open_archive(path) as archive:
        require(archive.document["estimator"] in by_name, "it names no estimator")
        model = read_model(archive)
        return by_name[model.estimator](**model.arguments)._keep(model)
