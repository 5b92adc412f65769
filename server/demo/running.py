"""Puts the demo on a port."""

import asyncio
from functools import partial

from ...clients import Client
from .. import data_dir
from ..api.app import make_app
from ..background import Background
from ..node import open_node
from ..serving import bind, serving, until_stopped, url_of
from ..settings import Settings
from . import activity, history, sign_in
from .settings import kept_apart


async def run(settings: Settings) -> None:
    real, own = Settings(data_dir=settings.data_dir, secret=settings.secret), kept_apart(settings)

    with bind(own.host, own.port) as listener:
        # The wildcard is no address to open, and the sample sign-in would refuse it.
        url = url_of(listener).replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        # Real tokens work in the demo, but what the demo signs is worthless anywhere else.
        real_secret, secret = data_dir.secret_of(real), data_dir.secret_of(own)
        async with open_node(own, more_secrets=[real_secret]) as services:
            app = make_app(services)
            sign_in.add_routes(app, secret)
            async with (
                serving(app, listener, own.patience_seconds),
                activity.backend_client(url, secret) as backend,
            ):
                await history.write_posts(backend)
                background = Background()
                background.start("sample history", partial(_discuss_once, backend))
                background.start("sample people", activity.Town(backend).keep_busy)
                announce = partial(print, f"The Feedline demo is running: open {url}", flush=True)
                try:
                    await until_stopped(services.console.drain, announce)
                finally:
                    await background.stop()


async def _discuss_once(backend: Client) -> None:
    await history.discuss_posts(backend)
    # A background task that returns is started again.
    await asyncio.Future[None]()
