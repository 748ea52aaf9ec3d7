"""Small builders of SQLGlot's expressions. Names and values only ever enter as nodes, never as SQL text."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from gpuclust.errors import InputError

type Term = Any  # an expression of SQLGlot
type Stage = dict[str, Term]  # helper columns by name, which may use those of earlier stages

PREFIX = "_gpuclust_"  # of helper columns
LONGEST_SUM = 100  # terms in a row: parsers recurse, and give up on deep trees


def number(value: float | np.floating[Any]) -> Term:
    """With an exponent, which most databases read as a float. A float32 needs fewer digits."""
    literal = exp.Literal(
        this=np.format_float_scientific(np.abs(value), trim="-", exp_digits=1), is_string=False
    )
    return exp.Paren(this=exp.Neg(this=literal)) if value < 0 else literal


def typed(value: float | np.floating[Any]) -> Term:
    """For one branch of a CASE. PostgreSQL would else keep decimals, and convert the result for each row."""
    return cast(number(value), "DOUBLE")


def integer(value: int) -> Term:
    return exp.Literal.number(int(value))


def text(value: str) -> Term:
    return exp.Literal.string(_checked(value))


def name(value: str) -> Term:
    return exp.to_identifier(_checked(value), quoted=True)


def helper(value: str) -> Term:
    return exp.Column(this=name(value))


def cast(value: Term, kind: str) -> Term:
    return exp.Cast(this=value, to=exp.DataType.build(kind))


def call(function: str, *arguments: Term) -> Term:
    """A function that is spelled alike in the dialect at hand."""
    return exp.Anonymous(this=function, expressions=list(arguments))


def plus(first: Term, second: Term) -> Term:
    return exp.Paren(this=exp.Add(this=first, expression=second))


def minus(first: Term, second: Term) -> Term:
    return exp.Paren(this=exp.Sub(this=first, expression=second))


def times(first: Term, second: Term) -> Term:
    return exp.Mul(this=first, expression=second)


def over(first: Term, second: Term) -> Term:
    """Of floats, by something that is not 0."""
    return exp.Paren(this=exp.Div(this=first, expression=second, typed=True))


def square(value: Term) -> Term:
    return call("POWER", value, integer(2))


def total(terms: Sequence[Term]) -> Term:
    """Added from left to right, as the kernels do."""
    if len(terms) > LONGEST_SUM:
        return total([total(terms[at : at + LONGEST_SUM]) for at in range(0, len(terms), LONGEST_SUM)])
    if len(terms) < 2:
        return terms[0] if terms else number(0.0)
    return exp.Paren(this=reduce(lambda first, second: exp.Add(this=first, expression=second), terms))


def or_zero(value: Term) -> Term:
    return call("COALESCE", value, integer(0))


def is_null(value: Term) -> Term:
    return exp.Is(this=value, expression=exp.Null())


def below(first: Term, second: Term) -> Term:
    return exp.LT(this=first, expression=second)


def equal(first: Term, second: Term) -> Term:
    return exp.EQ(this=first, expression=second)


def count(tests: Iterable[Term]) -> Term:
    """How many of the tests hold."""
    return total([case([(test, integer(1))], integer(0)) for test in tests])


def among(value: Term, options: Iterable[Term]) -> Term:
    return exp.In(this=value, expressions=list(options))


def case(branches: Iterable[tuple[Term, Term]], otherwise: Term = None, of: Term = None) -> Term:
    """The result of the first branch whose test holds or, given `of`, equals that."""
    ifs = [exp.If(this=test, true=result) for test, result in branches]
    return exp.Case(this=of, ifs=ifs, default=otherwise) if ifs else otherwise or exp.Null()


def look_up(code: Term, entries: Mapping[int, np.float32]) -> Term:
    """``entries[code]``. The most common entry needs no branch."""
    usual = Counter(entries.values()).most_common(1)[0][0]
    branches = ((integer(key), number(entry)) for key, entry in entries.items() if entry != usual)
    return case(branches, typed(usual), of=code)


def filled(template: str, dialect: str, **terms: Term) -> Term:
    """SQL of our own in one dialect, with a term in the place of each column that `terms` names."""

    def fill(node: Term) -> Term:
        return terms[node.name].copy() if isinstance(node, exp.Column) and node.name in terms else node

    return _parsed(template, dialect).transform(fill)


@cache
def _parsed(template: str, dialect: str) -> Term:
    return sqlglot.parse_one(template, read=dialect)


def _checked(value: Hashable) -> str:
    if "\0" in (spelled := str(value)):
        raise InputError(f"SQL cannot hold {spelled!r}, which has a NUL character; clean it and fit again")
    return spelled
