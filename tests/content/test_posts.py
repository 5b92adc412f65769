import asyncio
from datetime import UTC, datetime

from ..support.requests import listed, refusal

MISSING = 404, "not_found"
FIELDS = {
    "title": "A title",
    "body": "<b>'; -- 😀\n",
    "url": "https://example.com/a?b=c",
    "media": [{"url": "/a.png", "alt": "A", "width": 1, "height": 2, "duration_seconds": 1.5}],
    "tags": ["b", "a"],
    "data": {"big": 2**64 - 1, "nul": "\0", "list": [None, 1.5, {"é": True}]},
}


async def test_a_post_keeps_every_field_through_edits(site):
    ann = site.client("ann")
    post = await ann.request("POST", "/v1/posts", FIELDS | {"kind": "link"})
    path = f"/v1/posts/{post['id']}"
    assert post == FIELDS | {
        "id": post["id"],
        "foreign_id": None,
        "author": {"id": "ann", "name": None, "avatar": None},
        "kind": "link",
        "community": None,
        "created_at": post["created_at"],
        "edited_at": None,
        "accepted_id": None,
        "counts": dict.fromkeys(["ups", "downs", "score", "comments", "views", "version"], 0),
        "status": "live",
        "labels": [],
    }
    assert await ann.request("PATCH", path, FIELDS) == post, "an edit that changes nothing is none"

    for name, value in {
        "title": None,
        "body": "new",
        "url": None,
        "media": [],
        "tags": [],
        "data": None,
    }.items():
        edited = await ann.request("PATCH", path, {name: value})
        assert edited["edited_at"] not in (None, post["edited_at"])
        post |= {name: value, "edited_at": edited["edited_at"]}
        assert edited == post == await site.client("bob").request("GET", path)

    await ann.delete_post(post["id"])
    for call in ann.post(post["id"]), ann.edit_post(post["id"], body="x"), ann.delete_post(post["id"]):
        assert await refusal(call) == MISSING
    assert (await ann.home()).items == []


async def test_a_foreign_id_names_one_post(site):
    as_ann = site.backend("ann")
    for name in "42", "ext:42", "a/b {c} 100% ?#😀":
        first = await as_ann.create_post(
            "one", title="T", foreign_id=name, created_at="2020-01-01T02:00:00+02:00"
        )
        assert (first.foreign_id, first.created_at) == (name, datetime(2020, 1, 1, tzinfo=UTC))

        again = await as_ann.create_post("two", foreign_id=name)
        assert (again.id, again.created_at, again.body, again.title) == (
            first.id,
            first.created_at,
            "two",
            None,
        )
        assert await site.client("bob").post(f"ext:{name}") == again
        assert await refusal(site.backend("bob").create_post("x", foreign_id=name)) == (409, "conflict")
        assert (await site.backend().create_post("moderated", foreign_id=name)).author.id == "ann"
        assert (await site.client("ann").edit_post(f"ext:{name}", body="three")).id == first.id

        await as_ann.delete_post(f"ext:{name}")
        assert await refusal(as_ann.post(f"ext:{name}")) == MISSING
        assert (await as_ann.create_post("anew", foreign_id=name)).id != first.id


async def test_a_foreign_id_sent_many_times_at_once_makes_one_post(site):
    posts = await asyncio.gather(
        *(site.backend("ann").create_post(f"{n}", foreign_id="x") for n in range(10))
    )
    assert list({post.id for post in posts}) == await listed(site.client("ann"), "/v1/home")
