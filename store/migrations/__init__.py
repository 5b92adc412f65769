"""Brings a database's schema up to date. Each file in versions/ is one step, named after its schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from ...protocol.errors import SetupError

# Any number will do, as long as every node takes the same lock.
_LOCK = 0x666565646C696E65
# Not Alembic's default name, which the host application may use in the same database.
VERSION_TABLE = "feedline_version"
_FOLDER = Path(__file__).parent


def migrate(connection: Connection) -> tuple[str | None, str]:
    """Returns the schema before, which is None in an empty database, and the schema after."""
    if connection.dialect.name == "postgresql":
        # Another node may be part of the way through a long step.
        connection.execute(text("SET LOCAL lock_timeout = 0"))
        # A step may rewrite a large table, whatever limit the database's owner has set for queries.
        connection.execute(text("SET LOCAL statement_timeout = 0"))
        # Loading the steps can take seconds on a busy machine.
        connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '60s'"))
        connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _LOCK})

    known = sorted(step.name.partition("_")[0] for step in _FOLDER.glob("versions/[0-9]*.py"))
    current = _schema_of(connection)
    if current is not None and current not in known:
        raise SetupError(f"the database is at schema {current}, newer than this Feedline: upgrade Feedline")
    if current != known[-1]:
        _upgrade(connection, known[-1])
    return current, known[-1]


def _schema_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))


def _upgrade(connection: Connection, schema: str) -> None:
    # Alembic is slow to load, and few starts need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, schema)
