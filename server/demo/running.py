"""Puts the demo on a port."""

from dataclasses import replace
from functools import partial

from .. import data_dir
from ..api.app import make_app
from ..background import Background
from ..node import open_node
from ..serving import bind, serving, until_stopped, url_of
from ..settings import Settings
from . import activity, sign_in


async def run(settings: Settings) -> None:
    real = replace(settings, database=None, redis=None, purge_url=None, role="all")
    own = replace(real, data_dir=real.data_dir / "demo", secret=None)

    with bind(own.host, own.port) as listener:
        # The wildcard is no address to open, and the sample sign-in would refuse it.
        url = url_of(listener).replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        # Real tokens work in the demo, but what the demo signs is worthless anywhere else.
        real_secret, secret = data_dir.secret_of(real), data_dir.secret_of(own)
        async with open_node(own, more_secrets=[real_secret]) as services:
            app = make_app(services)
            sign_in.add_routes(app, secret)
            async with serving(app, listener), activity.clients_of_people(url, secret) as clients:
                await activity.seed(clients)
                background = Background()
                background.start("sample people", partial(activity.keep_busy, clients))
                print(f"The Feedline demo is running: open {url}", flush=True)
                try:
                    await until_stopped(services.console.drain)
                finally:
                    await background.stop()
