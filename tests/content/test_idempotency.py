import asyncio

from ..support.requests import refusal, send

CONFLICT = 409, "conflict"


async def test_a_key_makes_one_post(site):
    ann, bob = site.client("ann"), site.client("bob")
    posts = await asyncio.gather(
        *(site.client("ann").create_post(key, idempotency_key=key) for key in "kl" * 6), ann.create_post("k")
    )
    post = posts[0]
    assert posts[:-1] == posts[:2] * 6
    assert sorted(post.body for post in (await ann.home()).items) == ["k", "k", "l"]

    assert await refusal(ann.create_post("another body", idempotency_key="k")) == CONFLICT
    assert (await bob.create_post("k", idempotency_key="k")).author.id == "bob"
    assert (await site.backend("cy").create_post("k", idempotency_key="k")).author.id == "cy"

    await ann.edit_post(post.id, body="edited")
    assert await ann.create_post("k", idempotency_key="k") == post
    await ann.delete_post(post.id)
    assert await refusal(ann.create_post("k", idempotency_key="k")) == (410, "gone")
    assert len((await ann.home()).items) == 2


async def test_a_refused_request_does_not_use_up_its_key(site):
    ann = site.client("ann")
    assert await refusal(ann.create_post("", idempotency_key="k")) == (400, "invalid_request")
    assert (await ann.create_post("x", idempotency_key="k")).body == "x"


async def test_a_late_retry_of_a_foreign_id_does_not_undo_an_edit(site):
    backend = site.backend()

    async def status(key, body):
        content = f'{{"foreign_id": "x", "body": "{body}"}}'
        return (
            await send(site.url, "POST", "/v1/posts", content, backend.token, {"Idempotency-Key": key})
        ).status

    attempts = [("a", "one"), ("b", "one"), ("c", "two")]
    assert [await status(*attempt) for attempt in attempts] == [201, 200, 200]
    await backend.edit_post("ext:x", body="latest")
    assert [await status(*attempt) for attempt in attempts] == [201, 200, 200]
    assert (await backend.post("ext:x")).body == "latest"

    await backend.delete_post("ext:x")
    assert [await status(*attempt) for attempt in attempts] == [410] * 3


async def test_a_key_sends_one_app_message(site):
    socket = await site.socket("ann", channels=["app:x"])
    await socket.subscribe("app:x")
    backend = site.backend()

    positions = await asyncio.gather(
        *(site.backend().publish("app:x", None, idempotency_key="k") for _ in range(6))
    )
    assert await refusal(backend.publish("app:x", 1, idempotency_key="k")) == CONFLICT
    assert await refusal(backend.publish("app:y", None, idempotency_key="k")) == CONFLICT
    last = await backend.publish("app:x", "last")

    assert [message["position"] for message in await socket.take("app:x", 2)] == [*set(positions), last]
