"""Starting, stopping, and all that can be wrong with a command line."""

import signal
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path

import jwt
import pytest
from feedline.clients import Client
from feedline.server.cli import feedline

from ..support.nodes import NodeProcess, complaint, environment, run_feedline
from ..support.processes import free_port
from ..support.site import SECRET
from ..support.templates import copy_sqlite


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def serve(*flags, **variables):
    return run_feedline("serve", "--port", 0, *flags, **variables)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serve", "--prot", "1"], "--prot"),
        (["serve", "--port", "eighty"], "--port"),
        (["serve", "--port", "0", "--database", "mysql://127.0.0.1/feed"], "postgresql://"),
        (["sevre"], "sevre"),
        (["token"], "USER"),
        (["token", ""], "USER"),
        (["token", "ada", "--scope", "admin"], "'admin'"),
    ],
)
def test_a_bad_command_line(arguments, cause):
    assert cause in complaint(run_feedline(*arguments))


def test_a_taken_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"{port}: address already in use" in complaint(run_feedline("serve", "--port", port))


def test_a_second_server_on_the_same_sqlite_file(tmp_path):
    with NodeProcess(tmp_path) as first:
        assert "another server is using" in complaint(serve("--data-dir", "data"))
        assert first.ready()


def test_an_unreachable_postgresql():
    line = complaint(serve("--database", f"postgresql://ada:hunter2@127.0.0.1:{free_port()}/feed"))
    assert "cannot open the PostgreSQL database" in line
    assert "hunter2" not in line


def test_a_missing_postgresql_database(postgres):
    assert '"absent" does not exist' in complaint(serve("--database", postgres.url("absent")))


@pytest.mark.parametrize("command", ["export out", "job retention", "rings list"])
def test_work_on_existing_data_refuses_a_mistyped_data_dir(tmp_path, command):
    line = complaint(run_feedline(*command.split(), "--data-dir", "typo"))
    assert "there is no database at typo/feedline.db" in line
    assert not list(tmp_path.iterdir())


def test_work_on_existing_data_refuses_a_database_without_tables(postgres):
    url = postgres.new_database()
    assert "has no tables of Feedline's" in complaint(run_feedline("export", "out", "--database", url))
    assert "Created the tables" in run_feedline("migrate", "--database", url).stdout


def test_postgresql_without_a_secret(postgres):
    assert "set FEEDLINE_SECRET" in complaint(serve("--database", postgres.url(), FEEDLINE_SECRET=None))


def test_a_weak_secret():
    assert "FEEDLINE_SECRET must hold at least 32 bytes" in complaint(serve(FEEDLINE_SECRET="password"))


def test_a_corrupt_database_file_is_named_and_left_alone(tmp_path):
    path, content = tmp_path / "feedline.db", b"not a database\n" * 1_000
    path.write_bytes(content)
    assert "feedline.db: file is not a database" in complaint(serve("--data-dir", tmp_path))
    assert path.read_bytes() == content


async def test_a_first_start_makes_a_private_secret_that_token_signs_with(tmp_path):
    with NodeProcess(tmp_path, FEEDLINE_SECRET=None) as node:
        token = run_feedline("token", "ada", FEEDLINE_DATA_DIR="data", FEEDLINE_SECRET=None).stdout.strip()
        async with Client(node.url, token) as ada:
            assert (await ada.create_post("Hello")).author.id == "ada"
    assert stat.S_IMODE((tmp_path / "data" / "secret").stat().st_mode) == 0o600


async def test_a_variable_sets_a_flag_and_the_flag_wins(tmp_path):
    with NodeProcess(tmp_path, FEEDLINE_PUBLIC="true", FEEDLINE_DATA_DIR="elsewhere") as node:
        async with Client(node.url) as signed_out:
            assert (await signed_out.posts_by("ada")).items == []
    assert not (tmp_path / "elsewhere").exists()


def test_every_flag_has_its_variable():
    flags = [
        flag for command in feedline.commands.values() for flag in command.params if flag.opts[0][0] == "-"
    ]
    assert flags
    for flag in flags:
        assert flag.envvar == "FEEDLINE_" + flag.opts[0][2:].replace("-", "_").upper()


def test_help_says_where_redis_is_not_used():
    *others, serving = (
        next(flag.help for flag in feedline.commands[name].params if flag.name == "redis")
        for name in ("token", "import", "export", "migrate", "serve")
    )
    assert all("Not used" in each for each in others) and "redis://" in serving


def test_job_takes_every_flag_of_serve(tmp_path, sqlite_template):
    of_serve, of_job = ({flag.name for flag in feedline.commands[name].params} for name in ("serve", "job"))
    assert of_serve < of_job
    copy_sqlite(sqlite_template, tmp_path / "feedline-data")
    assert run_feedline("job", "retention", "--write-rate", "off").stdout == "Ran retention.\n"


def test_token_carries_its_flags_as_claims():
    flags = "--scope", "backend ops", "--can", "read,post", "--channel", "app:news.*", "--ttl", 60
    claims = jwt.decode(run_feedline("token", "Zoë", *flags).stdout.strip(), SECRET, ["HS256"])
    assert claims.pop("exp") - 60 == claims.pop("iat") <= time.time()
    assert claims == {"sub": "Zoë", "scope": "backend ops", "can": "read post", "channels": ["app:news.*"]}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_server_cleanly(tmp_path, number):
    with NodeProcess(tmp_path) as node:
        assert node.stop(number) == 0
        assert "Traceback" not in node.output()


def test_run_py_is_the_same_program():
    command = [sys.executable, Path(__file__).parents[2] / "run.py", "--help"]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True)
    assert result.stdout == run_feedline("--help").stdout
    assert "serve" in result.stdout
