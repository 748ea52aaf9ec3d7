"""The two forms that a column's cells take: `Numbers`, and `Labels` for everything else."""

import datetime
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuclust.backends.arrays import Array
from gpuclust.files.batches import spell_scalar

MICROSECONDS_A_DAY = 86_400_000_000
LONG_INTEGER = 2**52  # from here on float64 may lose a difference of 1

type Floats = NDArray[np.float64]
type Strings = pa.Array | pa.ChunkedArray


def to_host(array: Array) -> NDArray[Any]:
    host: NDArray[Any] = array if isinstance(array, np.ndarray) else array.get()
    return host


class Extent(NamedTuple):
    """The lowest and highest finite values (exact for integers), and the cells that hold none."""

    low: float = np.inf
    high: float = -np.inf
    missing: int = 0  # infinities included
    infinite: int = 0


@dataclass(eq=False)
class Numbers:
    """Numbers, on the host or a device.

    Attributes
    ----------
    values : floats, in which NaN and infinities are missing; or integers or booleans.
    absent : marks missing integers, or None.
    form : "number"; "date" for days since 1970 in UTC; "duration" for seconds.
    zone : the time zone of dates, or None.
    unreadable : how many of the missing cells held text that is no number.
    """

    values: Array
    absent: Array | None = None
    form: str = "number"
    zone: str | None = None
    unreadable: int = 0
    xp: Any = np

    @classmethod
    def of_times(cls, times: NDArray[Any], zone: str | None = None) -> "Numbers":
        """From datetime64 or timedelta64."""
        dates = times.dtype.kind == "M"
        ticks = times.astype("M8[us]" if dates else "m8[us]", copy=False).view(np.int64)
        values = ticks / (MICROSECONDS_A_DAY if dates else 1e6)
        values[np.isnat(times)] = np.nan
        return cls(values, form="date" if dates else "duration", zone=zone)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, positions: Array) -> "Numbers":
        absent = None if self.absent is None else self.absent[positions]
        return Numbers(self.values[positions], absent, form=self.form, zone=self.zone, xp=self.xp)

    def present(self) -> Array:
        """Marks the cells that hold a finite number."""
        return self.xp.isfinite(self.values) if self.absent is None else ~self.absent

    @property
    def offset(self) -> int:
        """A typical value if these are integers too long for float64, else 0."""
        if self.values.dtype.kind not in "iu" or max(-self.extent.low, self.extent.high) < LONG_INTEGER:
            return 0
        present = np.sort(self.values[self.present()])
        return middle if abs(middle := int(present[len(present) // 2])) >= LONG_INTEGER else 0

    def measured(self, offset: int = 0, rows: slice = slice(None)) -> Array:
        """The values less an exact offset, with NaN for a missing integer."""
        xp, values = self.xp, self.values[rows]
        if offset:
            with np.errstate(over="ignore"):
                rough = values.astype(np.float64) - float(offset)
            if values.dtype.kind in "iu":
                wrapped = values.astype(np.uint64) - np.uint64(offset % 2**64)
                rough = xp.where(xp.abs(rough) < 2.0**62, wrapped.astype(np.int64), rough)
            values = rough
        return values if self.absent is None else xp.where(self.absent[rows], np.nan, values)

    @cached_property
    def extent(self) -> Extent:
        values = self.values
        if self.absent is None and len(values):
            low, high = values.min().item(), values.max().item()
            if -np.inf < low <= high < np.inf:
                return Extent(low, high)
        finite = values[self.present()]
        low, high = (finite.min().item(), finite.max().item()) if len(finite) else (np.inf, -np.inf)
        return Extent(low, high, len(values) - len(finite), int(np.count_nonzero(np.isinf(values))))

    @cached_property
    def labels(self) -> "Labels":
        """The same cells as categories."""
        low, high, missing, _ = self.extent
        if self.values.dtype.kind != "f" and not missing and 0 <= low <= high < 2**7:
            codes, distinct = self.values.astype(np.int8), np.arange(high + 1).astype(self.values.dtype)
            return Labels(codes, distinct.tolist())
        present = self.present() if missing else slice(None)
        values = self.values[present]
        if len(values) and bool(((highest := values == high) | (values == low)).all()):
            found, distinct = highest, np.array([low, high], values.dtype)
        else:
            found, distinct = pd.factorize(values)
        codes = np.full(len(self), -1, index_dtype(len(distinct)))
        codes[present] = found
        return Labels(codes, as_objects(distinct, self.form, self.zone))


class Labels:
    """Cells as positions in a list of values, found when first needed.

    Attributes
    ----------
    text : the cells as Arrow strings, if they came that way.
    lists : the cells as Arrow lists of numbers, if they came that way.
    categories : None, or "unordered" or "ordered" if the column's own type is categorical.
    parsed : the cells as numbers, for each format that was tried.
    """

    def __init__(
        self,
        codes: Array | None = None,
        values: Any = None,
        *,
        text: Strings = None,
        lists: pa.Array | None = None,
        categories: str | None = None,
        xp: Any = np,
    ) -> None:
        self._codes, self._values = codes, values
        self.text, self.lists, self.categories, self.xp = text, lists, categories, xp
        self.parsed: dict[Hashable, Numbers] = {}

    @classmethod
    def of_values(cls, values: list[Any]) -> "Labels":
        """One cell for each value."""
        return cls(np.arange(len(values)), values)

    def __len__(self) -> int:
        return len(next(each for each in (self._codes, self.lists, self.text) if each is not None))

    @property
    def labels(self) -> "Labels":
        return self

    @property
    def codes(self) -> Array:
        """Each cell's position in `values`. -1 is a missing cell, so it takes a table's last entry."""
        self._factorize()
        return self._codes

    @cached_property
    def values(self) -> list[Any]:
        """May hold values that no cell has."""
        self._factorize()
        return list(self._values.to_pylist() if isinstance(self._values, pa.Array) else self._values)

    def first_values(self, count: int) -> list[Any]:
        self._factorize()
        first = self._values[:count]
        return list(first.to_pylist() if isinstance(first, pa.Array) else first)

    @property
    def spellings(self) -> Strings:
        """`values` as Arrow strings."""
        self._factorize()
        return self._values if isinstance(self._values, pa.Array) else self._spelled

    @cached_property
    def _spelled(self) -> Strings:
        return pa.array([_spell_to_parse(value) for value in self.values], pa.string())

    def appearance(self) -> list[int]:
        """The codes that cells have, in order of first appearance."""
        codes = self.codes
        if self.text is not None and not self.text.null_count:
            return list(range(len(self._values)))
        found: list[int] = []
        unseen = np.ones(len(self._values) + 1, np.bool_)
        unseen[-1] = self.missing > 0
        start, step = 0, 512
        while start < len(codes) and unseen.any():  # most columns show all their values early
            stretch = codes[start : start + step]
            if start:
                stretch = stretch[unseen.take(stretch)]
            # A call of pandas takes as long as Python does for a few hundred cells.
            new = pd.unique(stretch).tolist() if len(stretch) > 512 else list(dict.fromkeys(stretch.tolist()))
            unseen[new] = False
            found += new
            start, step = start + step, min(step * 4, 2**16)
        return found

    @cached_property
    def missing(self) -> int:
        return int(np.count_nonzero(self.codes < 0))

    def counts(self, weights: Array | None = None) -> NDArray[Any]:
        """The cells, or their weight, at each code. The missing ones come last."""
        codes, size = self.codes, len(self._values)
        if weights is None and size <= 4:
            return np.array([*(int(np.count_nonzero(codes == code)) for code in range(size)), self.missing])
        counts = np.bincount(codes.astype(np.intp) + 1, weights, size + 1)
        return np.concatenate([counts[1:], counts[:1]])

    def take(self, positions: Array) -> "Labels":
        """The cells at these sorted positions."""
        if self.lists is not None:
            return Labels(lists=self.lists.take(positions))
        if self._codes is None:
            return Labels(text=_take_text(self.text, positions))
        return Labels(self._codes[positions], self._values, categories=self.categories)

    def _factorize(self) -> None:
        if self._codes is not None:
            return
        if self.lists is not None:
            self.text = spell_nested(self.lists)
        encoded = in_one_piece(pc.dictionary_encode(self.text))
        indices = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        self._values = encoded.dictionary
        self._codes = indices.to_numpy().astype(index_dtype(len(self._values)), copy=False)


type Cells = Numbers | Labels


def in_one_piece(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """An Arrow array, chunked or not, as a plain one."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks < 2:
        return array.chunk(0) if array.num_chunks else pa.nulls(0, array.type)
    return array.combine_chunks()


def spell(value: Any) -> str:
    """A value as a file would hold it, in one spelling. A missing value is empty."""
    if isinstance(value, str):
        text = value.strip()
        return text if text.isascii() else unicodedata.normalize("NFC", text)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    if isinstance(value, bytes):
        return spell(value.decode(errors="replace"))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(pd.Timedelta(value) if isinstance(value, datetime.timedelta) else value)


def spell_all(values: Iterable[Any]) -> list[str]:
    """`spell` for each value, sparing plain text the call."""
    return [value.strip() if type(value) is str and value.isascii() else spell(value) for value in values]


def spell_nested(array: pa.Array | pa.ChunkedArray) -> Strings:
    """Lists and records as text."""
    return pa.array(map(spell_scalar, array), pa.large_string())


def as_times(values: NDArray[Any], form: str, zone: str | None) -> pd.Index:
    """Undoes `Numbers.of_times`, as a pandas index."""
    ticks = np.rint(values * (MICROSECONDS_A_DAY if form == "date" else 1e6))
    times = pd.Index(ticks.astype("M8[us]" if form == "date" else "m8[us]"))
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone)


def as_objects(values: NDArray[Any], form: str, zone: str | None) -> list[Any]:
    if form != "number":
        return list(as_times(values, form, zone))
    # A float32 stays one, so that it is spelled 0.1 and not 0.10000000149.
    return list(values if values.dtype == np.float32 else values.tolist())


def _spell_to_parse(value: Any) -> bytes:
    text = spell(value)
    if isinstance(value, Number) and text[-4:-3] == ".":  # never to be taken for a thousands separator
        text += "0" if text[-3:].isdigit() else ""
    return text.encode(errors="replace")


def _take_text(text: Strings, positions: NDArray[np.int64]) -> Strings:
    """Sorted positions, chunk by chunk: Arrow would first copy all the chunks into one."""
    if not isinstance(text, pa.ChunkedArray) or text.num_chunks < 2:
        return text.take(positions)
    starts = np.cumsum([0, *map(len, text.chunks)])[:-1]
    parts = zip(text.chunks, np.split(positions, np.searchsorted(positions, starts[1:])), starts, strict=True)
    return pa.concat_arrays([chunk.take(part - start) for chunk, part, start in parts])


def index_dtype(size: int) -> np.dtype[Any]:
    """The narrowest type for positions in a list of this size, and -1."""
    return np.min_scalar_type(-size - 1)
