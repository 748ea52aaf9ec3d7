"""What the user can say about columns."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from gpuclust.errors import Argument, InputError

_CHOICES: dict[str, tuple[str | None, ...]] = {
    "scale": ("robust", "zscore", "minmax", None),
    "missing": ("skip", "level", "complete"),
    "decimal": (".", ",", None),
}


class Declaration(NamedTuple):
    """The user's choices for one column."""

    kind: str | None = None
    order: tuple[Any, ...] | None = None
    weight: float = 1.0


@dataclass(frozen=True)
class ColumnOptions:
    """How to type and scale a table.

    Attributes
    ----------
    numeric, categorical, ordinal, ignore : names or positions, or one name.
        `ordinal` may also map names to their values, lowest first.
    column_weights : a mapping from names or positions, or one weight for each input column.
    scale : "robust", "zscore", "minmax" or None.
    missing : "level" makes a missing category a level. "skip" and "complete" give it none, and
        "complete" also takes "?" among words as missing.
    drop_on_guess : False ignores no column unasked, folds no case and pools no levels.
    all_categorical : every column that is not ignored is a category.
    seed : picks the sample of rows.
    order_free : the same rows, in any order or each as often, give the same schema.
    straighten : the robust scale bends skewed columns, and compresses far values in place of clipping them.
    decimal : the decimal mark of numbers in text, "." or ",". None finds it.
    date_format : the `strptime` format of dates in text. None finds it.
    """

    numeric: Any = None
    categorical: Any = None
    ordinal: Any = None
    ignore: Any = None
    column_weights: Any = None
    scale: str | None = "robust"
    missing: str = "level"
    drop_on_guess: bool = True
    all_categorical: bool = False
    seed: int = 0
    order_free: bool = False
    straighten: bool = False
    decimal: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            value = getattr(self, option)
            if not isinstance(value, str | None) or value not in choices:
                raise InputError(Argument(option), f" must be one of {listed(choices)}, not {value!r}")
        if self.date_format is not None and "%" not in str(self.date_format):
            raise InputError(
                Argument("date_format"), f" must be a format such as '%d/%m/%Y', not {self.date_format!r}"
            )

    def declarations(self, names: Sequence[Hashable]) -> list[Declaration]:
        """What was asked for each of these columns."""
        positions = {name: position for position, name in enumerate(names)}
        declarations = [Declaration()] * len(names)
        for option in ("numeric", "categorical", "ordinal", "ignore"):
            kind, columns = "ignored" if option == "ignore" else option, getattr(self, option)
            orders = list(columns.values()) if isinstance(columns, Mapping) else None
            for index, position in enumerate(_find(columns, positions, option)):
                if (earlier := declarations[position].kind) not in (None, kind):
                    raise InputError(f"column {names[position]!r} cannot be both {earlier} and {kind}")
                order = None if orders is None or orders[index] is None else tuple(orders[index])
                declarations[position] = Declaration(kind, order)
        for position, weight in self._weights(positions):
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                raise InputError(
                    Argument("column_weights"),
                    f" must be finite and not negative, but {names[position]!r} has {weight!r}",
                )
            declarations[position] = declarations[position]._replace(weight=float(weight))
        if self.all_categorical:
            return [
                wish if wish.kind == "ignored" else wish._replace(kind="categorical") for wish in declarations
            ]
        return declarations

    def _weights(self, positions: Mapping[Hashable, int]) -> Iterable[tuple[int, Any]]:
        weights = self.column_weights
        if weights is None:
            return ()
        if hasattr(weights, "items"):
            weights = dict(weights.items())
            return zip(_find(weights, positions, "column_weights"), weights.values(), strict=True)
        if np.ndim(weights) != 1 or len(weights) != len(positions):
            raise InputError(
                Argument("column_weights"),
                f" must map names to weights, or hold one for each of {len(positions)} columns",
            )
        return enumerate(weights)


def listed(items: Iterable[Any], most: int = 8) -> str:
    """The first few items, for a message."""
    items = list(items)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def _find(columns: Any, positions: Mapping[Hashable, int], option: str) -> list[int]:
    """Positions of the columns. An integer is a name if the table has it, else a position."""
    if columns is None:
        return []
    alone = isinstance(columns, str) or (isinstance(columns, tuple) and columns in list(positions))
    columns = [columns] if alone or not isinstance(columns, Iterable) else list(columns)
    found, unknown, count = [], [], len(positions)
    for column in columns:
        if isinstance(column, bool | np.bool_) or not isinstance(column, Hashable):
            raise InputError(Argument(option), f" takes column names or positions, not {column!r}")
        if column in positions:
            found.append(positions[column])
        elif isinstance(column, Integral) and -count <= int(column) < count:
            found.append(int(column) % count)
        else:
            unknown.append(column)
    if unknown:
        raise InputError(
            Argument(option), f" names no such column: {listed(unknown)}; the table has {listed(positions)}"
        )
    return found
