"""How far each job that follows the log has got."""

from sqlalchemy import Connection, select

from ..protocol.position import Position
from .dialects import upsert
from .tables import log_readers


def position_of(connection: Connection, name: str) -> Position | None:
    row = connection.execute(select(log_readers.c.seq, log_readers.c.tag).filter_by(name=name)).first()
    return Position(*row) if row else None


def advance(connection: Connection, name: str, position: Position) -> None:
    statement = upsert(connection, log_readers).values(name=name, **position._asdict())
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_=position._asdict()))
