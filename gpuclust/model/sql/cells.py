"""Reading a typed column in each dialect, and working features out from it."""

import sys
from collections.abc import Hashable

from sqlglot import exp

from gpuclust.errors import InputError
from gpuclust.files.numerals import NO_VALUE
from gpuclust.model.sql import terms as sql
from gpuclust.model.sql.terms import Term, integer, number, text
from gpuclust.table.derived import DAY, ITEM_PADDING, Derivation, Element, OneHot, Tick, TimeOfDay
from gpuclust.table.formats import Format

SPACES = " \t\n\r\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}"

# Seconds since 1970, since midnight, or in all. A dialect that is absent has no such type.
_EPOCH = {"duckdb": "EPOCH(x)", "postgres": "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE PRECISION)"}
SECONDS = {
    "date": {
        **_EPOCH,
        "bigquery": "(UNIX_MICROS(CAST(x AS TIMESTAMP)) / 1e6)",
        "snowflake": "(DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP)) / 1e6)",
    },
    "clock": {
        **_EPOCH,
        "bigquery": "TIME_DIFF(x, TIME(0, 0, 0), SECOND)",
        "snowflake": "(HOUR(x) * 3600 + MINUTE(x) * 60 + SECOND(x))",
    },
    "duration": _EPOCH,
}
# Whether x holds the pattern p, in any case.
HOLDS = {
    "duckdb": "REGEXP_MATCHES(x, p, 'i')",
    "postgres": "x ~* p",
    "bigquery": "REGEXP_CONTAINS(x, CONCAT('(?i)', p))",
    "snowflake": "REGEXP_INSTR(x, p, 1, 1, 0, 'i') > 0",
}
IS_MARK = "NOT (blank OR x IN ('false', 'no', 'n') OR x LIKE '-%' OR TRIM(x, '0.') = '')"
# A date in digits n, in each order, as the digits of its year, month and day.
YEAR_FIRST = {
    "%Y%m%d": "n",
    "%d%m%Y": "(n * 10000 - FLOOR(n / 10000) * 99999900 - FLOOR(n / 1000000) * 9999)",
    "%m%d%Y": "(n * 10000 - FLOOR(n / 10000) * 99999999)",
}
# From those digits, with a year y and a month m that count from March, so that the leap day comes last.
DAYS = """CASE WHEN n BETWEEN 10000000 AND 30000000 AND m BETWEEN 0 AND 11 THEN
    365 * y + FLOOR(y / 4) - FLOOR(y / 100) + FLOOR(y / 400) + FLOOR((153 * m + 2) / 5)
    + n - 100 * FLOOR(n / 100) - 719469 END"""


def numbers(name: Hashable, format: Format, dialect: str, form: str | None = None) -> Term:
    """Numbers, days since 1970 or seconds, as floats."""
    source, form = sql.helper(str(name)), form or format.form
    if form == "number":
        return _finite(sql.cast(source, "DOUBLE"), format.missing_numbers)
    if format.pattern in YEAR_FIRST:
        return _finite(_days(source, format.pattern, dialect), format.missing_numbers)
    if dialect not in SECONDS.get(form, ()):
        raise InputError(f"{dialect} has no SQL for the {form}s in {name!r}; ignore that column", column=name)
    seconds = sql.filled(SECONDS[form][dialect], dialect, x=source)
    return _finite(
        sql.over(seconds, number(float(DAY))) if form == "date" else seconds, format.missing_numbers
    )


def words(name: Hashable, dialect: str, padding: str = SPACES) -> Term:
    trim = "BTRIM" if dialect == "postgres" else "TRIM"
    return sql.call(trim, sql.cast(sql.helper(str(name)), "TEXT"), text(padding))


def derived(derivation: Derivation, dialect: str) -> Term:
    """As `Derivation.cells`: a number, or a level's spelling."""
    name = derivation.sources[0]
    match derivation:
        case Tick(pattern=pattern):
            items = words(name, dialect, SPACES + ITEM_PADDING)
            holds = sql.filled(HOLDS[dialect], dialect, x=items, p=text(pattern.removeprefix("(?i)")))
            filled = sql.below(integer(0), sql.call("LENGTH", items))
            return sql.case([(holds, text("True")), (filled, text("False"))])
        case Element(index=index, length=length):
            source = sql.helper(str(name))
            element = exp.Bracket(this=source, expressions=[integer(index)], offset=0)
            whole = sql.equal(exp.ArraySize(this=source.copy()), integer(length))
            return sql.case([(whole, _finite(sql.cast(element, "DOUBLE"), []))])
        case TimeOfDay(start=start, format=format):
            seconds = numbers(name, format, dialect, "clock")
            next_day = sql.plus(seconds.copy(), number(DAY))
            return sql.case([(sql.below(seconds.copy(), number(start)), next_day)], seconds)
        case OneHot():
            return _marked_label(derivation, dialect)
    raise InputError(f"SQL cannot express how {name!r} is read; ignore that column", column=name)


def _marked_label(group: OneHot, dialect: str) -> Term:
    """The columns may be booleans, numbers or text, so all are read as text."""
    marks, blanks = [], []
    for name in group.sources:
        word = sql.call("LOWER", sql.call("COALESCE", words(name, dialect), text("")))
        blanks.append(sql.among(word, map(text, sorted(NO_VALUE))))
        marks.append(sql.filled(IS_MARK, "duckdb", x=word, blank=blanks[-1]))
    n_marks, one = sql.count(marks), integer(1)
    branches = [
        (sql.below(one, n_marks), text(group.SEVERAL)),
        *zip(marks, map(text, group.labels), strict=True),
    ]
    return sql.case([*branches, (sql.below(sql.count(blanks), one), text(group.NONE))])


def _days(source: Term, pattern: str, dialect: str) -> Term:
    """Since 1970, of a date such as 20240131. By arithmetic, because a cast fails on a code such as 0."""
    n = sql.filled(YEAR_FIRST[pattern], dialect, n=sql.cast(source, "DOUBLE"))
    year = sql.filled("FLOOR((n - 300) / 10000)", dialect, n=n)
    month = sql.filled("(FLOOR((n - 300) / 100) - 100 * y)", dialect, n=n, y=year)
    month = sql.filled("(CASE WHEN m > 9 THEN m - 88 ELSE m END)", dialect, m=month)
    return sql.filled(DAYS, dialect, n=n, y=year, m=month)


def _finite(value: Term, codes: list[float]) -> Term:
    # NaN is above every number in some databases, and fails every comparison in the others.
    finite = (sql.below(sql.call("ABS", value), number(sys.float_info.max)), value)
    coded = (sql.among(value, (number(float(code)) for code in codes)), exp.Null())
    return sql.case([coded, finite] if codes else [finite])
