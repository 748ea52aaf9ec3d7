"""What the user can say about columns."""

import fnmatch
import re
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
    """The user's choices for one column. One that is `wanted` by name is not ignored on a guess."""

    kind: str | None = None
    order: tuple[Any, ...] | None = None
    weight: float = 1.0
    missing_values: tuple[Any, ...] = ()
    wanted: bool = False


UNDECLARED = Declaration()


@dataclass(frozen=True)
class ColumnOptions:
    """How to type and scale a table.

    Attributes
    ----------
    use, numeric, categorical, ordinal, ignore, outcome : one or several names, positions or patterns.
        `ordinal` may also map them to their values, lowest first. An `outcome` is ignored.
    column_weights : a mapping from those, or one weight for each input column.
    missing_values : what stands for a missing cell in any column, or a mapping from columns to that.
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
    use: Any = None
    outcome: Any = None
    column_weights: Any = None
    missing_values: Any = None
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
        """What was asked for each of these columns. A column's own name counts before a pattern."""
        positions = {name: position for position, name in enumerate(names)}
        everywhere = () if isinstance(self.missing_values, Mapping) else _values(self.missing_values)
        default = Declaration("categorical" if self.all_categorical else None, missing_values=everywhere)
        declarations = [default] * len(names)

        def declare(position: int, **choices: Any) -> None:
            declarations[position] = declarations[position]._replace(**choices)

        for position, (kind, order) in self._kinds(positions).items():
            if kind == "ignored" or not self.all_categorical:
                declare(position, kind=kind, order=None if order is None else tuple(order))
        if self.use is not None:
            used = {match.position: match for match in _find(self.use, positions, "use")}
            for position in range(len(names)):
                declare(
                    position, **{"wanted": used[position].exact} if position in used else {"kind": "ignored"}
                )
        for position in self.outcomes(names):
            declare(position, kind="ignored")
        for position, weight in self._weights(positions):
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                cause = f" must be finite and not negative, but {names[position]!r} has {weight!r}"
                raise InputError(Argument("column_weights"), cause)
            declare(position, weight=float(weight))
        if isinstance(self.missing_values, Mapping):
            for position, values, _ in _find(self.missing_values, positions, "missing_values"):
                declare(position, missing_values=declarations[position].missing_values + _values(values))
        return declarations

    def outcomes(self, names: Sequence[Hashable]) -> list[int]:
        """The positions of the columns in `outcome`."""
        if self.outcome is None:
            return []
        matches = _find(self.outcome, {name: position for position, name in enumerate(names)}, "outcome")
        return list(dict.fromkeys(match.position for match in matches))

    def _kinds(self, positions: Mapping[Hashable, int]) -> dict[int, tuple[str, Any]]:
        """Each declared column's kind and order."""
        claims: dict[int, dict[tuple[bool, bool], dict[str, Any]]] = {}
        for option in ("numeric", "categorical", "ordinal", "ignore"):
            kind = "ignored" if option == "ignore" else option
            for position, order, exact in _find(getattr(self, option), positions, option):
                strength = exact, not exact and kind == "ignored"
                claims.setdefault(position, {}).setdefault(strength, {})[kind] = order
        kinds = {}
        for position, by_strength in claims.items():
            kinds[position], *rivals = by_strength[max(by_strength)].items()
            if rivals:
                name = list(positions)[position]
                raise InputError(
                    f"column {name!r} cannot be both {kinds[position][0]} and {rivals[0][0]}", column=name
                )
        return kinds

    def _weights(self, positions: Mapping[Hashable, int]) -> Iterable[tuple[int, Any]]:
        weights = self.column_weights
        if weights is None:
            return ()
        if hasattr(weights, "items"):
            return [match[:2] for match in _find(dict(weights.items()), positions, "column_weights")]
        if np.ndim(weights) != 1 or len(weights) != len(positions):
            cause = f" must map names to weights, or hold one for each of {len(positions)} columns"
            raise InputError(Argument("column_weights"), cause)
        return enumerate(weights)


class _Match(NamedTuple):
    """A column that an option names, the value that it maps it to, and whether that took no pattern."""

    position: int
    value: Any
    exact: bool


def matching(pattern: str, names: Iterable[Hashable]) -> list[Hashable]:
    """The names that fit a pattern, in which only * and ? are special."""
    fits = re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match
    return [name for name in names if fits(str(name))] if "*" in pattern or "?" in pattern else []


def listed(items: Iterable[Any], most: int = 8) -> str:
    """The first few items, for a message."""
    items = list(items)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + more


def _values(given: Any) -> tuple[Any, ...]:
    return (
        ()
        if given is None
        else tuple(given)
        if isinstance(given, Iterable) and not isinstance(given, str)
        else (given,)
    )


def _find(columns: Any, positions: Mapping[Hashable, int], option: str) -> list[_Match]:
    """Those found by a pattern come first. An integer is a name if the table has it, else a position."""
    if isinstance(columns, Mapping):
        pairs = list(columns.items())
    else:
        alone = isinstance(columns, tuple) and columns in list(positions)
        pairs = [(column, None) for column in ([columns] if alone else _values(columns))]
    found, unknown, count = [], [], len(positions)
    for column, value in pairs:
        if isinstance(column, bool | np.bool_) or not isinstance(column, Hashable):
            raise InputError(Argument(option), f" takes column names or positions, not {column!r}")
        if column in positions:
            found.append(_Match(positions[column], value, True))
        elif isinstance(column, Integral) and -count <= int(column) < count:
            found.append(_Match(int(column) % count, value, True))
        elif isinstance(column, str) and (names := matching(column, positions)):
            found += [_Match(positions[name], value, False) for name in names]
        elif isinstance(column, tuple) and isinstance(columns, Mapping):  # one value for several columns
            found += _find(dict.fromkeys(column, value), positions, option)
        else:
            unknown.append(column)
    if unknown:
        cause = f" names no such column: {listed(unknown)}; the table has {listed(positions)}"
        raise InputError(Argument(option), cause)
    return sorted(found, key=lambda match: match.exact)
