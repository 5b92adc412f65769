"""Brings a database's schema up to date. Each file in versions/ is one step."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from ...protocol.errors import SetupError

# Any number will do, as long as every node takes the same lock.
_LOCK = 0x666565646C696E65
# Not Alembic's default name, which the host application may use in the same database.
VERSION_TABLE = {"version_table": "feedline_version"}


def migrate(connection: Connection) -> tuple[str | None, str | None]:
    """Returns the schema before, which is None in an empty database, and the schema after."""
    if connection.dialect.name == "postgresql":
        # Another node may be part of the way through a long step.
        connection.execute(text("SET LOCAL lock_timeout = 0"))
        # Loading the steps can take seconds on a busy machine.
        connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '60s'"))
        connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _LOCK})

    config = Config(attributes={"connection": connection, **VERSION_TABLE})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    steps = ScriptDirectory.from_config(config)
    known = {step.revision for step in steps.walk_revisions()}
    current = MigrationContext.configure(connection, opts=VERSION_TABLE).get_current_revision()
    if current is not None and current not in known:
        raise SetupError(f"the database is at schema {current}, newer than this Feedline: upgrade Feedline")
    command.upgrade(config, "head")
    return current, steps.get_current_head()
