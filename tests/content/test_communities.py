import pytest
from feedline.clients import FeedlineError

from ..support.discussion import comment, community, counted, shows_scores, vote
from ..support.requests import listed, refusal

FORBIDDEN, MISSING = (403, "forbidden"), (404, "not_found")


async def test_the_backend_manages_communities_and_people_follow_them(site):
    ann, backend, path = site.client("ann"), site.backend(), "/v1/communities/news"
    assert await refusal(ann.request("PUT", path, {})) == FORBIDDEN
    for call in ann.create_post("x", community="news"), ann.request("PUT", "/v1/follows/community/news"):
        assert await refusal(call) == MISSING

    await community(site, "news", title="News", rules="Be kind")
    await community(site, "news", title="Daily news")
    await community(site, "club", "bob", private=True)
    assert await refusal(ann.request("PUT", "/v1/communities/club/members/ann")) == FORBIDDEN
    assert await listed(backend, "/v1/communities/club/members") == ["bob"]
    for _ in range(2):
        await ann.request("PUT", "/v1/follows/community/news")

    news = {"name": "news", "title": "Daily news", "rules": "Be kind", "private": False, "followers": 1}
    assert await ann.request("GET", path) == news
    for listing in "/v1/communities", "/v1/follows/community":
        assert (await ann.request("GET", listing))["items"] == [news]


async def test_a_post_with_several_sources_is_in_home_once(start_site):
    site = await start_site(celebrity_threshold=2)
    ann, live = site.client("ann"), await site.socket("ann")
    await community(site, "news")
    await site.client("fan").follow("star")
    for source in "user/bob", "user/star", "community/news":
        await ann.request("PUT", f"/v1/follows/{source}")
    start = await live.subscribe("home")
    authors = "bob", "star", "ann", "stranger"
    ids = [(await site.client(author).create_post("x", community="news")).id for author in authors]

    late = await site.socket("ann")
    await late.subscribe("home", start)
    for socket in live, late:
        assert [event["data"]["id"] for event in await socket.take("home", 4)] == ids
    for sort in "new", "hot":
        assert await listed(ann, "/v1/home", sort=sort, limit=3) == ids[::-1]


@pytest.mark.parametrize("how", ["never a member", "membership ended", "turned private"])
async def test_a_private_community_is_out_of_every_page_stream_and_count(start_site, how):
    site = await start_site(public=True)
    ann, bob = site.client("ann"), site.client("bob")
    await community(
        site, "club", "ann", *["bob"][: how == "membership ended"], private=how != "turned private"
    )
    await bob.follow("ann")
    start = (await bob.home()).position
    post = (await ann.create_post("early", community="club")).id
    reply = await comment(ann, post, "early")
    closed = {"community:club": FORBIDDEN, "comments:club": FORBIDDEN}
    closed |= {f"thread:{post}": MISSING, f"counts:{post}": MISSING}
    pages = {f"/v1/communities/club/{rest}": FORBIDDEN for rest in ("posts", "posts?sort=hot", "comments")}
    pages |= dict.fromkeys(
        [f"/v1/posts/{post}", f"/v1/posts/{post}/comments", f"/v1/comments/{reply}"], MISSING
    )
    listings = [("/v1/users/ann/posts", sort) for sort in ("new", "hot", "top")]
    homes = [("/v1/home", sort) for sort in ("new", "hot")]

    live, member = await site.socket("bob"), await site.socket("ann")
    await member.subscribe(f"thread:{post}")
    if was_in := how != "never a member":
        await bob.request("PUT", "/v1/follows/community/club")
        for path in pages:
            await bob.request("GET", path)
        for path, sort in listings + homes:
            assert await listed(bob, path, sort=sort) == [post]
    for channel in "home", "user:ann", *(closed if was_in else ()):
        await live.subscribe(channel)
    await site.backend().request("DELETE", "/v1/communities/club/members/bob")
    await community(site, "club", private=True)

    await ann.create_post("secret", community="club")
    await ann.edit_post(post, body="secret")
    await comment(ann, post, "secret")
    await vote(ann, post)
    await counted(site)
    await shows_scores(member, f"thread:{post}", {post: 1})
    sentinel = (await ann.create_post("sentinel")).id

    late, signed_out = await site.socket("bob"), await site.socket()
    for socket, channel in (late, "home"), (late, "user:ann"), (signed_out, "user:ann"):
        await socket.subscribe(channel, start)
        await socket.wait_for(lambda s=socket, c=channel: sentinel in str(s.on(c)))
        assert [m["data"]["id"] for m in socket.on(channel) if "data" in m] == [sentinel]
    await live.wait_for(lambda: all(sentinel in str(live.on(channel)) for channel in ("home", "user:ann")))
    if was_in:
        await live.wait_for(lambda: sum(m["type"] == "unsubscribed" for m in live.messages) == len(closed))
        assert all("refresh" in str(live.on(channel)) for channel in ("home", "user:ann"))
    assert "secret" not in str(live.messages) and "'ups': 1" not in str(live.messages)

    for client, socket, lists in (bob, late, listings + homes), (site.client(), signed_out, listings):
        for path, refused in pages.items():
            assert await refusal(client.request("GET", path)) == refused
        for path, sort in lists:
            assert await listed(client, path, sort=sort) == [sentinel]
        for channel, (_, code) in closed.items():
            for since in None, start:
                assert (await socket.command("subscribe", channel=channel, since=since))["error"][
                    "code"
                ] == code
    for write in bob.create_post("x", community="club"), bob.request("PUT", "/v1/follows/community/club"):
        assert await refusal(write) == FORBIDDEN
    with pytest.raises(FeedlineError, match="no post"):
        await site.event_stream("bob", f"thread:{post}")
    assert len(await listed(ann, "/v1/communities/club/posts")) == 2
