"""How long each command takes to be of use, beside a Python that only imports aiohttp.

A command that ends is timed to its end, and one that goes on to its first line. Each is the best of five.
"""

import os
import subprocess
import sys
import time

from feedline.clients import BlockingClient, sign_token
from servers import FEEDLINE, Servers, cpu_seconds_of

TRIES = 5


def once(servers, command, expected, goes_on):
    """Seconds by the clock, and of CPU."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    began = time.monotonic()
    with subprocess.Popen(command, env=servers.environment, text=True, **pipes) as process:
        if goes_on:
            output = process.stdout.readline()
        else:
            output = process.stdout.read()
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        figures = time.monotonic() - began, cpu_seconds_of(process.pid)
        process.terminate()
    if expected not in output:
        sys.exit(f"{command} said: {output}")
    return figures


def cases(servers):
    """Each has a name, its arguments at each try, a part of its output, and whether it goes on."""
    folder, serve = servers.folder, ["serve", "--port", "0", "--drain-seconds", "0"]
    url, token = servers.start_node("--drain-seconds", "0"), sign_token(servers.secret, "ann")
    ann = BlockingClient(url, token)
    since = ann.home().page().position
    ann.create_post("hello")

    yield "--help", lambda _: ["--help"], "Commands:", False
    yield "token", lambda _: ["token", "ann"], "eyJ", False
    yield "tail", lambda _: ["tail", "home", "--url", url, "--token", token, "--since", since], "hello", True
    yield "export", lambda _: ["export", folder / "site.jsonl"], "Records exported", False
    yield "import", lambda _: ["import", folder / "site.jsonl"], "already there", False
    yield "job", lambda _: ["job", "retention"], "Ran retention", False
    yield "migrate", lambda _: ["migrate"], "up to date", False
    yield "serve, first start", lambda n: [*serve, "--data-dir", folder / f"new{n}"], "serving", True
    yield "serve", lambda _: [*serve, "--data-dir", folder / "new0"], "serving", True
    servers.use_cluster()
    yield "serve on Redis and PostgreSQL", lambda _: serve, "serving", True


def best(servers, commands, expected, goes_on):
    tries = [once(servers, command, expected, goes_on) for command in commands]
    return [min(figures) for figures in zip(*tries, strict=True)]


def show(name, seconds, cpu_seconds, bare_seconds):
    ratio = seconds / bare_seconds
    print(f"{name:32}{seconds * 1e3:6.0f} ms ({ratio:.2f}x){cpu_seconds * 1e3:6.0f} ms of CPU", flush=True)


if __name__ == "__main__":
    with Servers() as servers:
        # As in an installed copy, the source is compiled once.
        servers.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        bare = best(servers, [[sys.executable, "-c", "import aiohttp.web"]] * TRIES, "", False)
        show("import aiohttp.web", *bare, bare[0])
        for name, arguments, *rest in cases(servers):
            show(name, *best(servers, [[*FEEDLINE, *arguments(n)] for n in range(TRIES)], *rest), bare[0])
