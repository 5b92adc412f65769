"""`feedline migrate`, and the steps for backup and restore, run just as the docs give them."""

import asyncio
import re
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from ...support.nginx import DEPLOY
from ...support.nodes import NodeProcess, complaint, environment, run_feedline
from ...support.site import Site
from ...support.sockets import summary

DOCS = (DEPLOY.parent / "docs" / "operations.md").read_text()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_migrate_creates_the_tables_once(database, postgres, tmp_path):
    flags = ["--database", postgres.new_database()] if database == "postgres" else []
    first, again = [run_feedline("migrate", *flags, cwd=tmp_path, FEEDLINE_SECRET=None) for _ in "12"]
    [schema] = re.findall(r"^Created the tables, at schema (\w+)\.$", first.stdout)
    assert (again.returncode, again.stdout) == (0, f"The database is up to date, at schema {schema}.\n")


def test_a_newer_database_is_refused(tmp_path):
    run_feedline("migrate", "--data-dir", tmp_path)
    with closing(sqlite3.connect(tmp_path / "feedline.db")) as database, database:
        database.execute("UPDATE feedline_version SET version_num = '9999'")
    for command in ["migrate"], ["serve", "--port", 0]:
        assert "9999, newer than" in complaint(run_feedline(*command, "--data-dir", tmp_path))


@pytest.mark.parametrize(("deployment", "heading"), [("sqlite", "SQLite"), ("cluster", "PostgreSQL")])
async def test_the_documented_backup_and_restore(heading, backing, request, tmp_path, stack):
    back_up, restore = re.findall(r"```sh\n(.*?)```", DOCS.partition(f"### {heading}\n")[2], re.S)[:2]
    variables = {f"FEEDLINE_{name.upper()}": value for name, value in backing.items()}
    variables["FEEDLINE_DATA_DIR"] = str(tmp_path / "data")
    if backing:
        postgres = request.getfixturevalue("postgres")
        variables["PATH"] = f"{postgres.tools}:{environment()['PATH']}"

    def run(steps):
        subprocess.run(["sh", "-ec", steps], env=environment(**variables), cwd=tmp_path, check=True)

    node = stack.enter_context(NodeProcess(tmp_path, **variables))
    site = Site([node.url], stack)
    ann, socket = site.client("ann"), await site.socket("ann")
    await socket.subscribe("home")
    await ann.create_post("kept")
    await asyncio.to_thread(run, back_up)
    await ann.create_post("lost")
    kept, lost = await socket.take("home", 2)
    assert len((await ann.home()).items) == 2

    # SQLite is left with a WAL that holds the lost post, and Redis with a timeline that names it.
    await asyncio.to_thread(node.stop, signal.SIGTERM if backing else signal.SIGKILL)
    if backing:
        variables["FEEDLINE_DATABASE"] = postgres.new_database()
    run(restore)
    site = Site([stack.enter_context(NodeProcess(tmp_path, **variables)).url], stack)
    ann = site.client("ann")
    for body in "one", "two":
        await ann.create_post(body)

    ahead, behind = await site.socket("ann"), await site.socket("ann")
    await ahead.subscribe("home", lost["position"])
    await behind.subscribe("home", kept["position"])
    await ann.create_post("three")
    assert summary(await ahead.take("home", 2)) == ["reset", "three"]
    assert summary(await behind.take("home", 3)) == ["one", "two", "three"]
    assert [post.body for post in (await ann.home()).items] == ["three", "two", "one", "kept"]
