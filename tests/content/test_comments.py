import asyncio

from feedline.store import tables
from sqlalchemy import select

from ..support.discussion import comment, counted, counts_of, flat, moderate, thread, vote
from ..support.requests import refusal

MISSING = 404, "not_found"


async def test_a_blank_stays_while_it_has_replies_and_goes_with_the_last(site):
    ann, bob = site.client("ann"), site.client("bob")
    post, chain = (await ann.create_post("x")).id, [None]
    for body in "abcd":
        chain.append(await comment(ann, post, body, chain[-1]))
    _, a, b, c, d = chain
    beside = await comment(ann, post, "e", a)
    await vote(bob, a)

    async def outline():
        """With `-` for a blank. The post counts its live comments, and a comment its live replies."""
        await counted(site)
        nodes = flat((await thread(bob, post, sort="old"))["items"])
        live = [node for node in nodes if not node["deleted"]]
        assert (await counts_of(bob, post))["comments"] == len(live)
        for node in nodes:
            if node in live:
                assert node["counts"]["comments"] == sum(each in live for each in node["replies"])
            else:
                assert (node["body"], node["author"], any(node["counts"].values())) == ("", None, False)
        return "".join(node["body"] or "-" for node in nodes)

    for item, status, expected in [
        (a, "deleted", "-bcde"),
        (c, "removed", "-b-de"),
        (b, "deleted", "---de"),
        (d, "held", "-e"),
        (d, "live", "---de"),
        (beside, "deleted", "---d"),
        (d, "deleted", ""),
        (c, "live", "--c"),
    ]:
        if status == "deleted":
            await ann.request("DELETE", f"/v1/comments/{item}")
            assert await refusal(moderate(site, "comment", item, "live")) == MISSING
        else:
            await moderate(site, "comment", item, status)
        assert await outline() == expected


async def test_only_its_author_reads_what_is_held_and_only_the_backend_what_is_removed(site):
    ann = site.client("ann")
    readers = {"backend": site.backend(), "ann": ann, "bob": site.client("bob")}
    post = (await ann.create_post("x")).id
    for kind, item in ("comment", await comment(ann, post)), ("post", post):
        for status, allowed in ("held", ["backend", "ann"]), ("removed", ["backend"]), ("live", readers):
            assert (await moderate(site, kind, item, status))["status"] == status
            for name, reader in readers.items():
                read = reader.request("GET", f"/v1/{kind}s/{item}")
                assert (await read)["status"] == status if name in allowed else await refusal(read) == MISSING


async def test_a_foreign_id_names_one_comment(site):
    as_ann = site.backend("ann")
    await as_ann.create_post("x", foreign_id="p")
    await as_ann.create_post("x", foreign_id="other")
    sent = (
        comment(as_ann, "ext:p", f"{n}", foreign_id="c", created_at="2020-01-01T00:00:00Z") for n in range(5)
    )
    (first,) = set(await asyncio.gather(*sent))
    assert await comment(as_ann, "ext:p", "again", foreign_id="c") == first
    reply = await comment(site.client("bob"), "ext:p", "reply", "ext:c")
    assert (await vote(as_ann, "ext:c"))["id"] == first
    assert (await as_ann.request("GET", "/v1/votes", query={"ids": "ext:c"}))["votes"] == {"ext:c": 1}

    (tree,) = (await thread(as_ann, "ext:p"))["items"]
    assert (tree["body"], tree["foreign_id"], tree["created_at"]) == ("again", "c", "2020-01-01T00:00:00Z")
    assert [(each["id"], each["path"]) for each in tree["replies"]] == [(reply, [first])]
    for clash in (
        comment(site.backend("bob"), "ext:p", foreign_id="c"),
        comment(as_ann, "ext:other", foreign_id="c"),
        comment(as_ann, "ext:p", foreign_id="p"),
        as_ann.create_post("x", foreign_id="c"),
    ):
        assert await refusal(clash) == (409, "conflict")

    await as_ann.request("DELETE", "/v1/comments/ext:c")
    assert await refusal(as_ann.request("GET", "/v1/comments/ext:c")) == MISSING
    assert await comment(as_ann, "ext:p", foreign_id="c") != first


async def test_a_comment_is_made_once_for_its_idempotency_key(site):
    anns = [site.client("ann"), site.client("ann")]
    post, other = [(await anns[0].create_post("x")).id for _ in range(2)]

    def attempt(n=0, post=post, body="once"):
        return anns[n % 2].request("POST", f"/v1/posts/{post}/comments", {"body": body}, idempotency_key="k")

    answers = await asyncio.gather(*map(attempt, range(10)))
    assert answers == [await attempt()] * 10
    await counted(site)
    assert len((await thread(anns[0], post))["items"]) == (await counts_of(anns[0], post))["comments"] == 1
    assert await refusal(attempt(body="twice")) == await refusal(attempt(post=other)) == (409, "conflict")
    await anns[0].request("DELETE", f"/v1/comments/{answers[0]['id']}")
    assert await refusal(attempt()) == (410, "gone")


async def test_deleted_text_leaves_the_database_and_a_post_takes_its_comments_with_it(site):
    ann = site.client("ann")
    post = (await ann.create_post("x")).id
    first = await comment(ann, post, "secret one")
    await ann.request("PATCH", f"/v1/comments/{first}", {"body": "secret two"})
    second = await comment(ann, post, "secret three", first)
    await vote(ann, second)
    await moderate(site, "comment", second, "held")
    await ann.request("PATCH", f"/v1/comments/{second}", {"body": "secret four"})

    def words(connection):
        rows = str(
            [(*row,) for table in tables.metadata.sorted_tables for row in connection.execute(select(table))]
        )
        return [word for word in ("one", "two", "three", "four") if f"secret {word}" in rows]

    read = site.nodes[0].database.read
    assert await read(words) == ["one", "two", "three", "four"]
    await ann.request("DELETE", f"/v1/comments/{first}")
    assert await read(words) == ["three", "four"]
    await ann.delete_post(post)
    assert (
        await read(words)
        == await read(lambda connection: list(connection.execute(select(tables.votes))))
        == []
    )
    assert await refusal(site.backend().request("GET", f"/v1/comments/{second}")) == MISSING
