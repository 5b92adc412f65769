"""The routes that read. No row repeats a request unless it says `again`, or the route has no input."""

import asyncio
import random
from functools import partial

from feedline.clients import BlockingClient

from .records import WORDS


def full(page, _=None):
    return len({item.id for item in page.items}) == 20 and page.next


def newest_first(page, _=None):
    ids = [int(item.id) for item in page.items]
    return ids and ids == sorted(set(ids), reverse=True)


def _in_order(sort):
    def is_right(page, _):
        scores = [post.counts.score for post in page.items]
        return {"new": newest_first(page), "top": scores == sorted(scores, reverse=True), "hot": scores}[sort]

    return is_right


def _none_blocked(page, _):
    return not {"loud", "user1", "user3"} & {post.author.id for post in page.items}


def _count(trees):
    return sum(1 + _count(tree.replies) for tree in trees)


async def _scroll(site, name, fetch, key="id"):
    """Each call goes on from the last, and starts again if the list ends."""
    seen, after = set(), None

    def is_new(page, _):
        nonlocal seen, after
        keys = {getattr(item, key) for item in page.items}
        right = keys and not keys & seen
        seen, after = seen | keys if page.next else set(), page.next
        return right

    await site.time(f"{name}, scrolling", lambda _: fetch(after=after), is_new)


async def homes(site):
    time, picky, avid = site.time, site.user("picky"), site.user("avid")
    for sort in "new", "hot":
        name = f"GET /v1/home {sort}"
        await time(name, lambda _, sort=sort: site.reader().home(sort=sort), full)
        for user, who in (site.reader(), "again"), (picky, "many blocks"), (avid, "most follows"):
            await time(f"{name}, {who}", lambda _, user=user, sort=sort: user.home(sort=sort), full)
        await time(f"{name}, one follow", lambda n, sort=sort: site.user(f"fan{n}").home(sort=sort), full)
        await _scroll(site, name, partial(site.reader().home, sort=sort, limit=100))
        await _scroll(site, f"{name}, many blocks", partial(picky.home, sort=sort))


async def listings(site):
    time, picky = site.time, site.user("picky")
    routes = {
        "users/{id}": ("posts_by", "user"),
        "communities/{name}": ("posts_in", "place"),
        "tags/{name}": ("posts_tagged", "tag"),
    }
    for route, (method, prefix) in routes.items():
        for sort, period in ("new", "all"), ("hot", "all"), ("top", "all"), ("top", "week"):
            name = f"GET /v1/{route}/posts {sort}{' week' * (period == 'week')}"

            def fetch(user, number, method=method, prefix=prefix, sort=sort, period=period, **paging):
                return getattr(user, method)(f"{prefix}{number}", sort=sort, period=period, **paging)

            await time(name, lambda n, fetch=fetch: fetch(site.reader(), n), _in_order(sort), range(8))
            await _scroll(site, name, partial(fetch, site.reader(), 0, limit=100))
            if prefix != "user":
                await time(f"{name}, many blocks", partial(fetch, picky), _none_blocked, [0, *range(2, 8)])

    for sort in "new", "hot", "top":
        await time(
            f"GET /v1/tags/{{name}}/posts {sort}, all hidden",
            lambda _, sort=sort: picky.posts_tagged("flood", sort=sort),
            lambda page, _: not page.items,
        )
        await time(
            f"GET /v1/communities/{{name}}/posts {sort}, top hidden",
            lambda _, sort=sort: picky.posts_in("place1", sort=sort),
            lambda page, _: full(page) and all(post.author.id != "loud" for post in page.items),
        )
    reader, viral = site.reader(), await site.id_of("viral")

    async def vote(number):
        await site.user(f"voter{number}").vote(viral, 1)
        await asyncio.sleep(0.25)

    for sort, period in ("hot", "all"), ("top", "week"):
        await time(
            f"GET /v1/communities/{{name}}/posts {sort} {period}, after a vote",
            lambda _, sort=sort, period=period: reader.posts_in("place0", sort=sort, period=period),
            lambda page, _: viral in [post.id for post in page.items],
            [f"{sort}{number}" for number in range(5)],
            before=vote,
        )
    name = "GET /v1/communities/{name}/comments"
    await time(name, lambda n: site.reader().comments_in(f"place{n}"), newest_first, range(5))
    await time(f"{name}, many blocks", lambda n: picky.comments_in(f"place{n}"), newest_first, range(3))
    await _scroll(site, name, partial(reader.comments_in, "place0"))


async def threads(site):
    time, thread, name = site.time, await site.id_of("thread"), "GET /v1/posts/{id}/comments"
    reader, writer = site.user("visitor"), site.user("writer")

    def is_full(page, _):
        return _count(page.items) == 200

    for sort in "best", "top", "new", "old", "trending":
        await time(
            f"{name} {sort}, after a comment",
            lambda _, sort=sort: reader.comments_on(thread, sort=sort),
            is_full,
            range(5),
            before=lambda _: writer.create_comment(thread, "One more"),
        )
    await time(f"{name}, again", lambda _: reader.comments_on(thread), is_full)
    await time(f"{name}, its writer", lambda _: writer.comments_on(thread), is_full)
    await time(f"{name}, many blocks", lambda _: site.user("picky").comments_on(thread), lambda p, _: p.items)
    await _scroll(site, name, partial(reader.comments_on, thread, limit=50))
    stubs = [tree.more.after for tree in (await reader.comments_on(thread, sort="old")).items if tree.more]
    await time(
        f"{name}, more", lambda after: reader.comments_on(thread, after=after), lambda p, _: p.items, stubs
    )
    await time(
        f"{name}, usual", lambda n: site.backend.comments_on(f"ext:p{n}"), lambda p, _: p.items, range(7)
    )

    def is_named(item, name):
        return item.foreign_id == name

    def anywhere(prefix, count):
        return [f"{prefix}{number}" for number in random.sample(range(count), 20)]

    posts = await time(
        "GET /v1/posts/{id}",
        lambda name: site.backend.post(f"ext:{name}"),
        is_named,
        anywhere("p", site.size.posts),
        needed=True,
    )
    await time(
        "GET /v1/comments/{id}",
        lambda name: reader.comment(f"ext:{name}"),
        is_named,
        anywhere("t", site.size.thread),
    )
    ids = [await site.id_of("viral"), *(post.id for post in posts)]
    await time("GET /v1/votes", lambda n: site.user(f"fan{n}").votes(ids), lambda votes, _: votes[ids[0]])
    await time("GET /v1/held/posts", lambda _: site.backend.held_posts(), newest_first)
    await time("GET /v1/held/posts, one's own", lambda _: site.user("user0").held_posts(), newest_first)


async def people(site):
    time, backend, picky = site.time, site.backend, site.user("picky")

    def some(page, _):
        return page.items

    await time("GET /v1/users/{id}", lambda n: site.reader().user(f"user{n}"), lambda user, _: user.followers)
    await time(
        "GET /v1/users/{id}, many blocks", lambda _: picky.user("star"), lambda user, _: user.followers
    )
    for user, who in (site.reader(), ""), (picky, ", many blocks"):
        await _scroll(site, f"GET /v1/users/{{id}}/followers{who}", partial(user.followers, "star"))
        await _scroll(site, f"GET /v1/users/{{id}}/following{who}", partial(user.following, "avid"))
    await _scroll(site, "GET /v1/users/{id}/reputation", partial(backend.reputation, "user0"), "created_at")
    await _scroll(site, "GET /v1/communities/{name}/members", partial(backend.members, "club"))
    await _scroll(site, "GET /v1/blocks", picky.blocks)
    await _scroll(site, "GET /v1/mutes", picky.mutes)
    await time("GET /v1/follows/community", lambda _: site.reader().followed_communities(), some)
    await time("GET /v1/follows/tag", lambda _: site.reader().followed_tags(), some)
    await time(
        "GET /v1/follows/tag, most follows",
        lambda _: site.user("avid").followed_tags(),
        lambda p, _: not p.items,
    )
    await time(
        "GET /v1/follows/{kind}/{name}",
        lambda _: site.reader().follow_of("star"),
        lambda f, _: f.name == "star",
    )
    await time("GET /v1/communities", lambda _: backend.communities(), some)
    await time("GET /v1/communities/{name}", lambda n: backend.community(f"place{n}"), lambda c, _: c.title)
    await time("GET /v1/rings", lambda _: backend.rings(), lambda page, _: not page.items)
    with_blocking = BlockingClient(site.url, site.token("reader1"))
    await time("BlockingClient.home", lambda _: asyncio.to_thread(with_blocking.home().page), full)


async def searches(site):
    def holds_words(page, text):
        found = [f"{post.title} {post.body}".split() for post in page.items if post.kind != "question"]
        return page.items and all(word in words for words in found for word in text.split())

    kinds = {
        "a common word": WORDS[:20],
        "a rare word": WORDS[500:520],
        "three common words": [" ".join(random.sample(WORDS[:12], 3)) for _ in range(20)],
    }
    for kind, texts in kinds.items():
        await site.time(
            f"POST /v1/search, {kind}", lambda text: site.reader().search(text), holds_words, texts
        )
    await site.time("POST /v1/search, many blocks", site.user("picky").search, holds_words, WORDS[:20])
    await _scroll(site, "POST /v1/search", partial(site.reader().search, WORDS[0]))

    posts = (await site.backend.posts_in("place2")).items
    await site.time(
        "GET /v1/search, a whole post",
        lambda post: site.backend.request("GET", "/v1/search", query={"q": post.body}),
        lambda page, _: page["items"],
        posts,
    )
    await site.time(
        "GET /v1/search/duplicates",
        lambda post: site.backend.duplicates(post.title[:-2]),
        lambda p, _: p.items,
        posts,
    )
