"""Encoding new rows so that nothing that makes them unusual is lost."""

from dataclasses import replace

import numpy as np

from gpuclust.backends.arrays import WILD, code_dtype
from gpuclust.core.likelihood import Likelihood
from gpuclust.core.scoring import Candid
from gpuclust.data import Encoding
from gpuclust.model.fitted import Model
from gpuclust.table.columns import Column


def candid_encoding(model: Model, usual: Encoding) -> tuple[Encoding, Candid]:
    """An encoding that clips nothing and tells blanks from unseen levels, and how to read its rows."""
    schema = replace(usual.schema, columns=tuple(map(_candid, usual.schema.columns)))
    layout, starts, measure = (
        schema.layout(usual.layout.total_weight),
        usual.layout.level_starts,
        model.measure,
    )
    codes = np.full(layout.n_levels + 1, usual.layout.n_levels, code_dtype(usual.layout.n_levels))
    for first, start, stop in zip(layout.level_starts, starts, starts[1:], strict=False):
        codes[first : first + stop - start] = np.arange(start, stop)
    unseen = measure.unseen_costs if isinstance(measure, Likelihood) else measure.weights[layout.n_numeric :]
    ticks = [bool(feature.levels and feature.levels.is_tick) for feature in schema.categorical]
    scalers = [feature.scaler for feature in usual.schema.numeric if feature.scaler]
    low, high = np.array([(each.low, each.high) for each in scalers], np.float32).reshape(-1, 2).T.copy()
    return usual._replace(schema=schema, layout=layout), Candid(
        codes, np.where(ticks, 0.0, unseen), low, high
    )


def _candid(column: Column) -> Column:
    if column.parts is not None:
        return replace(column, parts=tuple(map(_candid, column.parts)))
    scaler, levels = column.scaler, column.levels
    if scaler is not None:
        return column if scaler.soft else replace(column, scaler=replace(scaler, low=-WILD, high=WILD))
    if levels is None or levels.is_tick or levels.n_values < len(levels):
        return column
    return replace(column, levels=replace(levels, labels=(*levels.labels, None)))
