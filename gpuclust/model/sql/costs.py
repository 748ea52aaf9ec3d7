"""A row's cost in each cluster as SQL: the formulas of `Costs` and `ShapedCosts`, on helper columns."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpuclust.backends.arrays import Array, Costs, Layout
from gpuclust.backends.shapes import LEAST_SEEN, AnyCosts, ShapedCosts
from gpuclust.model.sql import terms as sql
from gpuclust.model.sql.terms import PREFIX, Stage, Term, helper, number
from gpuclust.table.levels import MISSING, UNSEEN


class Formulas:
    """Stages of helper columns, which end with the costs."""

    numbers: Sequence[Term]  # the encoded row
    codes: Sequence[Term]  # each column's levels count from 0

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.stages: list[Stage] = []

    def costs(self, costs: AnyCosts, numbers: Sequence[Term], codes: Sequence[Term]) -> list[Term]:
        self.numbers, self.codes = numbers, codes
        return self._shaped(costs) if isinstance(costs, ShapedCosts) else self._plain(costs)

    def stage(self, stem: str, terms: Sequence[Term]) -> list[Term]:
        """Compute the terms once, and give the columns that hold them."""
        stage = {f"{PREFIX}{stem}{at}": term for at, term in enumerate(terms)}
        self.stages += [stage] if stage else []
        return [helper(name) for name in stage]

    def _levels(self, table: Array) -> Iterator[Term]:
        starts = self.layout.level_starts
        for code, start, stop in zip(self.codes, starts, starts[1:], strict=False):
            if table[start:stop].any():
                yield sql.look_up(
                    code, dict(enumerate(table[start:stop])) | dict.fromkeys((MISSING, UNSEEN), table[-1])
                )

    def _plain(self, costs: Costs) -> list[Term]:
        scaled = {
            column: value if scale == 1 else sql.times(number(scale), value)
            for column, (value, scale) in enumerate(zip(self.numbers, costs.scales, strict=True))
            if scale
        }
        numeric = [
            [sql.or_zero(sql.square(sql.minus(value, number(centre[at])))) for at, value in scaled.items()]
            for centre in costs.centres
        ]
        categorical = [list(self._levels(table)) for table in costs.table.T]
        if not scaled:  # ties are common, and only float32 sums break them as the kernels do
            categorical = [[sql.cast(term, "FLOAT") for term in terms] for terms in categorical]
        if costs.shares is None:
            return self.stage("cost", [sql.total(a + b) for a, b in zip(numeric, categorical, strict=True)])
        parts = [
            self.stage(stem, list(map(sql.total, part)))
            for stem, part in (("dn", numeric), ("dc", categorical))
        ]
        sums = [sql.call("NULLIF", sql.total(part), number(0.0)) for part in parts]
        weights = self.stage(
            "w", [sql.or_zero(sql.over(number(a), b)) for a, b in zip(costs.shares, sums, strict=True)]
        )
        shared = [sql.total(list(map(sql.times, weights, own))) for own in zip(*parts, strict=True)]
        return self.stage("cost", shared)

    def _shaped(self, costs: ShapedCosts) -> list[Term]:
        d, features = costs.layout.n_shaped, self._features(costs.layout.axis_matrix)
        features = [features[at] for at in costs.order]
        totals = []
        for table, constant, centres, parts, factors in zip(*costs.unpacked(), strict=True):
            gaps = [
                sql.or_zero(sql.minus(value, number(centre)))
                for value, centre in zip(features, centres, strict=True)
            ]
            terms, remaining = [number(constant)], iter(factors)
            for i, (value, part) in enumerate(zip(features, parts, strict=True)):
                row = zip(gaps[: i + 1] if i < d else [gaps[i]], remaining, strict=False)
                if white := [sql.times(number(factor), gap) for gap, factor in row if factor]:
                    terms += [
                        sql.square(sql.total(white)),
                        sql.case([(sql.is_null(value), number(-part))], sql.typed(0.0)),
                    ]
            totals.append(sql.total([*terms, *self._levels(table)]))
        return self.stage("cost", totals)

    def _features(self, axes: Array) -> Sequence[Term]:
        """As `shape_contract.features`."""
        if not len(axes):
            return self.numbers

        def product(factors: Array, values: Sequence[Term]) -> Term:
            pairs = zip(factors, values, strict=True)
            return sql.total([sql.times(number(factor), value) for factor, value in pairs if factor])

        known = list(map(sql.or_zero, self.numbers))
        there = [sql.case([(sql.is_null(value), number(0.0))], sql.typed(1.0)) for value in self.numbers]
        seen = self.stage("seen", [product(np.square(axis), there) for axis in axes])
        places = [
            sql.case([(sql.below(number(LEAST_SEEN), share), sql.over(product(axis, known), share))])
            for axis, share in zip(axes, seen, strict=True)
        ]
        places = self.stage("place", places)
        along = [product(factors, list(map(sql.or_zero, places))) for factors in axes.T]
        return places + self.stage("loose", list(map(sql.minus, self.numbers, along)))
