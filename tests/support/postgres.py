"""A private PostgreSQL server."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

from . import templates
from .processes import Process, free_port


def _tools():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    assert found[-1], "PostgreSQL is not installed: run `make test`"
    return Path(found[-1]).resolve().parent


class Postgres(Process):
    stop_signal = signal.SIGQUIT

    def __init__(self, folder, *, durable=False):
        # PostgreSQL will not run as root.
        owner = {"user": "postgres"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(folder, "postgres")
        data, port, self.tools = folder / "data", free_port(), _tools()
        initdb = [self.tools / "initdb", data, "-Upostgres", "-Atrust", "-EUTF8", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, cwd=folder, **owner)
        command = [self.tools / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", data]
        super().__init__(command + ([] if durable else ["-F"]), port, folder / "log", cwd=folder, **owner)
        self._names = (f"test{number}" for number in itertools.count())
        self._made = []

    def ready(self):
        return subprocess.run([self.tools / "pg_isready", "-q", "-d", self.url()]).returncode == 0

    def signal(self, number):
        """Each of the server's children leads a process group of its own, and must be frozen by itself."""
        super().signal(number)
        if number in (signal.SIGSTOP, signal.SIGCONT):
            for status in Path("/proc").glob("[0-9]*/status"):
                with contextlib.suppress(OSError):
                    if f"\nPPid:\t{self.popen.pid}\n" in status.read_text():
                        os.kill(int(status.parent.name), number)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, url=None):
        command = [self.tools / "psql", "-XAtq", "-d", url or self.url(), "-c", statement]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def new_database(self, template="template1"):
        self._made.append(name := next(self._names))
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def migrated_database(self):
        url = self.new_database(self._template)
        self.sql(templates.own_identity(r"'\x{}'"), url)
        return url

    @cached_property
    def _template(self):
        self.sql("CREATE DATABASE migrated")
        templates.migrate("--database", self.url("migrated"))
        return "migrated"

    def drop_databases(self):
        while self._made:
            self.sql(f"DROP DATABASE IF EXISTS {self._made.pop()} WITH (FORCE)")


@contextlib.contextmanager
def private_postgres(**options):
    # Not under pytest's own folder, which the postgres user may not enter.
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder), **options) as server:
        yield server
