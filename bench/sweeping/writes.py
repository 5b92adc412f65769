"""The routes that write, and those that read what only the sweep itself has written."""

import asyncio
import io
import time

from feedline.clients import FeedlineError
from PIL import Image

from .timing import CALLS, Figures


def done(answer, _):
    """The client raises unless the status is a 2xx."""
    return answer is None


def _says(text):
    return lambda item, _: item.body == text


def _has(status):
    return lambda item, _: item.status == status


async def _is_gone(reading):
    try:
        await reading
    except FeedlineError as error:
        return error.code == "not_found"
    return False


async def items(site):
    time, backend, author = site.time, site.backend, site.user("user0")
    thread, question = await site.id_of("thread"), await site.id_of("question")
    await time("POST /v1/posts, by the star", lambda _: site.user("star").create_post("Hi"), _says("Hi"))
    await time("POST /v1/posts, by a nobody", lambda n: site.user(f"fan{n}").create_post("Hi"), _says("Hi"))
    await time(
        "POST /v1/posts, many followers", lambda n: site.user(f"user{n}").create_post("Hi"), _says("Hi")
    )
    makers = {
        "post": ("POST /v1/posts", lambda _: author.create_post("Hi", community="place0", tags=["tag0"])),
        "comment": ("POST /v1/posts/{id}/comments", lambda _: author.create_comment(thread, "Hi")),
    }
    for kind, (name, create) in makers.items():
        ids, path = (
            [item.id for item in await time(name, create, _says("Hi"), needed=True)],
            f"/v1/{kind}s/{{id}}",
        )

        def call(method, *arguments, client=author, kind=kind, **fields):
            return lambda id: getattr(client, method.format(kind))(id, *arguments, **fields)

        await time(f"PATCH {path}", call("edit_{}", body="Ho"), _says("Ho"), ids, needed=True)
        await time(f"GET {path}/revisions", call("{}_revisions"), lambda p, _: p.items[0].body == "Hi", ids)
        await time(f"POST {path}/rollback", call("roll_back_{}", 1), _says("Hi"), ids)
        await time(
            f"PUT {path}/status", call("moderate_{}", "held", client=backend), _has("held"), ids, needed=True
        )
        if kind == "comment":
            await time("GET /v1/held/comments", lambda _: backend.held_comments(), lambda p, _: p.items)
            await time(
                "GET /v1/held/comments, one's own", lambda _: author.held_comments(), lambda p, _: p.items
            )
        await time(f"PUT {path}/status, live", call("moderate_{}", "live", client=backend), _has("live"), ids)
        read = call("{}")
        await time(f"DELETE {path}", call("delete_{}"), lambda _, id, read=read: _is_gone(read(id)), ids)

    await time(
        "PUT /v1/posts/{id}/status, the large thread",
        lambda status: backend.moderate_post(thread, status),
        lambda post, status: post.status == status,
        ["removed", "live"] * 3,
        needed=True,
    )
    await time(
        "Client.reply_once",
        lambda comment: author.reply_once(comment, "Quite"),
        _says("Quite"),
        [each for each in (await author.comments_on(thread)).items if not each.deleted],
    )
    answers = [each.id for each in (await author.comments_on(question)).items if not each.deleted]
    await time(
        "PUT /v1/posts/{id}/accepted",
        lambda id: author.accept(question, id),
        lambda p, id: p.accepted_id == id,
        answers,
    )
    await time(
        "DELETE /v1/posts/{id}/accepted",
        lambda _: author.unaccept(question),
        done,
        answers,
        before=lambda id: author.accept(question, id),
    )


async def reactions(site):
    time, backend, author, viral = site.time, site.backend, site.user("user0"), await site.id_of("viral")
    for what, id in ("the most voted post", viral), ("a comment", "ext:t0"):
        await time(
            f"PUT /v1/votes/{{id}}, {what}",
            lambda n, id=id: site.user(f"newcomer{n}").vote(id, 1),
            lambda vote, _: vote.value == 1,
        )
    await time(
        "DELETE /v1/users/{id}/votes", lambda n: backend.discard_votes(f"fan{n}"), lambda count, _: count
    )
    await time("POST /v1/posts/{id}/views", lambda _: site.reader().ping_view(viral, 60), lambda ok, _: ok)
    await time("GET /v1/posts/{id}/views", lambda _: author.views(viral), lambda figures, _: figures)

    # Replies to its posts have rung the author's bell.
    await site.user("writer").create_comment(viral, "Ring")
    while not await author.unread():
        await asyncio.sleep(0.05)
    await time("GET /v1/notifications", lambda _: author.notifications(), lambda page, _: page.items)
    await time("GET /v1/notifications/unread", lambda _: author.unread(), lambda count, _: count)
    await time("PUT /v1/notifications/read", lambda _: author.mark_read(), lambda count, _: count < CALLS)
    await time(
        "POST /v1/channels/app:{name}/events", lambda n: backend.publish("app:news", n), lambda p, _: p
    )

    Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 50).save(picture := io.BytesIO(), "JPEG")
    images = await time(
        "POST /v1/media",
        lambda _: author.upload_image(picture.getvalue()),
        lambda media, _: media.width == 640,
        range(5),
        needed=True,
    )
    await time("GET /media/{name}", lambda media: author.image(media.url), lambda content, _: content, images)
    await time("DELETE /v1/media/{name}", lambda media: author.delete_image(media.url), done, images)


async def relations(site):
    time, backend = site.time, site.backend
    for who, user in ("", site.user("joiner")), (", most follows", site.user("avid")):
        for kind, prefix in ("user", "fan"), ("community", "place"), ("tag", "tag"):
            name, names = (
                f"/v1/follows/{{kind}}/{{name}}, a {kind}{who}",
                [f"{prefix}{n}" for n in range(CALLS)],
            )
            await time(
                f"PUT {name}", lambda n, u=user, k=kind: u.follow(n, kind=k), lambda f, n: f.name == n, names
            )
            await time(f"DELETE {name}", lambda n, u=user, k=kind: u.unfollow(n, kind=k), done, names)
    await time(
        "PUT /v1/follows/{kind}/{name}, the star",
        lambda n: site.user(f"newcomer{n}").follow("star", notify="all"),
        lambda follow, _: follow.notify == "all",
    )
    for who, user in (", by the star", site.user("star")), (", many blocks", site.user("picky")):
        for kind in "block", "mute":
            for method, call in ("PUT", getattr(user, kind)), ("DELETE", getattr(user, f"un{kind}")):
                await time(f"{method} /v1/{kind}s/{{user}}{who}", lambda n, c=call: c(f"fan{100 + n}"), done)

    name = "/v1/communities/{name}"
    await time(
        f"PUT {name}", lambda n: backend.put_community("place0", title=f"{n}"), lambda c, n: c.title == f"{n}"
    )
    await time(f"PUT {name}/members/{{user}}", lambda n: backend.add_member("club", f"fan{n}"), done)
    await time(f"DELETE {name}/members/{{user}}", lambda n: backend.remove_member("club", f"fan{n}"), done)
    await time(
        "PUT /v1/users/{id}",
        lambda n: backend.update_user("star", name=f"{n}"),
        lambda u, n: u.name == f"{n}",
    )

    # These wait until every node must know.
    name, users = "/v1/users/{id}/suspension", ["fan150", "fan151"]
    await time(f"PUT {name}", backend.suspend, done, users, needed=True)
    await time(f"GET {name}", backend.is_suspended, lambda suspended, _: suspended, users)
    await time(f"DELETE {name}", backend.unsuspend, done, users)
    await time("DELETE /v1/users/{id}/tokens", backend.revoke_tokens, done, users)


async def operations(site):
    async def ask(route, is_right=lambda answer, _: answer, id="", **options):
        method, path = route.split()
        await site.time(
            route, lambda _: site.backend.request(method, path.format(id=id), **options), is_right, range(5)
        )

    for path in "healthz", "readyz", "healthz/delivery", "v1/ops/stats", "v1/ops/history", "v1/ops/survey":
        await ask(f"GET /{path}")
    for method in "GET", "DELETE":
        await ask(f"{method} /v1/ops/users/{{id}}/connections", lambda found, _: found["count"] == 0, "fan1")
    await ask("PUT /v1/ops/celebrity-threshold", body={"followers": 10_000})
    (node,) = (await site.backend.request("GET", "/v1/ops/stats"))["nodes"]
    for method in "PUT", "DELETE":
        await ask(f"{method} /v1/ops/nodes/{{id}}/drain", done, node["id"])


async def deletions(site):
    """These have much to erase, so what counts is how long others wait meanwhile."""
    backend, bystander = site.backend, site.user("bystander")

    async def has_no_posts(_, user):
        return not (await backend.posts_by(user)).items

    async def keep_posting(seconds):
        while True:
            began = time.perf_counter()
            await bystander.create_post("Meanwhile")
            seconds.append(time.perf_counter() - began)
            await asyncio.sleep(0.02)

    def is_gone(_, id):
        return _is_gone(backend.post(id))

    for name, call, is_right, subject in [
        ("DELETE /v1/posts/{id}, the most voted", backend.delete_post, is_gone, "ext:viral"),
        ("DELETE /v1/posts/{id}, the large thread", backend.delete_post, is_gone, "ext:thread"),
        ("DELETE /v1/users/{id}", backend.erase_user, has_no_posts, "user100"),
    ]:
        posting = asyncio.create_task(keep_posting(seconds := []))
        if await site.time(name, call, is_right, [subject]):
            while not seconds:
                await asyncio.sleep(0.01)
            site.time.rows[f"a post during {name}"] = Figures.of(seconds)
        posting.cancel()
