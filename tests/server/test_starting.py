"""Commands start quickly because of what they do not load. bench/startup.py times them."""

import pytest

from ..support.nodes import run_feedline
from ..support.templates import copy_sqlite


@pytest.mark.parametrize(
    ("command", "needed", "unneeded"),
    [
        (["token", "ann"], "jwt", {"aiohttp", "sqlalchemy"}),
        (["migrate"], "sqlalchemy", {"aiohttp", "alembic", "asyncpg"}),
    ],
)
def test_a_command_loads_no_large_library_in_vain(command, needed, unneeded, sqlite_template, tmp_path):
    copy_sqlite(sqlite_template, tmp_path)
    result = run_feedline(*command, "--data-dir", tmp_path, PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert loaded & {needed, *unneeded} == {needed}
