"""/metrics and /healthz/delivery."""

import asyncio
import re

import pytest
from feedline.channels.hub import Hub

from ..support.metrics import delivery, measure, reads, scrape
from ..support.requests import send

on_one_node = pytest.mark.parametrize("deployment", ["sqlite"])


@on_one_node
@pytest.mark.parametrize("fixed", [None, "fixed-token"])
async def test_metrics_take_an_ops_token_or_the_fixed_one(start_site, fixed):
    site = await start_site(metrics_token=fixed, public=True)
    for token, status in [
        (None, 401),
        ("", 401),
        ("fixed-tokeñ", 401),
        ("fixed-token", 200 if fixed else 401),
        (site.token("ann"), 403),
        (site.token("app", scope="backend"), 403),
        (site.token("ann", scope="ops"), 200),
    ]:
        assert (await send(site.url, "GET", "/metrics", token=token)).status == status, token


@on_one_node
async def test_no_label_comes_from_a_request(site):
    async def use(name):
        await site.client(name).follow(f"{name}-friend")
        socket = await site.socket(name)
        await socket.subscribe(f"user:{name}")
        await socket.connection.close(4321, name)
        for method, path in ("GET", f"/{name}"), ("GET", f"/v1/posts/{name}"), ("PROPFIND", "/v1/home"):
            await send(site.url, method, path, token=site.token(name))

    before = await measure(site.url, "feedline_http_request_seconds_count", route="none")
    await use("marked")
    samples = await scrape(site.url)
    assert not re.search("marked|PROPFIND|4321", str([sample.labels for sample in samples]))
    assert await measure(site.url, "feedline_http_request_seconds_count", route="none") == before + 2
    assert {"route": "GET /v1/posts/{id}", "status": "404"} in [sample.labels for sample in samples]


async def test_delivery_is_healthy_only_while_probes_arrive(start_site, deployment, monkeypatch):
    site = await start_site(probe_seconds=0.05)
    healthy = "ok", "redis" if deployment == "cluster" else "log"
    await reads(healthy, delivery, site.url)

    go, deliver = asyncio.Event(), Hub.deliver

    async def stalled(*arguments):
        await go.wait()
        await deliver(*arguments)

    async def status(path):
        return (await send(site.url, "GET", path)).status

    monkeypatch.setattr(Hub, "deliver", stalled)
    await reads(503, status, "/healthz/delivery")
    assert await status("/readyz") == await status("/healthz") == 200
    go.set()
    await reads(healthy, delivery, site.url)
