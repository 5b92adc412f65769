"""A private Redis server."""

import subprocess

from .processes import Process, free_port


class Redis(Process):
    def __init__(self, folder, *options, program="redis-server"):
        port = free_port()
        self.folder = folder / f"redis-{port}"
        self.folder.mkdir()
        self.url = f"redis://127.0.0.1:{port}"
        command = [
            program,
            "--bind",
            "127.0.0.1",
            "--port",
            port,
            "--save",
            "",
            "--dir",
            self.folder,
            *options,
        ]
        super().__init__(command, port, self.folder / "log")

    def command(self, *words):
        """The reply, as redis-cli prints it."""
        command = ["redis-cli", "-p", str(self.port), *map(str, words)]
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=20).stdout.strip()
