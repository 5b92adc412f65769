import pytest
from feedline.clients import FeedlineError

from ..support.discussion import community, counted, moderate, vote
from ..support.pages import View, new_post


def retag(client, post, *tags):
    return client.request("PATCH", f"/v1/posts/{post}", {"tags": tags})


async def listed(client, path, **query):
    return [post["id"] for post in (await client.request("GET", path, query=query))["items"]]


async def test_a_tag_is_one_in_any_case_and_ranks_its_posts(site):
    ann, bob = site.client("ann"), site.client("bob")
    old = await ann.create_post("old", tags=["C#", "c#", "Cafe\u0301"])
    new = await new_post(ann, tags=["c#"])
    assert old.tags == ["C#", "Cafe\u0301"]
    assert await listed(bob, "/v1/tags/CAF%C3%89/posts") == [old.id]
    assert await listed(bob, "/v1/tags/C%23/posts", sort="top") == [new, old.id]

    await vote(bob, old.id)
    await counted(site)
    assert await listed(bob, "/v1/tags/C%23/posts", sort="top") == [old.id, new]

    await bob.request("PUT", "/v1/follows/tag/C%23")
    assert (await bob.request("GET", "/v1/follows/tag"))["items"] == [{"name": "c#"}]
    await bob.request("DELETE", "/v1/follows/tag/c%23")
    assert await listed(bob, "/v1/home") == []


async def test_a_post_enters_and_leaves_a_tag(site):
    ann = site.client("ann")
    post = await new_post(ann, tags=["other"])
    view = View(site, "bob", "/v1/tags/Python/posts", "tag:Python", lambda: new_post(ann, tags=["python"]))
    await view.check(retag(ann, post, "python", "other"), "post.created")
    await view.check(retag(ann, post, "PYTHON"), "post.updated")
    await view.check(retag(ann, post, "other"), "post.deleted")
    await view.check(retag(ann, post))


async def test_a_home_has_a_post_once_by_whichever_sources_it_comes(site):
    ann, bob = site.client("ann"), site.client("bob")
    await community(site, "news")
    for source in "tag/a", "tag/b", "community/news":
        await bob.request("PUT", f"/v1/follows/{source}")
    post = await new_post(ann)
    view = View(site, "bob", "/v1/home", "home", lambda: new_post(bob))
    await view.check(retag(ann, post, "a", "b"), "post.created")
    await view.check(retag(ann, post, "a"), "post.updated")
    await view.check(retag(ann, post, "b"), "post.updated")
    await view.check(retag(ann, post, "c"), "post.deleted")

    await bob.follow("ann")
    await view.check(retag(ann, post, "a"), "post.updated")
    await view.check(retag(ann, post), "post.updated")
    await view.check(new_post(ann, tags=["a", "b"], community="news"), "post.created")


@pytest.mark.parametrize("deployment", ["sqlite"])
@pytest.mark.parametrize("deleted", [True, False])
async def test_a_reader_who_was_away_drops_a_post_that_lost_its_tag_and_then_went(site, deleted):
    ann = site.client("ann")
    post = await new_post(ann, tags=["a"])
    page = await ann.request("GET", "/v1/tags/a/posts")
    await retag(ann, post)
    await (ann.delete_post(post) if deleted else moderate(site, "post", post, "removed"))

    socket = await site.socket("bob")
    await socket.subscribe("tag:a", page["position"])
    await socket.wait_for(lambda: socket.on("tag:a"))
    assert [(each["type"], each["data"]["id"]) for each in socket.on("tag:a")] == [("post.deleted", post)]


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_post_may_have_had_only_so_many_tags(site):
    ann = site.client("ann")
    batches = [[f"{batch}:{each}" for each in range(20)] for batch in range(10)]
    post = await new_post(ann, tags=batches[0])
    for tags in batches[1:]:
        await retag(ann, post, *tags)
    with pytest.raises(FeedlineError, match="at most 200 different `tags`"):
        await retag(ann, post, "one more")
    assert await listed(ann, "/v1/tags/9:0/posts") == [post]
    await retag(ann, post, *batches[0])
    await retag(ann, await new_post(ann), "one more")
