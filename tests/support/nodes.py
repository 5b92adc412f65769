"""`feedline` as a real process."""

import contextlib
import os
import subprocess
import sys
import urllib.request

from .processes import Process, free_port
from .site import SECRET

FEEDLINE = [sys.executable, "-c", "from feedline.server.cli import main; main()"]


def environment(**variables):
    """Without the FEEDLINE_ settings of whoever runs the tests. A value of None removes a variable."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FEEDLINE_")}
    return {
        name: value for name, value in (inherited | {"FEEDLINE_SECRET": SECRET} | variables).items() if value
    }


def run_feedline(*arguments, cwd=None, **variables):
    command = [*FEEDLINE, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**variables), cwd=cwd, capture_output=True, text=True, timeout=90
    )


def complaint(result):
    """The one line with which a command failed."""
    assert result.returncode != 0
    assert result.stderr.startswith("feedline: ") and result.stderr.count("\n") == 1, result.stderr
    return result.stderr


class NodeProcess(Process):
    def __init__(self, folder, *flags, command="serve", **variables):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        arguments = [*FEEDLINE, command, "--port", port, "--data-dir", folder / "data", *flags]
        super().__init__(
            arguments, port, folder / f"node-{port}.log", env=environment(**variables), cwd=folder
        )

    def ready(self):
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{self.url}/readyz", timeout=1):
            return True
        return False
