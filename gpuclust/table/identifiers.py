"""Columns whose values name things: identifiers, which say nothing of a row, and codes for categories.

A name only raises the question. The values have to fit it too.
"""

import re
from collections import Counter
from collections.abc import Hashable
from enum import Enum, auto
from itertools import compress
from typing import NamedTuple

import numpy as np

from gpuclust.table.distributions import Distributions
from gpuclust.table.levels import EMAIL, MANY_LEVELS
from gpuclust.table.values import Floats, Labels, spell_all

FREE_TEXT = "mostly distinct text"
CODES = "codes: a few integers, named like a category"
ADDRESSES = "an identifier: e-mail addresses"
ROW_NUMBER = "a running row number"

NEARLY_UNIQUE = 0.95
ROW_NUMBER_ROWS = 50
FEW_VALUES = 20  # so few can be told apart by anyone, and may be segments
EVEN_VALUES = 1000  # values spread as thinly as this many equal ones describe no cluster
MOST_VALUES = 20_000
PROBE = 256


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*|#")
_IDS = _words("id ids uid uuid guid identifier pk sku ssn isbn ean upc imei vin")
_NUMBERS = _words("no nr num number nummer numero # key ref code cd idx serial pid")
_PHONES = _words("phone telephone mobile tel fax ip")
# What a row is about. Their identifiers are never segments.
_PARTIES = _words(
    "cust customer client user member account acct patient employee respondent participant subject"
)
_SUBJECTS = _PARTIES | _words(
    "student person passenger response "
    "household visitor contact order invoice transaction session case ticket row record"
)
_THINGS = _words("item product article store shop vendor supplier seller device sensor card policy flight")
_PLACES = _words("zip zipcode postcode postal postalcode plz cep pincode fips")
_CLASSES = _words(
    "type category cat class group segment cluster kind status region zone district state province county "
    "country city channel branch department dept site store brand gender sex race ethnicity religion "
    "language marital occupation job industry sector color colour origin method mode source species"
)
_COUNTS = _words(
    "per by in at n count cnt total sum avg mean average median max min pct percent share rate age years days"
)
_AMOUNTS = _words(
    "amount revenue sales income price cost spend value profit balance visits orders traffic users"
)
_PERSONAL = _words("name surname firstname lastname username address street")
_OWNERS = "|".join(sorted(_SUBJECTS | _THINGS | _CLASSES | _PLACES))
_GLUED = re.compile(rf"\b({_OWNERS})(id|no|nr|num|number|key|code|name)\b|(?<=\w\w\w)(nummer|nr)\b")
_ROW_NAMES = (["index"], ["row"], ["unnamed"])


class Role(Enum):
    """What a column's name would make of values that fit it."""

    SUBJECT = auto()  # customer_id: never a segment
    THING = auto()  # store_id: a category if there are few
    CODE = auto()  # zip, region_code: a category unless there are very many
    CLASS = auto()  # region, type: a category if the values are few small integers
    NUMBER = auto()  # order_no, but also visits_number


class Verdict(NamedTuple):
    kind: str
    reason: str


def words_of(name: Hashable) -> list[str]:
    """The words of a name such as "CustomerID" or "order_no", in lower case."""
    words = " ".join(_WORD.findall(name)).lower() if isinstance(name, str) else ""
    return _GLUED.sub(r"\1 \2\3", words).split()


def judge_integers(
    name: Hashable, found: Distributions, line: int, n_rows: int, by_order: bool
) -> Verdict | None:
    """What a sample of whole numbers is, unless it is a quantity. `by_order` lets the rows' order count."""
    values, distinct, words = found.values(line), found.n_distinct[line], words_of(name)
    unique = distinct >= NEARLY_UNIQUE * len(values)
    role = _role(words)
    if role is Role.NUMBER:
        long = unique or (distinct > FEW_VALUES and (values[0] >= 100 or words[-1] in _PARTIES))
        long = values[0] >= 10**6 if words[-1] in _PHONES else long
        role = Role.THING if long and not _has_shape(values) else None
    elif role is Role.CLASS:
        few = distinct <= (FEW_VALUES if unique else MANY_LEVELS) and np.abs(values).max() < 1000
        role, unique = role if few and not _has_shape(values) else None, False
    if role is not None:
        return _identifier(role, distinct, unique, "integers") or Verdict("categorical", CODES)
    if distinct < len(found.cells[line]) or n_rows < ROW_NUMBER_ROWS:
        return None
    if values[0] >= 1700 and values[-1] <= 2100 and (values[0] % 100 != 1 or "year" in words):  # years
        return None
    # Rows may have been shuffled, or some filtered out. A saved index has no name, however many were.
    in_order = not by_order or (found.cells[line] == values).all()
    running = 0.99 * n_rows <= values[-1] - values[0] + 1 <= (2 * n_rows if in_order else n_rows)
    return Verdict("ignored", ROW_NUMBER) if running or (in_order and words == ["column"]) else None


def judge_text(name: Hashable, sample: Labels, digits: bool) -> Verdict | None:
    """Why a sample of text, or of `digits` with leading zeros, is to be ignored, if it is."""
    counts = sample.counts()[:-1]
    texts = list(filter(None, spell_all(compress(sample.first_values(PROBE), counts))))
    distinct, filled, words = int(np.count_nonzero(counts)), int(counts.sum()), words_of(name)
    if "@" in "".join(texts) and 5 * sum(map(bool, map(EMAIL.search, texts))) > len(texts):
        return Verdict("ignored", ADDRESSES)
    if distinct <= 2:
        return None
    role, unique = _role(words), distinct >= NEARLY_UNIQUE * filled
    if role is Role.SUBJECT and 2 * sum(any(map(str.isdigit, text)) for text in texts) > len(texts):
        return _identifier(role, distinct, unique, "codes")
    if distinct <= FEW_VALUES:
        return None
    if digits and unique:
        return Verdict("ignored", "an identifier: nearly unique digits with leading zeros")
    once, twice = (int(np.count_nonzero(counts == times)) for times in (1, 2))
    estimate = distinct + once * (once - 1) / (2 * (twice + 1))  # Chao's lower bound
    thin = estimate > MOST_VALUES or filled * (filled - 1) > EVEN_VALUES * int(counts @ (counts - 1))
    if thin and 2 * distinct > filled:
        return Verdict("ignored", FREE_TEXT)
    role = None if words[-1:] and words[-1] in _PARTIES else role
    if role not in (None, Role.CLASS) or (
        words and words[-1] in _SUBJECTS | _PERSONAL and not _CLASSES & set(words)
    ):
        return _identifier(role or Role.THING, distinct, unique, "text")
    if thin:
        return Verdict("ignored", "an identifier: too many different values to describe a cluster")
    shapes = Counter(re.sub(r"\d+", "0", text) for text in texts if re.search(r"\d{4}", text))
    hashes = sum(bool(re.fullmatch(r"[-\da-f]{16,}", text.lower())) for text in texts)
    if role is None and not digits and max([hashes, *shapes.values()]) > 0.9 * len(texts):
        return Verdict("ignored", "an identifier: many codes of one pattern")
    return None


def is_free_text(tally: dict[Hashable, float], n_cells: float) -> bool:
    """Whether a column with these values, in so many filled cells, is mostly distinct text."""
    least = max(FEW_VALUES, n_cells / 2)
    return len(tally) > least and len({word.casefold() for word in spell_all(tally)} - {""}) > least


def _role(words: list[str]) -> Role | None:
    if "of" in words[1:]:  # "type of loan", but "number of visits"
        return _role(head) if (head := words[: words.index("of", 1)])[-1] not in _NUMBERS else None
    if words in _ROW_NAMES:
        return Role.THING if words == ["unnamed"] else Role.NUMBER
    if len(words) == 1 and words[0] in _PARTIES:
        return Role.NUMBER
    present, last = set(words), words[-1] if words else ""
    if not words or {"per", "by"} & present or (_COUNTS & present and last not in _IDS):
        return None
    is_id = last in _IDS or (words[0] in _IDS and last not in _AMOUNTS)
    if is_id or last in _NUMBERS:
        if present & (_CLASSES - _THINGS | _PLACES):
            return Role.CODE
        owners = present if is_id else set(words[-2:-1])
        if (owners & _SUBJECTS and last != "code") or present <= _IDS:
            return Role.SUBJECT
        if is_id or owners & (_SUBJECTS | _THINGS):
            return Role.THING
        if last in ("code", "cd", "key"):
            return Role.CODE
    if last in _CLASSES:
        return Role.CLASS
    if present & _AMOUNTS:
        return None
    return (
        Role.CODE
        if last in _PLACES
        else Role.NUMBER
        if last in _NUMBERS | _PHONES or present & _IDS
        else None
    )


def _identifier(role: Role, distinct: int, unique: bool, what: str) -> Verdict | None:
    most = {Role.SUBJECT: 0, Role.THING: FEW_VALUES}.get(role, MANY_LEVELS)
    if not unique and distinct <= most:
        return None
    return Verdict(
        "ignored",
        f"an identifier: {f'nearly unique {what}' if unique else f'{what} with repeats'}, and named like one",
    )


def _has_shape(values: Floats) -> bool:
    """Whether sorted integers are spread as amounts are: unevenly, and much like their neighbours."""
    low, high = values[[len(values) // 100, -1 - len(values) // 100]]
    if (bins := int(min(high - low + 1, 24))) < 6:
        return False
    heights = np.sqrt(np.histogram(values, bins, (low - 0.5, high + 0.5))[0])  # noise has variance 1/4
    return bool(heights.var() > 0.75 and np.mean(np.diff(heights) ** 2) < heights.var())
