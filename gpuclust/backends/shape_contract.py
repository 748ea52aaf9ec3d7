"""The operations on clusters with a shape, defined as array code that runs on NumPy and CuPy alike."""

from typing import Any, NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array, Layout, Rows, ratio
from gpuclust.backends.shapes import LANES, LEAST_SEEN, Prior, ShapedCosts, ShapedLayout, Terms, pack_lines


class Moments(NamedTuple):
    """Of k clusters' features, in the prior's order. A missing cell counts as lying at the mean."""

    present: Array  # (k, features)
    means: Array  # (k, features)
    scatter: Array  # (k, features), the sum of squared gaps
    cross: Array  # (k, shaped, shaped), the sum of products of gaps


def features(xp: Any, rows: Rows, layout: ShapedLayout) -> Array:
    """Float32 (n, n_features). A place along an axis is the least-squares one for the row's cells."""
    if not layout.axes:
        return rows.numbers
    axes, absent = xp.asarray(layout.axis_matrix), xp.isnan(rows.numbers)
    seen = 1 - absent.astype(np.float32) @ (axes * axes).T
    places = xp.where(absent, np.float32(0), rows.numbers) @ axes.T / xp.maximum(seen, np.float32(LEAST_SEEN))
    loose = rows.numbers - xp.where(seen < LEAST_SEEN, np.float32(0), places) @ axes
    return xp.concatenate([xp.where(seen < LEAST_SEEN, np.float32(np.nan), places), loose], axis=1)


def row_costs(xp: Any, rows: Rows, costs: ShapedCosts) -> Array:
    """Float32 (n, k)."""
    terms, d = costs.unpacked(), costs.layout.n_shaped
    values = features(xp, rows, costs.layout)[:, costs.order]
    total = terms.constant - xp.isnan(values).astype(np.float32) @ terms.parts.T
    gaps: list[Array] = []
    line = 0
    for i in range(values.shape[1]):
        gap = values[:, i, None] - terms.centres[:, i]
        gaps = [*(gaps if i < d else ()), xp.where(xp.isnan(gap), np.float32(0), gap)]
        white = sum(terms.factors[:, line + j] * gap for j, gap in enumerate(gaps))
        total += white * white
        line += len(gaps)
    for column in range(rows.codes.shape[1]):
        total += terms.table.T[rows.codes[:, column]]
    return total


def tally_terms(xp: Any, rows: Rows, weights: Array, layout: Layout) -> Array:
    """Float64 (n, cells after the plain ones), from the rows and their weights (n, 1)."""
    if not isinstance(layout, ShapedLayout):
        return weights[:, :0]
    values = features(xp, rows, layout)
    absent, (i, j), d = xp.isnan(values), map(xp.asarray, layout.pairs), layout.n_shaped
    values = xp.where(absent, 0.0, values.astype(np.float64))
    sums = weights * values
    moments = [weights * absent, sums, sums * values] if layout.axes else []
    beside = (absent[:, :d, None] * sums[:, None, :d]).reshape(len(values), d * d)
    pairs = [sums[:, i] * values[:, j], weights * (absent[:, i] & absent[:, j]), beside]
    return xp.concatenate([*moments, *pairs], axis=1)


def moments(xp: Any, values: Array, layout: ShapedLayout, order: Array, centres: Array = None) -> Moments:
    """From float64 tallies (k, width). Gaps are from the clusters' own means, or from `centres`."""
    k, d, (i, j) = len(values), layout.n_shaped, map(xp.asarray, layout.pairs)
    missing, sums, squares = values[:, layout.feature_moments].reshape(k, 3, layout.n_features).swapaxes(0, 1)
    present = values[:, :1] - missing
    means = ratio(xp, sums, present)
    if centres is not None:
        means[:, order] = centres
    scatter = xp.maximum(squares - means * (2 * sums - means * present), 0.0)
    beside = values[:, layout.beside_missing].reshape(k, d, d)
    both = present[:, i] - missing[:, j] + values[:, layout.both_missing]
    cross = xp.zeros((k, d, d))
    cross[:, i, j] = cross[:, j, i] = (
        values[:, layout.products]
        - means[:, j] * (sums[:, i] - beside[:, j, i])
        - means[:, i] * (sums[:, j] - beside[:, i, j])
        + means[:, i] * means[:, j] * both
    )
    cross += scatter[:, :d, None] * xp.eye(d)
    shaped = order[:d]
    return Moments(present[:, order], means[:, order], scatter[:, order], cross[:, shaped[:, None], shaped])


def fit_shapes(xp: Any, values: Array, level: Array, layout: ShapedLayout, prior: Prior) -> ShapedCosts:
    """`Backend.fit_shapes`"""
    d, weights, sizes = layout.n_shaped, prior.weights, values[:, 0]
    own, pool = moments(xp, values, layout, prior.order), moments(xp, level, layout, prior.order)
    trust = prior.own_shape * own.present / (own.present + prior.shape_rows)
    pooled = ratio(xp, pool.scatter.sum(axis=0), pool.present.sum(axis=0))
    shrink = ratio(xp, trust, own.present)
    variances = shrink * own.scatter + (1 - trust) * pooled + prior.floors

    # The chain rule gives each feature a part of its own, for its weight to multiply: its surprise, given
    # the heavier ones. So a weight of 0 leaves the exact marginal of the others.
    roots, eye = xp.sqrt(shrink[:, :d]), xp.eye(d)
    covariances = own.cross * roots[:, :, None] * roots[:, None] * (1 - eye) + variances[:, :d, None] * eye
    whitening = _inverse_cholesky(xp, covariances)
    factors = xp.sqrt(weights[:d, None] / 2) * whitening
    loose_factors = xp.sqrt(weights[d:] / 2 / variances[:, d:])

    # What correlation saves and rounding hides is shared out, so that the columns' order changes nothing.
    parts = weights * xp.log(2 * np.pi * variances) / 2
    saved = (weights[:d] * xp.log((whitening * eye).sum(axis=2) ** 2 * variances[:, :d])).sum(axis=1) / 2
    hidden = (factors * factors * prior.floors[:d]).sum(axis=(1, 2))
    parts[:, :d] += (hidden - saved)[:, None] * ratio(xp, weights[:d], weights[:d].sum())
    parts[:, d:] += loose_factors * loose_factors * prior.floors[d:]

    share = xp.log(xp.where(sizes > 0, sizes / level[:, 0].sum(), 1.0))
    i, j = map(xp.asarray, np.tril_indices(d))
    terms = Terms(
        _level_costs(xp, values, level, layout, prior),
        xp.where(sizes > 0, parts.sum(axis=1) - share, np.inf),
        own.means,
        parts,
        xp.concatenate([factors[:, i, j], loose_factors], axis=1),
    )
    lines = pack_lines(xp, xp.column_stack(terms), layout, LANES)
    entropies = total_costs(xp, terms, values, layout, prior.order) + (1 - prior.size_share) * sizes * share
    return ShapedCosts(lines, prior.order, entropies, layout)


def total_costs(xp: Any, terms: Terms, values: Array, layout: ShapedLayout, order: Array) -> Array:
    """(k,): what the rows tallied in `values` cost in their clusters, with no pass over them."""
    d, (i, j) = layout.n_shaped, map(xp.asarray, np.tril_indices(layout.n_shaped))
    rows = moments(xp, values, layout, order, terms.centres)
    factors = xp.zeros((len(values), d, d))
    factors[:, i, j] = terms.factors[:, : len(i)]
    loose = terms.factors[:, len(i) :] ** 2 * rows.scatter[:, d:]
    linear = terms.parts * (values[:, :1] - rows.present)
    total = (factors @ rows.cross * factors).sum(axis=(1, 2)) + loose.sum(axis=1) - linear.sum(axis=1)
    total += xp.where(values[:, 0] > 0, terms.constant, 0.0) * values[:, 0]
    return total + (terms.table * values[:, layout.counts]).sum(axis=1)


def _level_costs(xp: Any, values: Array, level: Array, layout: ShapedLayout, prior: Prior) -> Array:
    table, first = xp.zeros((len(values), layout.n_levels + 1)), layout.counts.start
    for column in range(layout.n_categorical):
        start, stop = layout.level_starts[column : column + 2].tolist()
        counts = values[:, first + start : first + stop]
        overall = xp.maximum(level[:, first + start : first + stop].sum(axis=0), prior.least_count)
        votes = counts.sum(axis=1, keepdims=True)
        shrink = prior.own_frequencies / (votes + prior.frequency_rows)
        frequencies = shrink * counts + (1 - shrink * votes) * overall / overall.sum()
        table[:, start:stop] = -prior.level_weights[column] * xp.log(frequencies)
    return table


def _inverse_cholesky(xp: Any, covariances: Array) -> Array:
    """Lower triangular W with ``W C W' = I``, by elimination."""
    d = covariances.shape[1]
    left, inverse = covariances.copy(), xp.zeros_like(covariances) + xp.eye(d)
    for i in range(d):
        multiples = left[:, i + 1 :, i, None] / left[:, i, i, None, None]
        inverse[:, i + 1 :] -= multiples * inverse[:, i, None]
        left[:, i + 1 :] -= multiples * left[:, i, None]
        inverse[:, i] /= xp.sqrt(left[:, i, i, None])
    return inverse
