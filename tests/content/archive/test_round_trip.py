"""Export, then import into the other kind of database: the pages are the same."""

import io
import json
import random

import pytest
from feedline.clients import FeedlineError
from feedline.content.archive.kinds import KINDS
from feedline.server.api.app import make_app
from feedline.server.node import open_node
from feedline.server.settings import Settings

from ...support.discussion import counted
from ...support.jobs import run_job
from ...support.requests import send, user_path
from ...support.site import SECRET, Site
from .support import Commands

PEOPLE = ["ada", "bob", "Zoë 7/8", "eve", "max"]
COMMUNITIES = ["open", "club"]
IMAGE = random.Random(1).randbytes(1_000)


async def populate(site):
    """Some of everything, with many ties. Returns the ids of the posts and comments, and an image's path."""
    dice, backend, node = random.Random(6), site.backend(), site.nodes[0]
    image = "/v1/media/" + await node.images.library.add("ada", io.BytesIO(IMAGE), "png", None)

    def act(user, method, path, *body):
        backend.acting_as = user
        return backend.request(method, path, *body)

    await act("ada", "PUT", "/v1/users/ada", {"name": "Ada", "bio": "Two\nlines\u2028", "avatar": image})
    for name in COMMUNITIES:
        await act(None, "PUT", f"/v1/communities/{name}", {"title": name.title(), "rules": "Be kind"})
    for user in dice.sample(PEOPLE, 5):
        await act(user, "PUT", f"/v1/follows/community/{dice.choice(COMMUNITIES)}")
        await act(user, "PUT", f"/v1/follows/tag/{dice.choice('ab')}", {"notify": "personalized"})
        for other in dice.sample([each for each in PEOPLE if each != user], 3):
            path = user_path(other).replace("users", "follows/user")
            await act(user, "PUT", path, {"notify": dice.choice(["all", "none"])})

    posts, comments = [], []
    for number in range(14):
        fields = {"body": f'Post "{number}" ☃', "community": dice.choice([None, *COMMUNITIES])}
        if number % 2:
            # Within one millisecond, a post that was sent later is the newer, whatever its time says.
            fields |= {"created_at": f"2020-01-01T00:00:00.000{dice.choice([100, 900])}Z"}
        if number % 3 == 0:
            fields |= {
                "foreign_id": f"p{99 - number}",
                "kind": "image",
                "title": "A title",
                "tags": ["b", "a"],
            }
            fields |= {"media": [{"url": image, "width": 3}], "data": {"z": [1.5, 2**63], "a": "\0"}}
        posts.append((await act(dice.choice(PEOPLE), "POST", "/v1/posts", fields))["id"])
    for post in posts[:3]:
        thread = [None, None]
        for number in range(10):
            fields = {"body": f"Comment {number}", "parent_id": dice.choice(thread)}
            fields |= {"created_at": "2021-01-01T00:00:00Z"} if number % 2 else {}
            thread.append(
                (await act(dice.choice(PEOPLE), "POST", f"/v1/posts/{post}/comments", fields))["id"]
            )
        comments += thread[2:]
    for _ in range(120):
        target = dice.choice(posts + comments)
        await act(dice.choice(PEOPLE), "PUT", f"/v1/votes/{target}", {"value": dice.choice([1, 1, -1, 0])})

    posts.append((await act("eve", "POST", "/v1/posts", {"kind": "question", "title": "Why?"}))["id"])
    comments.append((await act("ada", "POST", f"/v1/posts/{posts[-1]}/comments", {"body": "So"}))["id"])
    await act("eve", "PUT", f"/v1/posts/{posts[-1]}/accepted", {"comment_id": comments[-1]})

    for user, post in ("ada", -1), ("bob", -1), ("bob", 0):
        await act(user, "POST", f"/v1/posts/{posts[post]}/views")
    await node.pings.flush()
    await run_job(node, "views")

    # The second version of each is replaced while it is held, and so is for few eyes.
    for path, change in (f"/v1/posts/{posts[0]}", {"tags": ["C"]}), (f"/v1/comments/{comments[5]}", {}):
        await act(None, "PATCH", path, {"body": "Edited"} | change)
        await act(None, "PUT", f"{path}/status", {"status": "held"})
        await act(None, "PATCH", path, {"body": f"Edited again {image}"})
        await act(None, "PUT", f"{path}/status", {"status": "live", "labels": ["checked", "☃"]})
    for each in comments[0:30:10] + comments[3:30:10]:
        await act(None, "DELETE", f"/v1/comments/{each}")
    for status, post, comment in ("held", 4, 1), ("removed", 2, 11):
        await act(None, "PUT", f"/v1/posts/{posts[post]}/status", {"status": status})
        await act(None, "PUT", f"/v1/comments/{comments[comment]}/status", {"status": status})
    await act(None, "DELETE", f"/v1/posts/{posts[13]}")
    await act(None, "PUT", "/v1/communities/club", {"private": True})
    for user in "max", "ada":
        await act(None, "PUT", f"/v1/communities/club/members/{user}")
    await act(None, "DELETE", "/v1/users/robbed/tokens")
    await act(None, "PUT", "/v1/users/troll/suspension")
    await act("bob", "PUT", "/v1/blocks/eve")
    await act("ada", "PUT", "/v1/mutes/max")
    await counted(site)
    return posts, comments, image


def comparable(value):
    """Without what belongs to one database's log. An item's id stands in for a foreign id that it lacks."""
    if isinstance(value, list):
        return list(map(comparable, value))
    if not isinstance(value, dict):
        return value
    own = {"foreign_id": value["foreign_id"] or value["id"]} if "foreign_id" in value else {}
    dropped = "position", "version", "next", "after", "stream_url"
    return {name: comparable(each) for name, each in (value | own).items() if name not in dropped}


async def pages(site, posts, comments):
    listings = [user_path(user, "/posts") for user in PEOPLE] + [f"/v1/tags/{tag}/posts" for tag in "abc"]
    listings += [f"/v1/communities/{name}/posts" for name in COMMUNITIES]
    wanted = [(path, {"sort": sort}) for path in listings for sort in ("new", "hot", "top")]
    wanted += [("/v1/home", {"sort": sort, "limit": 4}) for sort in ("new", "hot")]
    wanted += [
        (f"/v1/posts/{post}/comments", {"sort": sort})
        for post in posts[:3]
        for sort in ("best", "top", "new", "old")
    ]
    wanted += [("/v1/votes", {"ids": ",".join(posts + comments)})]
    paths = ["/v1/blocks", "/v1/mutes", "/v1/communities", "/v1/follows/user/ada", "/v1/follows/user/bob"]
    paths += ["/v1/follows/tag", "/v1/follows/tag/a", "/v1/held/posts", "/v1/held/comments"]
    paths += [f"/v1/posts/{posts[0]}/revisions", f"/v1/comments/{comments[5]}/revisions"]
    paths += [f"/v1/posts/{posts[-1]}/views", "/v1/users/troll/suspension"]
    paths += [
        f"/v1/communities/{name}{rest}" for name in COMMUNITIES for rest in ("", "/comments", "/members")
    ]
    paths += [f"/v1/posts/{post}" for post in posts] + [f"/v1/comments/{comments[n]}" for n in (0, 1, 5, 11)]
    wanted += [(path, {}) for path in paths]
    wanted += [
        (user_path(user, rest), {"limit": 2} if rest else {})
        for user in PEOPLE
        for rest in ("", "/followers", "/following")
    ]

    seen = {}
    for viewer in None, "ada", "bob":
        client = site.backend(viewer)
        for path, query in wanted:
            found = seen[viewer, path, str(query)] = []
            try:
                after = None
                while not found or after:
                    page = await client.request("GET", path, query=query | {"after": after})
                    found.append(comparable(page))
                    after = page.get("next")
            except FeedlineError as error:
                found.append(error.code)
    return seen


def records(path):
    lines = map(json.loads, path.read_text().split("\n")[:-1])
    return [line | {"order": None, "foreign_id": line.get("foreign_id", line.get("id"))} for line in lines]


@pytest.mark.parametrize("deployment", ["sqlite", "postgres"])
async def test_the_other_database_shows_the_same_pages(
    site, commands, deployment, postgres, tmp_path, stack, aiohttp_server
):
    *items, image = await populate(site)
    archive = await commands.export()

    (folder := tmp_path / "other").mkdir()
    database = postgres.new_database() if deployment == "sqlite" else None
    other = Commands(folder, database)
    first = await other.load(archive)
    filled = {kind for kind, (added, known, skipped) in first.items() if added and not (known or skipped)}
    # Beside SQLite the images are files in a folder, which is moved apart.
    media_dir = site.nodes[0].settings.data_dir / "media" if deployment == "sqlite" else None
    assert filled == {kind.name for kind in KINDS} - ({"upload_part"} if media_dir else set())
    # Neither a second import nor one into the source itself finds anything to add.
    for store in other, commands:
        assert await store.load(archive) == {kind: (0, added, 0) for kind, (added, *_) in first.items()}
    assert records(await other.export()) == records(archive)

    settings = Settings(data_dir=folder / "data", secret=SECRET, database=database, media_dir=media_dir)
    server = await aiohttp_server(make_app(await stack.enter_async_context(open_node(settings))))
    stack.push_async_callback(server.close)
    moved = Site([f"http://127.0.0.1:{server.port}"], stack)
    expected = await pages(site, *items)
    assert await pages(moved, *items) == expected
    assert (await send(moved.url, "GET", image)).content == IMAGE

    shown = json.dumps(list(expected.values()))
    for sign in '"deleted": true', '"labels": ["checked"', '"number": 2', '"tags": ["C"]', '"viewers": 2':
        assert sign in shown
    assert sum(isinstance(found[0], dict) for found in expected.values()) > 0.8 * len(expected)
