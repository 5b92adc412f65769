"""The few things that SQLite and PostgreSQL spell differently."""

from typing import Any

import orjson
from sqlalchemy import ARRAY, ColumnElement, Connection, Dialect, Table, Text, TypeDecorator, bindparam
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT."""
    return (postgresql if connection.dialect.name == "postgresql" else sqlite).insert(table)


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


@compiles(_Among, "sqlite")
def among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    values, *columns = (compiler.process(clause, **options) for clause in element.clauses)
    # Without the casts, SQLite searches an index only as far as its first integer column.
    typed = [f"CAST(json_extract(value, '$[{n}]') AS {kind})" for n, kind in enumerate(_types(element))]
    fields = typed if columns[1:] else ["value"]
    return f"({', '.join(columns)}) IN (SELECT {', '.join(fields)} FROM json_each({values}))"


@compiles(_Among, "postgresql")
def among_on_postgresql(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    values, *columns = (compiler.process(clause, **options) for clause in element.clauses)
    if not columns[1:]:
        return f"{columns[0]} = ANY({values})"
    fields = [f"(value ->> {n})::{kind}" for n, kind in enumerate(_types(element))]
    return f"({', '.join(columns)}) IN (SELECT {', '.join(fields)} FROM json_array_elements({values}::json))"


def _types(element: _Among) -> list[str]:
    return ["bigint" if clause.type.python_type is int else "text" for clause in list(element.clauses)[1:]]
