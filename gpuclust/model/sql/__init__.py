"""A model as one SELECT, which labels rows where they are stored.

The query is a chain of stages. Each adds helper columns: the cells as numbers and keys, the encoded row, its
cost in each cluster. The last picks the cheapest cluster, and leaves the helpers out.
"""

from collections.abc import Sequence
from itertools import compress, count
from operator import not_

import numpy as np
import sqlglot
from sqlglot import exp

from gpuclust.core.scoring import NO_CLUSTER
from gpuclust.errors import Argument, InputError
from gpuclust.model.fitted import Model
from gpuclust.model.sql import features
from gpuclust.model.sql import terms as sql
from gpuclust.model.sql.costs import Formulas
from gpuclust.model.sql.terms import PREFIX, Stage, Term
from gpuclust.table.levels import MISSING
from gpuclust.table.schema import Schema

DIALECTS = {"duckdb": "duckdb", "postgres": "postgres", "postgresql": "postgres"}
DIALECTS |= {"bigquery": "bigquery", "snowflake": "snowflake"}
MOST_TERMS = 100_000  # a database plans a larger query for minutes, if it takes it at all
MOST_CHARACTERS = {"bigquery": 1_024_000, "snowflake": 1_000_000}
POSTGRES_COLUMNS = 1600
TOO_LARGE = "Use fewer clusters or columns, or label the rows with predict."


def to_sql(model: Model, table: str, dialect: str, column: str, names: Sequence[str] = ()) -> str:
    """See `Clusterer.to_sql`. With the clusters' `names`, the query adds those too."""
    if not isinstance(dialect, str) or dialect.lower() not in DIALECTS:
        raise InputError(Argument("dialect"), f" must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    dialect = DIALECTS[dialect.lower()]
    if not isinstance(column, str) or not column:
        raise InputError(Argument("column"), f" must be a name, not {column!r}")
    _check(model, [column, *[f"{column}_name"] * bool(names)])
    source, (stages, cluster) = _table(table, dialect), _stages(model, dialect)
    added = {column: cluster}
    if names:
        added[f"{column}_name"] = sql.case(
            zip(map(sql.integer, count()), map(sql.text, names), strict=False), of=cluster
        )
    query = (_packed if dialect == "postgres" else _nested)(source, stages, _aliased(added))
    spelled = str(query.sql(dialect, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE))
    if len(spelled) > MOST_CHARACTERS.get(dialect, np.inf):
        raise InputError(
            f"The query has {len(spelled):,} characters, and {dialect} takes {MOST_CHARACTERS[dialect]:,}. "
            + TOO_LARGE
        )
    return spelled


def _check(model: Model, added: list[str]) -> None:
    if not model.schema.named:
        raise InputError("SQL needs the columns' names, and this model was fitted to a table without any")
    if taken := [name for name in model.schema.names if str(name).lower() in map(str.lower, added)]:
        raise InputError(
            f"The table has a column {taken[0]!r} already; name the new one with ", Argument("column")
        )
    layout = model.measure.columns.layout
    size = model.k * (getattr(layout, "n_lines", 0) or layout.n_numeric + layout.n_levels)
    if size > MOST_TERMS:
        raise InputError(
            f"This model has {size:,} numbers, and a query can hold {MOST_TERMS:,}. " + TOO_LARGE
        )


def _table(table: str, dialect: str) -> Term:
    try:
        (parsed,) = sqlglot.Dialect.get_or_raise(dialect).parse_into(exp.Table, table)
    except (sqlglot.errors.SqlglotError, TypeError, ValueError):
        parsed = None
    parts = ("this", "db", "catalog")
    if not isinstance(parsed, exp.Table) or any(
        value and not (key in parts and isinstance(value, exp.Identifier))
        for key, value in parsed.args.items()
    ):
        raise InputError(
            f"{table!r} is not the name of a table in {dialect}; quote a name that has spaces or signs"
        )
    return parsed


def _stages(model: Model, dialect: str) -> tuple[list[Stage], Term]:
    """The helper columns, and the row's cluster."""
    schema = model.schema
    used, formulas = [*schema.numeric, *schema.categorical], Formulas(model.measure.columns.layout)
    values = formulas.stage("value", [features.value(feature, dialect) for feature in used])
    encoded = formulas.stage("encoded", list(map(features.encoded, used, values)))
    numbers = formulas.stage("number", list(map(features.clipped, schema.numeric, encoded)))
    codes, blank = encoded[len(numbers) :], []
    if schema.skips_blanks:
        codes, is_blank = _without_blanks(formulas, schema, numbers, values[len(numbers) :], codes)
        blank = [(is_blank, sql.integer(NO_CLUSTER))]
    costs = formulas.costs(model.costs(), numbers, codes)
    lowest = sql.call("LEAST", *costs) if model.k > 1 else costs[0]
    nearest = sql.case(zip(costs, map(sql.integer, model.numbering), strict=True), of=lowest)
    (cluster,) = formulas.stage("cluster", [sql.case(blank, nearest)])
    return formulas.stages, cluster


def _without_blanks(
    formulas: Formulas, schema: Schema, numbers: list[Term], values: list[Term], codes: list[Term]
) -> tuple[list[Term], Term]:
    """As in the encoding: the codes, less the boxes of a row that skipped them; and whether it is blank."""
    boxes = [bool(feature.levels and feature.levels.is_tick) for feature in schema.categorical]
    blanks = list(map(features.is_blank, schema.categorical, values, codes))
    others = [*map(sql.is_null, numbers), *compress(blanks, map(not_, boxes))]
    unticked = sql.equal(sql.count(compress(blanks, boxes)), sql.integer(sum(boxes)))
    (gaps,) = formulas.stage("gaps", [sql.case([(unticked, sql.count(others))], sql.integer(-1))])
    if any(boxes):
        answered = sql.below(gaps, sql.integer(min(len(others), len(others) // 2 + 1)))
        kept = [sql.case([(answered, code)], sql.integer(MISSING)) for code in codes]
        codes = formulas.stage("code", [(kept if box else codes)[at] for at, box in enumerate(boxes)])
    return codes, sql.equal(gaps, sql.integer(len(others)))


def _aliased(stage: Stage) -> list[Term]:
    return [exp.Alias(this=term, alias=sql.name(name)) for name, term in stage.items()]


def _nested(source: Term, stages: Sequence[Stage], added: list[Term]) -> Term:
    for at, stage in enumerate(stages):
        inner = exp.Select(expressions=[exp.Star(), *_aliased(stage)]).from_(source, copy=False)
        source = inner.subquery(sql.name(f"{PREFIX}{at}"), copy=False)
    given = exp.Star(except_=[sql.helper(name) for stage in stages for name in stage])
    return exp.Select(expressions=[given, *added]).from_(source, copy=False)


def _packed(source: Term, stages: Sequence[Stage], added: list[Term]) -> Term:
    """PostgreSQL cannot leave columns out of a star, so the given row travels as one value."""
    row = sql.helper(f"{PREFIX}row")
    source.set("alias", exp.TableAlias(this=sql.name(row.name)))
    selections = [[exp.Dot(this=exp.Paren(this=row), expression=exp.Star()), *added]]
    for stage in reversed(stages):
        used = dict.fromkeys(each.name for term in selections[-1] for each in term.find_all(exp.Column))
        if len(used) > POSTGRES_COLUMNS:
            raise InputError(
                f"This model has more columns or clusters than postgres can hold in a query. {TOO_LARGE}"
            )
        selections.append(
            [
                *(sql.helper(name) for name in used if name not in stage),
                *_aliased({name: stage[name] for name in used if name in stage}),
            ]
        )
    for at, selection in enumerate(reversed(selections[1:])):
        # Without OFFSET 0, it would compute a helper again at each use.
        inner = exp.Select(expressions=selection).from_(source, copy=False).offset(0, copy=False)
        source = inner.subquery(sql.name(f"{PREFIX}{at}"), copy=False)
    return exp.Select(expressions=selections[0]).from_(source, copy=False)
