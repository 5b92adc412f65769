"""A new site's database is copied from one that was migrated once, which is several times quicker."""

import secrets
import shutil
import sqlite3
from contextlib import closing

from .nodes import run_feedline


def migrate(*flags):
    result = run_feedline("migrate", *flags)
    assert result.returncode == 0, result.stderr


def own_identity(bytes_literal):
    """Draws anew what the first migration draws, so that no two copies share Redis keys or positions."""
    key, tag = bytes_literal.format(secrets.token_hex(32)), secrets.randbits(32)
    return f"UPDATE head SET cursor_key = {key}, tag = {tag}; UPDATE events SET tag = {tag}"


def copy_sqlite(template, data_dir):
    data_dir.mkdir(mode=0o700, exist_ok=True)
    if not (file := data_dir / template.name).exists():
        with closing(sqlite3.connect(shutil.copy(template, file))) as database:
            database.executescript("PRAGMA synchronous = OFF;" + own_identity("x'{}'"))
