"""A fitted table's columns: encodes new rows, and decodes prototypes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpuclust.backends.arrays import Layout
from gpuclust.errors import THE_MODEL, InputError
from gpuclust.table.columns import Column
from gpuclust.table.encoding import Counts, Encoded, Notes, Ready, encode_table
from gpuclust.table.frames import Table, as_table, check_weights
from gpuclust.table.options import listed
from gpuclust.table.portable import from_portable, to_portable
from gpuclust.table.values import Cells, spell

__all__ = ["Column", "Encoded", "Schema"]


@dataclass(frozen=True)
class Schema:
    """Every input column in order, and whether the input had column names.

    With `skips_blanks`, a row that has no value in any used column is encoded with weight 0.
    """

    columns: tuple[Column, ...]
    named: bool
    skips_blanks: bool = False

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind != "ignored")

    @cached_property
    def features(self) -> tuple[Column, ...]:
        """The encoded columns, in the order of the input."""
        return tuple(feature for column in self.columns for feature in column.features)

    @cached_property
    def numeric(self) -> tuple[Column, ...]:
        """The columns of `Rows.numbers`: numeric, date and ordinal."""
        return tuple(column for column in self.features if column.kind != "categorical")

    @cached_property
    def categorical(self) -> tuple[Column, ...]:
        """The columns of `Rows.codes`."""
        return tuple(column for column in self.features if column.kind == "categorical")

    @cached_property
    def level_counts(self) -> tuple[int, ...]:
        return tuple(len(column.levels or ()) for column in self.categorical)

    @property
    def numeric_weights(self) -> NDArray[np.float64]:
        return np.array([column.weight for column in self.numeric], np.float64)

    @property
    def categorical_weights(self) -> NDArray[np.float64]:
        return np.array([column.weight for column in self.categorical], np.float64)

    def layout(self, total_weight: float) -> Layout:
        """The layout of the training rows."""
        return Layout(self.level_counts, tuple(column.bound for column in self.numeric), total_weight)

    def noting(self, notes: Notes) -> "Schema":
        """With the counts of missing and clipped cells from encoding all the training rows."""
        columns = []
        for column in self.columns:
            noted = [counts for each in column.features if any(counts := notes.columns.get(each.name, ()))]
            if noted:
                counts, reason = Counts(*map(max, zip(*noted, strict=True))), column.reason
                for count, what in ((counts.unreadable, "unreadable"), (counts.infinite, "infinite")):
                    if count:
                        reason += f"; {count:,} {what} {'cell is' if count == 1 else 'cells are'} missing"
                column = column.noted(reason, counts.missing, counts.clipped)
            columns.append(column)
        return replace(self, columns=tuple(columns))

    def describe(self) -> pd.DataFrame:
        """Each column's kind, reason, weight, and numbers of levels and of missing and clipped cells."""
        fields = ("kind", "reason", "weight", "missing", "clipped")
        data = {field: [getattr(column, field) for column in self.columns] for field in fields}
        data["levels"] = [sum(len(each.levels or ()) for each in column.features) for column in self.columns]
        return pd.DataFrame(data, pd.Index(self.names, name="column", tupleize_cols=False))

    def encode(
        self, X: Any, sample_weight: Any = None, *, training: bool = False, ready: Ready | None = None
    ) -> Encoded:
        """Rows on the training scale, on the device that X is on. `training` skips the check for drift."""
        table = as_table(X)
        positions, weights = self.locate(table), check_weights(sample_weight, table)
        return encode_table(
            table,
            positions,
            self.numeric,
            self.categorical,
            weights,
            training=training,
            skip_blanks=self.skips_blanks,
            ready=ready,
        )

    def cells(self, table: Table, feature: Column) -> Cells:
        """A feature's cells in any table that `encode` takes."""
        return feature.cells(table, self.locate(table))

    def locate(self, table: Table) -> dict[Hashable, int]:
        """Where the table has each used column: by name if both have names, else by position."""
        if not table.named or not (self.named or set(self.names) <= set(table.names)):
            for columns in (self.columns, self.used) if self.named else (self.columns,):
                if len(table.names) == len(columns):
                    return {column.name: position for position, column in enumerate(columns)}
            if not table.named:
                raise InputError(
                    f"X has {len(table.names)} features, but ",
                    THE_MODEL,
                    f" is expecting {len(self.columns)} features as input",
                )
        positions = table.positions
        if any(column.name not in positions for column in self.used):  # a file turns 2024 into "2024"
            spelled = {spell(name): position for name, position in positions.items()}
            positions = {
                name: spelled[spell(name)] for name in self.names if spell(name) in spelled
            } | positions
        if absent := [column.name for column in self.used if column.name not in positions]:
            raise InputError(f"the table lacks columns that the model uses: {listed(absent, 20)}")
        return positions

    def decode(self, centres: NDArray[Any], modes: NDArray[Any]) -> pd.DataFrame:
        """Encoded numbers (k, r) and codes (k, m) as the used columns, in the user's units and labels."""
        values = {column.name: column.decode(centres[:, at]) for at, column in enumerate(self.numeric)}
        start = 0
        for at, column in enumerate(self.categorical):
            values[column.name] = column.decode(modes[:, at].astype(np.int64) - start)
            start += self.level_counts[at]
        shown = {}
        for column in self.used:
            if column.parts is None:
                shown[column.name] = values[column.name]
            elif derivations := [part.derivation for part in column.parts if part.derivation]:
                sources = derivations[0].sources
                combined = derivations[0].combine(derivations, [values[part.name] for part in column.parts])
                shown.update(zip(sources, combined if len(sources) > 1 else [combined], strict=True))
        frame = pd.DataFrame({at: shown[column.name] for at, column in enumerate(self.used)})
        frame.columns = pd.Index([column.name for column in self.used], tupleize_cols=False)
        return frame

    def to_dict(self) -> dict[str, Any]:
        """The schema as values that JSON holds exactly."""
        return {"columns": to_portable(self.columns), "named": self.named, "skips_blanks": self.skips_blanks}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Schema":
        return cls(from_portable(data["columns"]), bool(data["named"]), bool(data.get("skips_blanks")))
