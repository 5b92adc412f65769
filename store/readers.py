"""How far each job that follows the log has got."""

from functools import cache

from sqlalchemy import Connection, Executable, bindparam, select

from ..protocol.position import Position
from .dialects import upsert_in
from .tables import log_readers

_POSITION = select(log_readers.c.seq, log_readers.c.tag).where(log_readers.c.name == bindparam("name"))


@cache
def _advance(dialect: str) -> Executable:
    statement = upsert_in(dialect, log_readers)
    new = statement.excluded
    return statement.on_conflict_do_update(index_elements=["name"], set_={"seq": new.seq, "tag": new.tag})


def position_of(connection: Connection, name: str) -> Position | None:
    row = connection.execute(_POSITION, {"name": name}).first()
    return Position(*row) if row else None


def advance(connection: Connection, name: str, position: Position) -> None:
    connection.execute(_advance(connection.dialect.name), {"name": name, **position._asdict()})
