import asyncio
import json
import os
import signal
from asyncio.subprocess import PIPE

import pytest

from ..support.nodes import FEEDLINE, complaint, environment, run_feedline
from ..support.processes import free_port
from ..support.site import until


@pytest.fixture
def deployment():
    return "sqlite"


@pytest.fixture
def start_tail(site, stack):
    async def start(*flags, stdout=PIPE):
        command = [*FEEDLINE, "tail", "home", "--url", site.url, *map(str, flags)]
        variables = environment(FEEDLINE_TOKEN=site.token("ada"), PYTHONUNBUFFERED=None)
        process = await asyncio.create_subprocess_exec(*command, env=variables, stdout=stdout, stderr=PIPE)
        stack.callback(lambda: process.returncode is None and process.kill())
        return process

    return start


async def next_body(process):
    event = json.loads(await asyncio.wait_for(process.stdout.readline(), 20))
    assert (event["type"], event["channel"]) == ("post.created", "home")
    return event["data"]["body"]


async def test_tail_prints_at_once_stops_cleanly_and_resumes_from_its_file(site, start_tail, tmp_path):
    ada, file = site.client("ada"), tmp_path / "position"
    first = await start_tail("--position-file", file)
    await until(file.exists)
    await ada.create_post("two\nlines, Zoë")
    assert await next_body(first) == "two\nlines, Zoë"
    first.send_signal(signal.SIGINT)
    assert (await first.communicate(), first.returncode) == ((b"", b""), 0)

    await ada.create_post("while it was away")
    second = await start_tail("--position-file", file)
    assert await next_body(second) == "while it was away"
    second.terminate()
    assert (await second.communicate(), second.returncode) == ((b"", b""), 0)


async def test_a_closed_pipe_ends_it_quietly_and_the_unread_event_stays_due(site, start_tail, tmp_path):
    ada, file = site.client("ada"), tmp_path / "position"
    since = (await ada.home()).position
    await ada.create_post("unread")
    reading, writing = os.pipe()
    os.close(reading)
    process = await start_tail("--since", since, "--position-file", file, stdout=writing)
    os.close(writing)
    assert (await process.communicate(), process.returncode) == ((None, b""), 0)
    assert file.read_text().strip() == since


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["home", "--token", "nonsense"], "invalid_token"),
        (["all"], "forbidden"),
        (["hmoe"], "'hmoe' is not a channel"),
        (["home", "--since", "yesterday"], "not a position"),
        (["home", "--url", "127.0.0.1"], "http://"),
        (["home", "--url", "http://127.0.0.1:{free_port}"], "cannot open"),
        (["home", "--url", "{url}/elsewhere"], "404"),
        (["home", "--position-file", "absent/position"], "cannot use absent/position"),
    ],
)
async def test_what_retrying_cannot_cure_gets_one_line(site, tmp_path, arguments, cause):
    arguments = [each.format(url=site.url, free_port=free_port()) for each in arguments]
    variables = {"FEEDLINE_URL": site.url, "FEEDLINE_TOKEN": site.token("ada")}
    assert cause in complaint(
        await asyncio.to_thread(run_feedline, "tail", *arguments, cwd=tmp_path, **variables)
    )
