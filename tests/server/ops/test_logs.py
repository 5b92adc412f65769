import asyncio
import json
import logging
import signal
import sys

from feedline.clients import sign_token
from feedline.server.logs import JsonLines

from ...support.nodes import NodeProcess
from ...support.requests import send
from ...support.site import SECRET, Site
from .support import connections_of, log_of


async def test_a_token_is_in_no_log_metric_or_dashboard(tmp_path, stack):
    node = stack.enter_context(NodeProcess(tmp_path, "--metrics-token", "MARKED-for-metrics"))
    site = Site([node.url], stack)
    good, ops = site.token("ann"), site.token("olga", scope="ops")
    bad = [sign_token("x" * 32, "ann"), sign_token(SECRET, "ann", ttl_seconds=-9), "MARKED-nonsense"]
    watcher = await site.socket()
    await watcher.command("hello", token=ops)
    await watcher.subscribe("ops")

    for token in good, *bad:
        socket = await site.socket()
        assert (await socket.command("hello", token=token))["ok"] == (token == good)
        await send(node.url, "GET", "/v1/home", token=token)
        await send(node.url, "GET", f"/v1/stream?token={token}")
        await send(node.url, "GET", f"/{token}")
        # The HTTP parser refuses this header, and its error quotes it.
        assert (await send(node.url, "GET", "/v1/home", token=token + "\x01")).status == 400

    seen = len(watcher.on("ops"))
    await watcher.take("ops", seen + 2)
    shown = [json.dumps(watcher.messages)]
    for path in "/metrics", "/v1/ops/stats", "/v1/ops/history", "/v1/ops/survey", connections_of("ann"):
        answer = await send(node.url, "GET", path, token="MARKED-for-metrics" if path == "/metrics" else ops)
        assert answer.status == 200
        shown.append(answer.content.decode())
    assert '"user":"ann"' in shown[-1]
    await send(node.url, "DELETE", connections_of("ann"), token=ops)
    assert await asyncio.to_thread(node.stop, signal.SIGTERM) == 0

    [line] = [line for line in log_of(node) if line["message"] == "disconnected a user"]
    assert (line["level"], line["operator"], line["user"], line["connections"]) == ("info", "olga", "ann", 1)
    for mark in "MARKED", SECRET, *(token.rpartition(".")[2] for token in (good, ops, *bad)):
        assert not [text for text in (*shown, node.output()) if mark in text]


def test_an_error_that_quotes_a_token_is_one_line_without_it():
    token = sign_token(SECRET, "ann")
    try:
        raise ValueError(f"bad header\nAuthorization: Bearer {token}")
    except ValueError:
        record = logging.makeLogRecord(
            {"msg": "GET /%s \udcff", "args": (token,), "exc_info": sys.exc_info()}
        )
    [line] = JsonLines().format(record).splitlines()
    assert not [part for part in token.split(".") if part in line]
    assert json.loads(line)["error"].endswith("Authorization: Bearer [token]")
