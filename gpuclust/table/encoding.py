"""Filling `Rows` from a table's columns, and the notes on what that met. Notes on batches add up."""

__lazy_modules__ = ["gpuclust.backends.numpy"]

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gpuclust.backends.arrays import Array, Rows, code_dtype
from gpuclust.backends.numpy import scaling
from gpuclust.table.columns import Column, Positions
from gpuclust.table.devices import DeviceLabels
from gpuclust.table.formats import Conventions, Format
from gpuclust.table.frames import Table, array_module
from gpuclust.table.histograms import Histograms, histograms_of
from gpuclust.table.levels import MISSING, UNSEEN
from gpuclust.table.matrices import (
    LINE_COLUMNS,
    blocks_of,
    map_table,
    standardize_blocks,
    tiles,
)
from gpuclust.table.scaling import Scaler
from gpuclust.table.values import LONG_INTEGER, Cells, Labels, Numbers

type Ready = Callable[[slice, Array, Array], None]  # is given the numbers and codes of rows once encoded

CONVENTION_ROWS = 256
MANY_ROWS = 2048

FAR_RANGES = 3.0  # a value is far when it lies this many training ranges outside that range
FAR_SHARE = 0.01


class Counts(NamedTuple):
    """One column's cells.

    Attributes
    ----------
    missing : includes the infinite and the unreadable.
    measured : the numbers that were compared with training; none in a fit.
    far : those that lie far outside the training range.
    """

    missing: int = 0
    infinite: int = 0
    unreadable: int = 0
    unseen: int = 0
    clipped: int = 0
    measured: int = 0
    far: int = 0


@dataclass(frozen=True)
class Notes:
    """Counts for each used column, the rows in which a number was clipped, and those left out as blank."""

    columns: Mapping[Hashable, Counts] = field(default_factory=dict)
    clipped_rows: int = 0
    blank_rows: int = 0
    blank_weight: float = 0.0
    histograms: Histograms | None = field(default=None, compare=False)

    def __add__(self, other: "Notes") -> "Notes":
        columns = dict(self.columns)
        for name, counts in other.columns.items():
            columns[name] = Counts(*map(operator.add, columns.get(name, Counts()), counts))
        own, more = self.histograms, other.histograms
        return Notes(
            columns,
            self.clipped_rows + other.clipped_rows,
            self.blank_rows + other.blank_rows,
            self.blank_weight + other.blank_weight,
            own.plus(more) if own and more else own or more,
        )

    @property
    def unseen(self) -> dict[Hashable, int]:
        """The number of cells with a category that training did not have, where there are any."""
        return self._counted("unseen")

    @property
    def drifted(self) -> dict[Hashable, str]:
        """The columns with more than a few numbers far outside the training range, and how many."""
        return {
            name: f"{counts.far:,} of {counts.measured:,} values lie far outside the training range"
            for name, counts in self.columns.items()
            if counts.far > FAR_SHARE * counts.measured
        }

    def warnings(self) -> list[str]:
        """One line for each kind of trouble."""
        lines = []
        for what, line in (
            ("infinite", "infinite values were treated as missing"),
            ("unreadable", "cells that could not be read as a number or date were treated as missing"),
            ("unseen", "unseen categories favour no cluster"),
        ):
            if counted := self._counted(what):
                lines.append(
                    f"{line}: {_joined([f'{count:,} in {name!r}' for name, count in counted.items()])}"
                )
        if self.blank_rows:
            lines.append(f"rows with no value in any used column get no cluster: {self.blank_rows:,}")
        return lines

    def _counted(self, what: str) -> dict[Hashable, int]:
        return {name: count for name, counts in self.columns.items() if (count := getattr(counts, what))}


class Encoded(NamedTuple):
    rows: Rows
    notes: Notes


def encode_table(
    table: Table,
    positions: Positions,
    numeric: Sequence[Column],
    categorical: Sequence[Column],
    weights: Array | None,
    *,
    training: bool,
    skip_blanks: bool,
    ready: Ready | None = None,
) -> Encoded:
    """Rows of these features, where the table is. New rows may have other formats, and may have drifted."""
    xp, order = table.xp, "C" if table.xp is np else "F"  # as the kernels read them
    conventions = {} if training or table.matrix is not None else _new_conventions(table, positions, numeric)
    sources = map_table(
        lambda each: each.source(table, positions, conventions.get(each.name)), numeric, table
    )
    scalers = [feature.scaler for feature in numeric if feature.scaler]
    offsets = [int(each.origin) if abs(each.origin) >= LONG_INTEGER else 0 for each in scalers]
    blocks = blocks_of(table, sources, offsets, LINE_COLUMNS)
    parameters = np.array(list(map(_parameters, scalers, offsets))).reshape(-1, 9).T.copy()
    numbers = xp.empty((table.n_rows, len(numeric)), np.float32, order)

    cells = map_table(lambda feature: feature.cells(table, positions), categorical, table)
    found = map_table(lambda each: each.labels, cells, table)
    host_codes = map_table(lambda each: each.codes, found, table) if xp is np else []
    lookups, blanks, counts = _lookups(categorical, cells, training)
    codes = xp.empty((table.n_rows, len(cells)), lookups[0].dtype if lookups else code_dtype(0), order)

    def fill(rows: slice) -> tuple[Array, int]:
        tallies = standardize_blocks(blocks, rows, parameters, numbers[rows], not training)
        if xp is np:
            _encode_levels(lookups, [each[rows] for each in host_codes], codes[rows])
        if ready:
            ready(rows, numbers[rows], codes[rows])
        return tallies

    for column, each in enumerate(found):
        if isinstance(each, DeviceLabels):
            each.translate(lookups[column], codes[:, column])
    filled = map_table(fill, tiles(table, blocks), table)
    sums = sum((tile_sums for tile_sums, _ in filled), np.zeros((4, len(numeric))))
    for feature, source, own in zip(numeric, sources, sums.T.tolist(), strict=True):
        if not training or any(own):
            unreadable = 0 if isinstance(source, int) else source.unreadable
            counts[feature.name] = _number_counts(feature, own, unreadable, 0 if training else table.n_rows)
    notes = Notes(counts, int(sum(clipped_rows for _, clipped_rows in filled)))
    rows = Rows(numbers, codes, weights, not sums[0].any())
    notes = replace(notes, histograms=histograms_of(rows, numeric, categorical, counts, xp))
    ticks = [feature.levels is not None and feature.levels.is_tick for feature in categorical]
    gaps = [*(sums[0] > 0), *(counts[feature.name].missing > 0 for feature in categorical)]
    if skip_blanks and gaps and all(gaps[len(numeric) + at] for at, tick in enumerate(ticks) if tick):
        enough = 2 * (sum(gaps) - sum(ticks)) > len(gaps) - sum(ticks) and any(ticks)
        if enough or all(gaps):
            marks = (xp.asarray(blank)[own.codes] for blank, own in zip(blanks, found, strict=True))
            rows, notes = _without_blanks(
                rows, notes, marks, ticks, sum(len(each.levels or ()) for each in categorical)
            )
            if ready and any(ticks):  # codes have changed
                ready(slice(None), numbers, codes)
    return Encoded(rows, notes)


def _without_blanks(
    rows: Rows, notes: Notes, marks: Iterable[Array], ticks: list[bool], no_level: int
) -> Encoded:
    """Rows with no value get weight 0. `marks` are the blank cells of each categorical feature.

    Boxes are no answers in a row that ticks none of them and leaves most other cells blank too.
    """
    xp = array_module(rows.numbers)
    gaps, unticked = xp.isnan(rows.numbers).sum(axis=1), xp.ones(len(rows), np.bool_)
    for blank, tick in zip(marks, ticks, strict=True):
        if tick:
            unticked &= blank
        else:
            gaps += blank
    others = rows.numbers.shape[1] + ticks.count(False)
    skipped = xp.flatnonzero(unticked & (gaps >= min(others, others // 2 + 1)))
    for column in np.flatnonzero(ticks).tolist():
        rows.codes[skipped, column] = no_level
    if not (count := int(xp.count_nonzero(blank := unticked & (gaps == others)))):
        return Encoded(rows, notes)
    weights = xp.ones(len(rows)) if rows.weights is None else rows.weights
    notes = replace(notes, blank_rows=count, blank_weight=float((weights * blank).sum()))
    return Encoded(replace(rows, weights=weights * ~blank), notes)


def _new_conventions(
    table: Table, positions: Positions, numeric: Sequence[Column]
) -> dict[Hashable, Conventions]:
    """What the first rows of a new table show of its formats, as it bears on each of its text columns."""
    formats = {
        feature.name: feature.format for feature in numeric if feature.format and not feature.derivation
    }
    alone, detections = Conventions(separator=table.separator), {}
    for name, known in formats.items():
        if isinstance(cells := table[positions[name]], Labels):
            first_rows = cells.take(np.arange(min(len(cells), CONVENTION_ROWS)))
            detections[name] = Format(known.form).detect(first_rows.spellings, alone)
    shown = Conventions.of(list(detections.values()), table.separator)
    # A mark that training had too is no sign that this table is written differently.
    familiar = shown.decimal in {known.pattern for known in formats.values()}
    return {
        name: shown._replace(decimal=None) if familiar and formats[name].pattern else shown
        for name in detections
    }


def _parameters(scaler: Scaler, offset: int) -> tuple[float, ...]:
    """A column of `standardize`'s parameters."""
    margin = FAR_RANGES * (scaler.most - scaler.least) or np.inf
    near = scaler.least - margin, scaler.most + margin
    if scaler.knee:  # far in the user's units, which bending would hide
        least, most = replace(scaler, soft=False).decode(np.array([scaler.least, scaler.most])).tolist()
        near = (
            scaler.place(least - FAR_RANGES * (most - least)),
            scaler.place(most + FAR_RANGES * (most - least)),
        )
    scale = float(scaler.origin - offset), scaler.centre, 1 / scaler.spread
    return *scale, scaler.low, scaler.high, *near, scaler.knee and 1 / scaler.knee, scaler.soft


def _number_counts(feature: Column, sums: list[float], unreadable: int, compared: int) -> Counts:
    missing, infinite, clipped, far = map(int, sums)
    trouble = {"unseen" if feature.kind == "ordinal" else "unreadable": unreadable}
    counts = Counts(missing, infinite, clipped=clipped, **trouble)
    varied = feature.scaler is not None and feature.scaler.least < feature.scaler.most
    return counts._replace(measured=compared - missing, far=far) if compared and varied else counts


def _lookups(
    features: Sequence[Column], columns: Sequence[Cells], training: bool
) -> tuple[list[Array], list[Array], dict[Hashable, Counts]]:
    """For each feature: the codes of its values and then of a missing cell, which are blank, its counts."""
    n_levels = sum(len(feature.levels or ()) for feature in features)
    lookups, blanks, counts, start = [], [], {}, 0
    for feature, cells in zip(features, columns, strict=True):
        assert feature.levels is not None
        labels = cells.labels
        levels = feature.levels.find(labels.values)
        # A box of a set is unticked in more cells than the blank ones.
        blank = levels == levels[-1]
        blank[:-1] &= not (feature.derivation and feature.levels.is_tick)
        blanks.append(blank)
        missing, unseen = labels.missing, 0
        if blank[:-1].any() or (not training and UNSEEN in levels):
            cell_counts = labels.counts()
            missing = int(cell_counts[blank].sum())
            unseen = 0 if training else int(cell_counts[levels == UNSEEN].sum())
        infinite = cells.extent.infinite if isinstance(cells, Numbers) else 0
        counts[feature.name] = Counts(missing=missing, infinite=infinite, unseen=unseen)
        codes = np.where(levels <= MISSING, n_levels, levels + start).astype(code_dtype(n_levels))
        lookups.append(codes)
        start += len(feature.levels)
    return lookups, blanks, counts


def _encode_levels(lookups: Sequence[Array], found: Sequence[Array], out: Array) -> None:
    for column, (lookup, own) in enumerate(zip(lookups, found, strict=True)):
        if len(own) < MANY_ROWS:
            out[:, column] = lookup.take(own, mode="wrap")
        else:
            scaling.translate(own, lookup, out, column)


def _joined(parts: list[str], most: int = 10) -> str:
    return ", ".join(parts[:most]) + (f" and {len(parts) - most:,} more columns" if len(parts) > most else "")
