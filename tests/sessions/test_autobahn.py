"""The Autobahn cases, against our handshake and framing with an echo in place of the commands.

`make autobahn` runs them all. By default the bulk transfers are sampled, since they take minutes.
"""

import os
from collections import Counter

import kosoku
import pytest
from aiohttp import web
from feedline.sessions import handshake
from feedline.sessions.takeover import AlreadyAnswered, take_over
from feedline.sessions.websocket import WebSocket

# The largest message of any case.
MAX_MESSAGE_BYTES = 16 << 20

DEFLATE_SERIES = [*(f"12.{data}" for data in range(1, 6)), *(f"13.{offer}" for offer in range(1, 8))]
SAMPLE = {
    "framing": ["1.*", "2.*", "3.*", "4.*", "5.*", "10.*"],
    "text and closing": ["6.*", "7.*"],
    "sizes": ["9.1.3", "9.2.3", "9.3.5", "9.4.5", "9.5.6", "9.6.6", "9.7.2", "9.8.2"],
    "small compression": [f"{series}.{size}" for series in DEFLATE_SERIES for size in (1, 2, 3)],
    "compression": ["12.1.4", "12.2.4", "12.3.11", *(f"13.{offer}.4" for offer in range(1, 8))],
}
GROUPS = {"all": ["*"]} if os.environ.get("AUTOBAHN") == "all" else SAMPLE


class Echo:
    def __init__(self, link):
        self.link = link
        link.owner = self

    def receive(self, payload, binary):
        self.link.write(self.link.format.data_frame(payload, binary))

    def end(self):
        pass


async def open_echo(request):
    headers, format = handshake.negotiate(request.headers)
    echo = Echo(WebSocket(format, Echo.receive, MAX_MESSAGE_BYTES))
    assert not take_over(request, "101 Switching Protocols", headers, echo.link)
    return AlreadyAnswered()


@pytest.mark.timeout(3600 if "all" in GROUPS else 120)
@pytest.mark.parametrize("group", GROUPS)
async def test_autobahn(aiohttp_server, monkeypatch, group):
    # RFC 7692 lets a small message go plain, but kosoku 0.1's compression cases raise when one does.
    monkeypatch.setattr("feedline.sessions.frames._MIN_DEFLATE_BYTES", 0)
    app = web.Application()
    app.router.add_get("/", open_echo)
    server = await aiohttp_server(app)

    try:
        # The cases that wait can do so side by side.
        at_once = 8 if group in ("framing", "text and closing") else 1
        results = await kosoku.run_fuzzingclient(
            f"ws://127.0.0.1:{server.port}", GROUPS[group], None, at_once
        )
    except kosoku.FailureError as error:
        results = error.results

    print(len(results), "cases:", dict(Counter(result.behavior.value for result in results)))
    print("not plainly OK:", {r.case_id: r.behavior.value for r in results if r.behavior.value != "OK"})
    assert len(results) >= len(GROUPS[group])
    assert {r.case_id: (r.result, r.result_close) for r in results if not r.passed} == {}
    assert "UNIMPLEMENTED" not in {result.behavior.value for result in results}
