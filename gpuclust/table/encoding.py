"""Filling `Rows` from a table's columns, a cache-sized tile at a time."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array, Rows, code_dtype
from gpuclust.table.cells import Labels, Numbers, to_host
from gpuclust.table.column import Column
from gpuclust.table.frames import Table
from gpuclust.table.levels import MISSING, UNSEEN
from gpuclust.table.notes import FAR_RANGES, Counts, Notes
from gpuclust.table.reading import Habits, Reading
from gpuclust.table.ruler import shifted
from gpuclust.table.survey import map_columns

TILE_CELLS = 2**17
DEVICE_TILE_CELLS = 2**25
GROUP_COLUMNS = 16  # float32 numbers in a cache line
HABIT_ROWS = 256


class Encoded(NamedTuple):
    rows: Rows
    notes: Notes


Placed = Sequence[tuple[Column, int]]  # columns, each with its position in the table


def encode_table(
    table: Table, numeric: Placed, categorical: Placed, weights: Array | None, *, training: bool
) -> Encoded:
    """Rows of the table, where the table is. New rows may have other formats, and may have drifted."""
    xp, n_rows = table.xp, table.n_rows
    habits = {} if training else _new_habits(table, numeric)
    table.measure()

    def read(placed: tuple[Column, int]) -> Any:
        column, cells = placed[0], table[placed[1]]
        if column.ruler is None:
            return cells.labels.codes
        numbers = column.numbers(cells, habits.get(placed[1]))
        return numbers, numbers.extent

    found = map_columns(read, [*numeric, *categorical], table)
    sources = [numbers for numbers, _ in found[: len(numeric)]]
    groups = [
        _Group(
            table, numeric[start : start + GROUP_COLUMNS], sources[start : start + GROUP_COLUMNS], training
        )
        for start in range(0, len(numeric), GROUP_COLUMNS)
    ]
    lookups, counts = _lookups(table, categorical, training)
    order = "C" if xp is np else "F"  # as the kernels read them
    numbers = xp.empty((n_rows, len(numeric)), np.float32, order)
    codes = xp.empty((n_rows, len(categorical)), lookups[0].dtype if lookups else code_dtype(0), order)

    def fill(tile: slice) -> tuple[Array, Array]:
        clipped_rows = xp.zeros(tile.stop - tile.start, np.bool_)
        sums = xp.zeros((4, len(numeric)))
        with np.errstate(over="ignore", invalid="ignore"):
            for index, group in enumerate(groups):
                columns = slice(index * GROUP_COLUMNS, (index + 1) * GROUP_COLUMNS)
                _transpose(group.encode(tile, clipped_rows, sums[:, columns]), numbers[tile, columns], xp)
        block = xp.empty((len(lookups), len(clipped_rows)), codes.dtype)
        for line, (lookup, source) in enumerate(zip(lookups, found[len(numeric) :], strict=True)):
            if xp is np:
                lookup.take(source[tile], out=block[line], mode="wrap")
            else:
                block[line] = lookup[source[tile]]
        _transpose(block, codes[tile], xp)
        return sums, xp.count_nonzero(clipped_rows)

    filled = map_columns(fill, _tiles(table, len(numeric)), table)
    sums = to_host(sum((tile_sums for tile_sums, _ in filled), xp.zeros((4, len(numeric)))))
    for (column, _), source, column_sums in zip(numeric, sources, sums.T.tolist(), strict=True):
        counts[column.name] = _number_counts(column, source, column_sums, training)
    notes = Notes(counts, int(sum(clipped_rows for _, clipped_rows in filled)))
    return Encoded(Rows(numbers, codes, weights, not any(source.extent.missing for source in sources)), notes)


def _tiles(table: Table, n_numeric: int) -> list[slice]:
    """Equal stretches of rows, an even number of them so that threads finish together."""
    cells = TILE_CELLS if table.xp is np else DEVICE_TILE_CELLS
    longest = cells // min(GROUP_COLUMNS, max(4, n_numeric))
    count = 1 if table.n_rows <= longest else 2 * math.ceil(table.n_rows / longest / 2)
    return [slice(*ends) for ends in pairwise(table.n_rows * tile // count for tile in range(count + 1))]


def _new_habits(table: Table, numeric: Placed) -> dict[int, Habits]:
    """What the first rows of a new table show of its formats, as it bears on each of its text columns."""
    readings = {position: column.reading for column, position in numeric if column.reading}
    alone, findings = Habits(separator=table.separator), {}
    for position, reading in readings.items():
        if isinstance(cells := table[position], Labels):
            first_rows = cells.take(np.arange(min(len(cells), HABIT_ROWS)))
            findings[position] = Reading(reading.form).find(first_rows.spellings, alone)
    shown = Habits.of(list(findings.values()), table.separator)
    # A mark that training had too is no sign that this table is written differently.
    familiar = shown.decimal in {reading.format for reading in readings.values()}
    return {
        position: shown._replace(decimal=None) if familiar and readings[position].format else shown
        for position in findings
    }


class _Group:
    """A few numeric columns that are encoded together."""

    def __init__(self, table: Table, placed: Placed, sources: Sequence[Numbers], training: bool) -> None:
        self.xp, self.sources, self.training = table.xp, sources, training
        self.rulers = rulers = [column.ruler for column, _ in placed if column.ruler]
        positions = [position for _, position in placed]
        adjacent = positions == list(range(positions[0], positions[-1] + 1))
        as_given = all(column.levels is None for column, _ in placed) and not any(
            each.origin for each in rulers
        )
        self.matrix = None
        if table.matrix is not None and adjacent and as_given:
            self.matrix = table.matrix[:, positions[0] : positions[-1] + 1]
        self.clips = self.strays = False
        lines = []
        for ruler, source in zip(rulers, sources, strict=True):
            least, most = ruler.place(source.extent.low), ruler.place(source.extent.high)
            margin = FAR_RANGES * (ruler.most - ruler.least) or np.inf
            near = ruler.least - margin, ruler.most + margin
            self.clips |= least < ruler.low or most > ruler.high
            self.strays |= least < near[0] or most > near[1]
            lines.append((ruler.centre, 1 / ruler.spread, ruler.low, ruler.high, *near))
        self.centre, self.factor, self.low, self.high, *self.near = self.xp.asarray(
            np.array(lines).T[:, :, None]
        )

    def encode(self, tile: slice, clipped_rows: Array, sums: Array) -> Array:
        """The tile's numbers, a line for each column. Sets `sums` to clipped, far, sum, sum of squares."""
        xp = self.xp
        block = xp.empty((len(self.sources), tile.stop - tile.start))
        if self.matrix is not None:
            block[...] = self.matrix[tile].T
        for line, (source, ruler) in enumerate(zip(self.sources, self.rulers, strict=True)):
            if self.matrix is None:
                values = source.values[tile]
                block[line] = shifted(values, ruler.origin, xp) if ruler.origin else values
            if source.absent is not None or source.extent.infinite:
                block[line] = xp.where(source.take(tile).present(), block[line], np.nan)
        block -= self.centre
        block *= self.factor
        if self.strays and not self.training:
            sums[1] = ((block < self.near[0]) | (block > self.near[1])).sum(axis=1)
        if self.clips:
            clipped = (block < self.low) | (block > self.high)
            clipped_rows |= clipped.any(axis=0)
            sums[0] = [np.count_nonzero(line) for line in clipped] if xp is np else clipped.sum(axis=1)
            xp.clip(block, self.low, self.high, out=block)
        if not self.training:
            gaps = any(source.extent.missing for source in self.sources)
            known = xp.where(xp.isnan(block), 0.0, block) if gaps else block
            sums[2], sums[3] = known.sum(axis=1), (known * known).sum(axis=1)
        return block


def _transpose(block: Array, out: Array, xp: Any) -> None:
    if xp is np and len(block) < GROUP_COLUMNS:  # NumPy is slow along short rows
        for line, values in enumerate(block):
            out[:, line] = values
    else:
        out[...] = block.T


def _lookups(table: Table, placed: Placed, training: bool) -> tuple[list[Array], dict[Any, Counts]]:
    """For each column, the code of each of its values and then of a missing cell; and its counts."""
    n_levels = sum(len(column.levels or ()) for column, _ in placed)
    lookups, counts, start = [], {}, 0
    for column, position in placed:
        assert column.levels is not None
        cells = table[position]
        labels = cells.labels
        levels: NDArray[np.int64] = column.levels.find(labels.values)
        blank = levels == levels[-1]
        missing, unseen = labels.missing, 0
        if blank[:-1].any() or (UNSEEN in levels and not training):
            cell_counts = labels.counts()
            missing = int(cell_counts[blank].sum())
            unseen = 0 if training else int(cell_counts[levels == UNSEEN].sum())
        infinite = cells.extent.infinite if isinstance(cells, Numbers) else 0
        counts[column.name] = Counts(missing=missing, infinite=infinite, unseen=unseen)
        codes = np.where(levels <= MISSING, n_levels, levels + start).astype(code_dtype(n_levels))
        lookups.append(table.xp.asarray(codes))
        start += len(column.levels)
    return lookups, counts


def _number_counts(column: Column, source: Numbers, sums: list[float], training: bool) -> Counts:
    clipped, far, total, squares = sums
    trouble = {"unseen" if column.kind == "ordinal" else "unreadable": source.unreadable}
    counts = Counts(source.extent.missing, source.extent.infinite, clipped=int(clipped), **trouble)
    ruler, cells = column.ruler, len(source) - source.extent.missing
    if training or ruler is None or not ruler.sd:
        return counts
    shift = (total - cells * ruler.mean) / ruler.sd
    square = (squares - 2 * ruler.mean * total + cells * ruler.mean**2) / ruler.sd**2
    return counts._replace(measured=cells, far=int(far), shift=shift, square=square)
