"""The least that aiohttp can do: answer every GET with the bytes of a file."""

import socket
import sys
from pathlib import Path

import uvloop
from aiohttp import web

BODY = Path(sys.argv[1]).read_bytes()


async def answer(request):
    return web.Response(body=BODY, content_type="application/json")


app = web.Application()
app.router.add_get("/", answer)
listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
web.run_app(app, sock=listener, access_log=None, print=None, loop=uvloop.new_event_loop())
