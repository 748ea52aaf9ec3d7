"""How much each column has to do with the clusters."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuclust.core.statistics import Statistics, ratio
from gpuclust.report import text
from gpuclust.report.contrasts import Floats, name_of

if TYPE_CHECKING:
    from gpuclust.estimators.model import Model

DECISIVE = (0.8, 0.9)  # the shares at which one column, or two, decide the clusters


def find_drivers(model: "Model") -> pd.DataFrame:
    """Each column's part of the scatter between the clusters, as the measure weighs it."""
    measure, clusters, schema = model.measure, model.solution.clusters, model.schema
    whole = clusters.total()
    total = np.concatenate([whole.numeric_scatter[0], whole.categorical_scatter[0]])
    within = np.concatenate([clusters.numeric_scatter, clusters.categorical_scatter], axis=1).sum(axis=0)
    between = np.where(total - within > 1e-12 * total, total - within, 0.0)
    weighted = between * np.concatenate(model_weights(model))
    names = [column.name for column in (*schema.numeric, *schema.categorical)]
    drivers = {
        "share": ratio(np, weighted, weighted.sum()),
        "explained": ratio(np, between, total),
        "weight": np.concatenate([measure.numeric_weights, measure.categorical_weights]),
    }
    frame = pd.DataFrame(drivers, pd.Index(names, name="column", tupleize_cols=False))
    return frame.sort_values("share", ascending=False, kind="stable")


def model_weights(model: "Model") -> tuple[Floats, Floats]:
    """What a unit of scatter counts for in each numeric and in each categorical column."""
    measure, whole = model.measure, model.solution.clusters.total()
    numeric, categorical = measure.numeric_weights, measure.gamma * measure.categorical_weights
    if measure.dissimilarity.shared:  # Eq. 26 gives each part a fixed share, whatever its scale
        numeric = ratio(np, numeric * measure.shares.numeric, whole.numeric_scatter[0] @ numeric)
        categorical = ratio(
            np, categorical * measure.shares.categorical, whole.categorical_scatter[0] @ categorical
        )
    return numeric, categorical


def decisive_note(model: "Model", drivers: pd.DataFrame) -> str | None:
    names = {column.name: name_of(column) for column in model.schema.used}
    for count, least in enumerate(DECISIVE, 1):
        if len(drivers) > count and (share := drivers["share"].iloc[:count].sum()) >= least:
            deciding = text.joined([text.shortened(names[name], 40) for name in drivers.index[:count]])
            return (
                f"{('One column decides', 'Two columns decide')[count - 1]} these clusters: {deciding} "
                f"{('makes', 'make')[count - 1]} {text.percent(share)} of the difference between them."
            )
    return None


def explained_share(model: "Model", clusters: Statistics) -> float:
    """The share of the table's scatter that lies between these clusters."""
    numeric, categorical = model_weights(model)
    within, total = (
        (each.numeric_scatter @ numeric).sum() + (each.categorical_scatter @ categorical).sum()
        for each in (clusters, clusters.total())
    )
    return max(0.0, float(1 - within / total)) if total > 0 else 0.0
