"""The few things that SQLite and PostgreSQL spell differently."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import orjson
from sqlalchemy import (
    ARRAY,
    CTE,
    BigInteger,
    ColumnElement,
    Connection,
    Delete,
    Dialect,
    FromClause,
    Select,
    Subquery,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    delete,
    select,
    text,
    true,
    tuple_,
)
from sqlalchemy import column as sql_column
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT."""
    return upsert_in(connection.dialect.name, table)


def upsert_in(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    return (postgresql if dialect == "postgresql" else sqlite).insert(table)


@cache
def insert_rows(dialect: str, table: Table, *names: str) -> postgresql.Insert | sqlite.Insert:
    """An INSERT of the `rows` parameter: tuples of text and integers, in the order of `names`.

    They travel as one value, which is much faster than running a statement for each.
    """
    columns = [table.c[name] for name in names]
    # Without a WHERE, SQLite would take a following ON CONFLICT for part of a join.
    rows = text(_unpack(dialect, ":rows", columns) + " WHERE true").bindparams(
        bindparam("rows", type_=_AsJson())
    )
    return upsert_in(dialect, table).from_select(names, rows.columns(*columns))


def insert_many(
    connection: Connection,
    table: Table,
    names: Sequence[str],
    rows: Sequence[tuple[Any, ...]],
    *,
    skip_taken: bool = True,
) -> int:
    """The quickest way in for many wide rows. Counts those that went in."""
    if not rows:
        return 0
    dialect = connection.dialect.name
    statement = _insert_of(dialect, table, tuple(names)) + " ON CONFLICT DO NOTHING" * skip_taken
    values = list(rows) if dialect == "sqlite" else tuple(zip(*rows, strict=True))
    return connection.exec_driver_sql(statement, values).rowcount


@cache
def _insert_of(dialect: str, table: Table, names: tuple[str, ...]) -> str:
    insert = f"INSERT INTO {table.name} ({', '.join(names)})"
    if dialect == "sqlite":
        return f"{insert} VALUES ({', '.join('?' * len(names))})"
    types = {int: "bigint", str: "text", bool: "boolean", bytes: "bytea"}
    arrays = (f"${n}::{types[table.c[name].type.python_type]}[]" for n, name in enumerate(names, 1))
    return f"{insert} SELECT * FROM unnest({', '.join(arrays)})"


@cache
def delete_some(table: Table, *names: str) -> Delete:
    """A DELETE of at most `limit` rows, in which these columns equal the parameters of the same names."""
    some = select(*table.primary_key).filter_by(**{name: bindparam(name) for name in names})
    return delete(table).where(chosen_by(some.limit(bindparam("limit"))))


@contextmanager
def snapshot(connection: Connection) -> Generator[None]:
    """Inside, a reading connection sees one state of the database, for any time. No writer waits for it."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    try:
        yield
    finally:
        if not connection.invalidated:
            connection.exec_driver_sql("ROLLBACK")


def among(parameter: str, *columns: ColumnElement[Any]) -> ColumnElement[Any]:
    """`columns IN parameter`, for a list of values or, with several columns, of tuples.

    The list is bound as one value, so one prepared statement serves every length.
    """
    one_array = ARRAY(columns[0].type) if len(columns) == 1 else _AsJson()
    return _Among(bindparam(parameter, type_=_AsJson().with_variant(one_array, "postgresql")), *columns)


class _AsJson(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return orjson.dumps(value, default=tuple).decode()


class _Among(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Among)
def compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    values, *columns = (compiler.process(clause, **options) for clause in element.clauses)
    dialect = compiler.dialect.name
    if columns[1:]:
        typed = list(element.clauses)[1:]
        order = _text_first(typed)
        fields = ", ".join(f"field{n}" for n in order)
        rows = f"SELECT {fields} FROM ({_unpack(dialect, values, typed)}) AS unpacked"
        return f"({', '.join(columns[n] for n in order)}) IN ({rows})"
    if dialect == "postgresql":
        return f"{columns[0]} = ANY({values})"
    return f"{columns[0]} IN (SELECT value FROM json_each({values}))"


def chosen_by(keys: Select[*tuple[Any, ...]]) -> ColumnElement[bool]:
    """The rows whose keys this query of their own table selects."""
    columns = list(keys.selected_columns)
    columns = [columns[n] for n in _text_first(columns)]
    return tuple_(*columns).in_(keys.with_only_columns(*columns).correlate(None))


def _text_first(columns: Sequence[ColumnElement[Any]]) -> list[int]:
    """If a row in an IN begins with an integer, SQLite 3.40 searches an index by none of its text."""
    return sorted(range(len(columns)), key=lambda n: columns[n].type.python_type is int)


def _unpack(dialect: str, rows: str, columns: Sequence[ColumnElement[Any]]) -> str:
    """A SELECT of the tuples in a JSON array."""
    if dialect == "postgresql":
        field, each = "value ->> {}", f"jsonb_array_elements(CAST({rows} AS jsonb))"
    else:
        field, each = "json_extract(value, '$[{}]')", f"json_each({rows})"
    # Without the casts, SQLite searches an index only as far as its first integer column.
    types = ["bigint" if column.type.python_type is int else "text" for column in columns]
    fields = [f"CAST({field.format(n)} AS {kind}) AS field{n}" for n, kind in enumerate(types)]
    return f"SELECT {', '.join(fields)} FROM {each}"


class Now(FunctionElement[int]):
    """The database's clock, in microseconds."""

    type = BigInteger()
    inherit_cache = True


@compiles(Now, "sqlite")
def now_on_sqlite(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    return "CAST((julianday('now') - julianday('1970-01-01')) * 86400e6 AS INTEGER)"


@compiles(Now, "postgresql")
def now_on_postgresql(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    return "(extract(epoch FROM clock_timestamp()) * 1e6)::bigint"


def first_of_each(
    dialect: str, groups: Subquery, first: Callable[[FromClause], Select[*tuple[Any, ...]]], table: Table
) -> Subquery:
    """For each row of `groups`, what `first` selects from the table, with its own ORDER BY and LIMIT."""
    inner = table.alias()
    if dialect == "postgresql":
        found = first(inner).correlate_except(inner).lateral()
        return select(*found.c).select_from(groups.join(found, true())).subquery()

    # SQLite has no lateral join, but runs a correlated IN the same way.
    query = first(inner).correlate_except(inner)
    key = list(table.primary_key)
    outer = table.alias()
    chosen = tuple_(*(outer.c[c.name] for c in key)).in_(
        query.with_only_columns(*(inner.c[c.name] for c in key))
    )
    return (
        select(*(outer.c[c.key or ""] for c in query.selected_columns))
        .select_from(groups.join(outer, chosen))
        .subquery()
    )


def values_of(dialect: str, parameter: str, *columns: ColumnElement[Any]) -> Subquery:
    """The tuples of a list parameter, as a table typed like these columns. One too short ends in nulls."""
    unpacked = text(_unpack(dialect, f":{parameter}", columns))
    fields = (sql_column(f"field{n}", column.type) for n, column in enumerate(columns))
    return unpacked.bindparams(bindparam(parameter, type_=_AsJson())).columns(*fields).subquery()


def rows_of(dialect: str, parameter: str, columns: Mapping[str, ColumnElement[Any]]) -> CTE:
    """The same with these names, and unpacked once, however often its columns are used."""
    fields = values_of(dialect, parameter, *columns.values()).c
    named = (field.label(name) for name, field in zip(columns, fields, strict=True))
    return select(*named).cte().prefix_with("MATERIALIZED")
