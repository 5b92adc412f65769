"""`feedline demo`, as a process."""

import asyncio
import signal
import socket
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from aiohttp import web
from feedline.clients import Client, FeedlineError
from feedline.server.api.app import make_app
from feedline.server.demo import activity, history, sign_in
from feedline.server.demo.cast import PEOPLE
from feedline.server.demo.settings import kept_apart
from feedline.server.settings import Settings

from ..content.media.support import picture
from ..support.nodes import NodeProcess, run_feedline
from ..support.site import SECRET, Site, until


@pytest.fixture
def deployment():
    return "sqlite"


async def announced(demo, times=1):
    await until(lambda: demo.output().count(f"open {demo.url}\n") == times)


async def sample_token(url, user):
    async with Client(url) as visitor:
        return (await visitor.request("POST", f"/demo/people/{user}/token"))["token"]


async def test_people_post_ask_comment_view_and_vote_also_on_a_visitors_post(site, stack):
    backend = await stack.enter_async_context(activity.backend_client(site.url, SECRET))
    await history.write_posts(backend)
    otter = site.client("otter")
    await otter.block("heron")
    # Dated ahead, so that it stays in sight however fast they post.
    ahead = datetime.now(UTC) + timedelta(hours=1)
    visitors = await backend.as_user("visitor").create_post("Hello", community="river", created_at=ahead)
    since = (await otter.home()).position
    busy = asyncio.create_task(activity.Town(backend).keep_busy(haste=100))

    unseen = {"post.created", "post.updated", "comment.created", "a reply", *(each.id for each in PEOPLE)}
    unseen |= {"question", "image", "an acceptance", "tags"}
    async for event in backend.subscribe("all", since=since):
        data = event.data
        unseen -= {
            data.get("kind"),
            data.get("accepted_id") and "an acceptance",
            "tags" * bool(data.get("tags")),
        }
        unseen -= {event.type, data["author"]["id"], data.get("parent_id") and "a reply"}
        if not unseen:
            break

    async def is_noticed():
        counts = (await otter.post(visitors.id)).counts
        return counts.ups and counts.comments and counts.views

    await until(is_noticed)
    assert busy.cancel()

    async def has_rung(user, kind):
        return kind in [each.kind async for each in site.client(user).notifications(limit=100)]

    for user, kind in ("visitor", "reply"), ("badger", "post"), ("heron", "accepted"):
        await until(partial(has_rung, user, kind))


async def test_a_restart_neither_repeats_nor_restores_the_history(tmp_path, stack):
    demo = stack.enter_context(NodeProcess(tmp_path, command="demo"))
    await announced(demo)
    otter = await stack.enter_async_context(Client(demo.url, await sample_token(demo.url, "otter")))

    async def old_posts():
        return [post.id async for post in otter.home(limit=100) if "history" in (post.foreign_id or "")]

    deleted, *kept = await old_posts()
    assert len(kept) == history.POSTS - 1
    await Site([demo.url], stack).backend().delete_post(deleted)
    assert demo.stop(signal.SIGTERM) == 0
    demo.start()
    await announced(demo, times=2)
    assert await old_posts() == kept

    async def is_discussed():
        return (await otter.post(kept[0])).counts.comments >= 5

    await until(is_discussed)
    assert len(demo.output().splitlines()) == 2


async def test_the_demo_and_real_data_stay_apart(tmp_path, stack):
    data = tmp_path / "data"
    elsewhere = f"sqlite:///{tmp_path}/real.db"
    with NodeProcess(tmp_path, command="demo", FEEDLINE_SECRET=None, FEEDLINE_DATABASE=elsewhere) as demo:
        await announced(demo)
        sample = await sample_token(demo.url, "otter")
        printed = run_feedline("token", "alice", "--data-dir", data, FEEDLINE_SECRET=None).stdout.strip()
        async with Client(demo.url, printed) as alice:
            assert (await alice.posts_by("otter")).items
    assert sorted(path.name for path in data.iterdir()) == ["demo", "secret"]
    assert not (tmp_path / "real.db").exists()

    node = stack.enter_context(NodeProcess(tmp_path, FEEDLINE_SECRET=None))
    async with Client(node.url, printed) as alice, Client(node.url, sample) as otter:
        assert not (await alice.posts_by("otter")).items
        with pytest.raises(FeedlineError, match="invalid_token"):
            await otter.home()
        with pytest.raises(FeedlineError, match="there is no route"):
            await alice.request("GET", "/demo/people")
        with pytest.raises(FeedlineError, match="there is no route"):
            await sample_token(node.url, "otter")


async def test_a_real_servers_webhooks_and_images_are_left_alone(tmp_path, stack, aiohttp_raw_server):
    calls = []

    async def receive(request):
        calls.append(request.path)
        return web.Response(status=204)

    real = f"http://127.0.0.1:{(await aiohttp_raw_server(receive)).port}"
    variables = {f"FEEDLINE_{name}_URL": f"{real}/{name}" for name in ("PUSH", "GATE", "PURGE", "PUBLIC")}
    variables |= {
        "FEEDLINE_WEBHOOK_SECRET": "whsec_" + "A" * 32,
        "FEEDLINE_MEDIA_DIR": str(tmp_path / "real"),
        "FEEDLINE_AUDIENCE": "the real site",
    }
    demo = stack.enter_context(NodeProcess(tmp_path, command="demo", **variables))
    await announced(demo)
    otter = await stack.enter_async_context(Client(demo.url, await sample_token(demo.url, "otter")))

    image = await otter.upload_image(picture())
    assert (await otter.create_post("Look", media=[image])).status == "live"
    assert image.url.startswith(demo.url)
    assert list((tmp_path / "data" / "demo" / "media").rglob(image.url.rpartition("/")[2]))
    assert not calls and not (tmp_path / "real").exists()


def test_no_address_folder_or_key_of_a_real_server_is_taken():
    endings = "_url", "_dir", "secret", "_key", "_key_id", "database", "redis"
    names = [each.name for each in fields(Settings) if each.name.endswith(endings)]
    assert {"push_url", "s3_url", "media_dir"} < set(names)
    given = Settings(**dict.fromkeys(names, Path("real")), port=9)
    assert kept_apart(given) == Settings(data_dir=Path("real/demo"), port=9)


async def test_a_client_that_reads_nothing_is_dropped_as_the_flag_says(tmp_path):
    with NodeProcess(tmp_path, "--patience-seconds", 0.5, command="demo") as demo, socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        client.connect(("127.0.0.1", demo.port))
        client.sendall(b"GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n")
        ends = f"0100007F:{demo.port:04X} 0100007F:{client.getsockname()[1]:04X}"
        await until(lambda: ends not in Path("/proc/net/tcp").read_text())
        assert client.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("flag", ["--database", "--media-dir"])
def test_an_explicit_store_is_refused(tmp_path, flag):
    result = run_feedline("demo", "--port", 0, flag, "real", cwd=tmp_path)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert f"takes no {flag}" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("peer", "headers", "user", "status"),
    [
        ("127.0.0.1", {}, "otter", 200),
        ("127.0.0.1", {"Host": "localhost:8080"}, "otter", 200),
        ("::1", {"Host": "[::1]:8080"}, "otter", 200),
        ("127.0.0.1", {}, "alice", 404),
        ("192.0.2.1", {"Host": "localhost"}, "otter", 403),
        ("127.0.0.1", {"Host": "feed.example"}, "otter", 403),
        ("127.0.0.1", {"Host": "127.0.0.1.example"}, "otter", 403),
        ("127.0.0.1", {"Host": "localhost:port"}, "otter", 403),
        ("127.0.0.1", {"X-Forwarded-For": "192.0.2.1"}, "otter", 403),
    ],
)
async def test_the_sample_sign_in_is_for_this_machine_only(site, aiohttp_client, peer, headers, user, status):
    @web.middleware
    async def as_if_from_peer(request, handler):
        return await handler(request.clone(remote=peer))

    app = make_app(site.nodes[0])
    app.middlewares.append(as_if_from_peer)
    sign_in.add_routes(app, SECRET)
    visitor = await aiohttp_client(app)

    assert (await visitor.post(f"/demo/people/{user}/token", headers=headers)).status == status
    assert (await visitor.get("/demo/people", headers=headers)).status == (403 if status == 403 else 200)
