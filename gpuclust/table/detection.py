"""Whether a sample's cells are numbers, dates or words, and in what format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuclust.files import numerals
from gpuclust.table import dates
from gpuclust.table.formats import (
    PROBE,
    STRAY_SHARE,
    WORDS,
    Conventions,
    Detection,
    Format,
    find_dates,
    find_numbers,
    parse_plain,
    spelling_any,
    strays_in,
)
from gpuclust.table.options import UNDECLARED, ColumnOptions, Declaration
from gpuclust.table.units import Written, find_units
from gpuclust.table.values import Cells, Floats, Labels, Numbers, Strings, spell, spell_all

STRAY_WORDS = 5  # different words, however often, may stand beside
MANY_NUMBERS = 10  # more than this many different numbers
MOST_SPELLINGS = 4  # of the dates in one column

_COMPACT_DATE = re.compile(r"(?:(?:19|20)\d\d[01]\d(?:\d\d){0,4}|\d{3,4}(?:19|20)\d\d)(?:\.0)?")
_NUMBERED_CHOICES = re.compile(r"\d\d?(?:,\d\d?){2,}")  # beside these, "1,3" is no decimal
_STARTS_WITH_NUMBER = re.compile(r"\W*(?:[A-Z][A-Za-z]{0,2}\W+)?\d")


def detect_format(
    cells: Cells,
    options: ColumnOptions,
    conventions: Conventions,
    declared: Declaration = UNDECLARED,
    counts: Floats | None = None,
) -> Detection:
    """How a sample reads. `counts` says how many rows each cell stands for."""
    insist, blank = declared.kind == "numeric", declared.missing_values
    guessing = options.drop_on_guess and declared.kind != "categorical"
    found = None
    if isinstance(cells, Labels) and cells.lists is None:
        found = _detect_text(cells, options, conventions, counts, insist, guessing, blank)
    elif isinstance(cells, Numbers):
        given = {"number": options.decimal, "date": options.date_format}.get(cells.form)
        found = Detection(Format(cells.form, given, cells.zone))
    found = found or Detection(WORDS)
    if guessing and not insist and found.format.form in ("number", "digits"):
        found = _compact_dates(cells, options.date_format, conventions) or found
    return found.changed(missing_values=blank + found.format.missing_values) if blank else found


def _detect_text(
    cells: Labels,
    options: ColumnOptions,
    conventions: Conventions,
    counts: Any,
    insist: bool,
    guessing: bool,
    blank: Sequence[Any],
) -> Detection | None:
    probe = spell_all(cells.first_values(PROBE))
    if not (insist or options.date_format or re.search(r"(?i)\d|true|false", "".join(probe))):
        return None
    in_digits = any(map(numerals.MAY_BE_NUMBER.fullmatch, probe)) or (
        guessing and any(map(_STARTS_WITH_NUMBER.match, probe))
    )
    in_dates = bool(options.date_format or dates.formats_of(probe[:16], guessing))
    spoken = guessing and any(map(dates.spoken_time, probe[:16]))
    in_durations = spoken or any(map(dates.DURATION.fullmatch, probe[:16]))
    if not (in_digits or in_dates or in_durations or insist):
        return None
    text = cells.spellings
    counts = cells.counts(counts)[:-1] * ~spelling_any(text, blank)
    if in_dates:
        found = find_dates(text, counts, options.date_format, conventions.day_first, rarer=guessing)
        found = _with_other_spellings(found, text, counts, conventions) if guessing else found
        if _mostly_read(found, text, counts, insist):
            return found
    if in_durations:
        found = Format("duration", dates.HOURS if spoken else None).detect(text, conventions)
        if _mostly_read(found, text, counts, insist):
            return found
    listing = guessing and not insist and any(map(_NUMBERED_CHOICES.fullmatch, probe))
    if listing or not (in_digits or insist):
        return None
    plain = parse_plain(text, True) is not None
    written = find_units(text, counts) if (guessing or insist) and not plain else Written()
    if written.mixed and guessing:
        return Detection(WORDS, mixed=written.mixed)
    found = find_numbers(text, options.decimal or conventions.decimal, conventions, written.units)
    if not _mostly_read(found, text, counts, insist):
        return found if insist and numerals.holds_no_value(text)[counts > 0].all() else None
    if not insist and numerals.is_padded_code(text, counts):
        return Detection(Format("digits"))
    return found if plain else found.changed(prefix=written.prefix, suffix=written.suffix)


def _compact_dates(cells: Cells, given: str | None, conventions: Conventions) -> Detection | None:
    """Whole numbers such as 20240131, if nearly all of them are dates."""
    first = cells.values[:16].tolist() if isinstance(cells, Numbers) else cells.first_values(16)
    filled = [spelled for each in first if re.search("[1-9]", spelled := str(each).strip())]
    if 2 * sum(bool(_COMPACT_DATE.fullmatch(each)) for each in filled) < max(1, len(filled)):
        return None
    labels = cells.labels
    text, counts = labels.spellings, labels.counts()[:-1]
    zeros = tuple(zero for zero in (0, "00000000") if counts[spelling_any(text, [zero])].any())
    counts = counts * ~spelling_any(text, zeros)
    if not (formats := dates.compact_formats([each for each in text[:PROBE].to_pylist() if each.isdigit()])):
        return None
    found = find_dates(
        text, counts, given if given in formats else None, conventions.day_first, formats=formats
    )
    assert found.numbers is not None
    strays = counts[strays_in(found.numbers, text)].sum()
    return found.changed(missing_values=zeros) if strays <= STRAY_SHARE * counts.sum() else None


def _with_other_spellings(
    found: Detection, text: Strings, counts: NDArray[Any], conventions: Conventions
) -> Detection:
    """With formats for the dates that are left. Day and month never change places within one spelling."""
    while found.numbers is not None and found.doubt is None and len(found.format.others) + 1 < MOST_SPELLINGS:
        known = [found.format.pattern or "", *found.format.others]
        left = np.flatnonzero(~found.numbers.present() & (counts > 0))
        formats = dates.formats_of(map(spell, text.take(left[:PROBE]).to_pylist()), rarer=True)
        if not (
            formats := [each for each in formats if each not in known and dates.swapped(each) not in known]
        ):
            break
        order = dates.day_comes_first(known[0])
        other = find_dates(
            text.take(left),
            counts[left],
            None,
            conventions.day_first if order is None else order,
            formats=formats,
        )
        assert other.numbers is not None
        read = counts[left][other.numbers.present()].sum()
        if not read or (other.doubt and read <= STRAY_SHARE * counts.sum()):
            break
        both = replace(found.format, others=(*found.format.others, other.format.pattern or ""))
        found = Detection(both, both.parse(text), found.proven, other.doubt)
    return found


def _mostly_read(found: Detection, text: Strings, counts: NDArray[Any], insist: bool) -> bool:
    assert found.numbers is not None
    read = found.numbers.present() & (counts > 0)
    if insist or not read.any() or not found.numbers.extent.missing:
        return bool(read.any())
    stray = strays_in(found.numbers, text) & (counts > 0)
    strays, cells = counts[stray].sum(), counts[read | stray].sum()
    if strays <= STRAY_SHARE * cells or (strays == 1 and np.count_nonzero(read) > 2):
        return True
    return bool(np.count_nonzero(stray) <= STRAY_WORDS and np.count_nonzero(read) > MANY_NUMBERS)
