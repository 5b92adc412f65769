"""The browser client's listings, threads, counts and votes, in Chromium."""

import asyncio
import itertools
from random import Random

import pytest

from ..support.browser import Relay, becomes, start, until_equal
from ..support.discussion import vote
from ..support.site import until
from .one_browser import *  # noqa: F403
from .one_browser import on_one_loop

pytestmark = [on_one_loop, pytest.mark.parametrize("deployment", ["sqlite"])]

BODIES = "view.getSnapshot().items.map((post) => post.body)"
OUTLINE = """(function outline(trees) {
    return trees.map((each) => [each.body, each.counts.score, outline(each.replies)]);
})(view.getSnapshot().comments)"""


async def comment(client, post, body, parent=None):
    return (await client.create_comment(post.id, body, parent_id=parent)).id


async def until_score(client, post, score):
    async def read():
        return (await client.post(post.id)).counts.score

    await until_equal(read, score)


async def open_view(page, expression):
    await page.evaluate(f"void (window.view = show(client.{expression}))")
    await becomes(
        page, "[view.getSnapshot().loading, client.connection.getSnapshot().state]", [False, "live"]
    )


def channels_of(site):
    return {name for session in site.sessions() for name in session.subscriptions}


async def test_listings_share_a_channel_and_a_ranked_one_takes_no_new_posts(site, page):
    alice = site.client("alice")
    await site.backend().request("PUT", "/v1/communities/pond", {})
    best, edited, deleted = [await alice.create_post(body, community="pond") for body in "abc"]
    await vote(alice, best.id)
    await until_score(alice, best, 1)
    await start(page, site.url, site.token("alice"))
    await open_view(page, "communityListing('pond', { sort: 'top' })")
    await page.evaluate("void (window.newest = show(client.communityListing('pond')))")

    await alice.create_post("d", community="pond")
    await alice.edit_post(edited.id, body="B")
    await alice.delete_post(deleted.id)
    await becomes(page, BODIES, ["a", "B"])
    await becomes(page, BODIES.replace("view", "newest"), ["d", "B", "a"])
    await becomes(page, "view.getSnapshot().items.map((post) => post.vote)", [1, 0])

    await page.evaluate("view.leave()")
    await alice.create_post("e", community="pond")
    await becomes(page, BODIES.replace("view", "newest"), ["e", "d", "B", "a"])
    await page.evaluate("newest.leave()")
    await until(lambda: not channels_of(site))


async def test_only_what_is_on_screen_has_live_counts(site, page):
    alice = site.client("alice")
    unseen, seen = [await alice.create_post(body) for body in "ab"]
    await start(page, site.url, site.token("bob"))
    await open_view(page, "userListing('alice')")
    await page.evaluate("(id) => view.setVisible([id])", seen.id)
    await until(lambda: channels_of(site) == {"user:alice", f"counts:{seen.id}"})

    scores = "view.getSnapshot().items.map((post) => post.counts.score)"
    await vote(alice, unseen.id, -1)
    await vote(alice, seen.id)
    await becomes(page, scores, [1, 0])
    assert await page.evaluate("view.history.at(-1).items[1] === view.history[1].items[1]")
    await page.evaluate("(id) => view.setVisible([id])", unseen.id)
    await becomes(page, scores, [1, -1])


async def test_a_vote_shows_at_once_counts_once_and_rolls_back(site, page):
    alice, bob = site.client("alice"), site.client("bob")
    post = await alice.create_post("a")
    await start(page, site.url, site.token("alice"))
    await open_view(page, "homeTimeline()")
    await page.evaluate("(id) => { window.cast = (value) => client.vote(id, value) }", post.id)
    now = "(({ vote, counts }) => [vote, counts.score])(view.getSnapshot().items[0])"

    async def scores_shown():
        scores = await page.evaluate(
            """view.history.splice(0, Infinity, view.getSnapshot())
                .flatMap(({ items }) => items[0]?.counts.score ?? [])"""
        )
        return [score for score, _ in itertools.groupby(scores)]

    async def counts_overtake_the_answer(route):
        assert await page.evaluate(now) == [1, 1]
        await page.evaluate(f"void listen('counts:{post.id}')")
        answer = await route.fetch()
        await page.wait_for_function("Object.values(heard)[0].length > 0")
        await route.fulfill(response=answer)

    await page.route("**/v1/votes/*", counts_overtake_the_answer, times=1)
    await page.evaluate("cast(1)")
    await vote(bob, post.id)
    await becomes(page, now, [1, 2])
    assert await scores_shown() == [0, 1, 2]

    await page.route("**/v1/votes/*", lambda route: route.abort(), times=1)
    assert await page.evaluate("cast(-1).catch((error) => error.code)") == "unreachable"
    assert await scores_shown() == [2, 0, 2]

    await page.evaluate("Promise.all([cast(0), cast(1), cast(-1)])")
    await vote(bob, post.id, -1)
    await becomes(page, now, [-1, -2])
    assert await scores_shown() == [2, 0, -2]

    # The same user votes in another tab, and then here.
    await vote(alice, post.id, 1)
    await becomes(page, "view.getSnapshot().items[0].counts.score", 0)
    await page.evaluate("cast(1)")
    assert await page.evaluate(now) == [1, 0]


async def test_switching_threads_while_voting_in_both_ends_on_the_true_scores(site, page):
    alice, bob = site.client("alice"), site.client("bob")
    posts = [await alice.create_post(body) for body in "ab"]
    items = [[post.id, await comment(bob, post, "c")] for post in posts]
    await start(page, site.url, site.token("alice"))
    switching = page.evaluate(
        """async (items) => {
            window.views = items.map(([post]) => client.thread(post));
            const votes = [];
            for (let turn = 0; turn < 24; turn++) {
                const view = show(views[turn % 2]);
                await new Promise((later) => setTimeout(later, (turn * 7) % 40));
                const value = turn < 22 ? (turn % 3) - 1 : [1, -1][turn % 2];
                votes.push(...items[turn % 2].map((id) => client.vote(id, value)));
                await Promise.all(turn < 22 ? votes.slice(0, -2) : votes);
                view.leave();
            }
            views.forEach(show);
        }""",
        items,
    )
    await asyncio.gather(switching, vote(bob, items[0][0]), vote(bob, items[1][1], -1))

    await until_score(alice, posts[0], 2)
    shown = """views.map((view) => view.getSnapshot()).flatMap(({ post, comments }) => [post, ...comments])
        .map((item) => item && [item.vote, item.counts.score])"""
    await becomes(page, shown, [[1, 2], [1, 1], [-1, -1], [-1, -2]])


async def test_a_thread_with_stubs_and_outages_equals_a_fresh_page(site, stack, page):
    random, alice = Random(5), site.client("alice")
    people = [alice, site.client("bob"), site.client("bob"), site.client("blocked")]
    await site.client("reader").block("blocked")
    post, live = await alice.create_post("a"), {}

    async def act(times):
        for _ in range(times):
            action = random.choice(["reply"] * 5 + ["edit", "delete", "vote"]) if live else "reply"
            target = random.choice([*live, *[None] * 3 * (action == "reply")])
            if action == "reply":
                writer = random.choice(people)
                live[await comment(writer, post, str(random.random()), target)] = writer
            elif action == "edit":
                await live[target].request("PATCH", f"/v1/comments/{target}", {"body": str(random.random())})
            elif action == "delete":
                await live.pop(target).request("DELETE", f"/v1/comments/{target}")
            else:
                await vote(alice, target)

    def outline(trees):
        return [[each["body"], each["counts"]["score"], outline(each["replies"])] for each in trees]

    async def agrees():
        await page.evaluate(
            """async function open() {
                const stubs = (all) => all.flatMap((each) => [each.more && each.id, ...stubs(each.replies)]);
                const { comments, hasMore } = view.getSnapshot();
                const ids = [...stubs(comments).filter(Boolean), ...(hasMore ? [null] : [])];
                await Promise.all(ids.map(view.loadMore));
                if (ids.length) await open();
            }"""
        )
        query = {"sort": "old", "depth": 50, "limit": 500}
        fresh = await site.client("reader").request("GET", f"/v1/posts/{post.id}/comments", query=query)
        return await page.evaluate(OUTLINE) == outline(fresh["items"])

    await act(30)
    relay = await stack.enter_async_context(Relay(site.url))
    await start(page, relay.url, site.token("reader"))
    await open_view(page, f"thread('{post.id}', {{ sort: 'old', depth: 2, limit: 2 }})")
    assert await page.evaluate("view.getSnapshot().hasMore")
    await act(20)
    await until(agrees)
    await act(30)
    await until(agrees)

    relay.cut()
    await act(20)
    await vote(alice, await comment(alice, post, "counted before it arrives"))
    await vote(alice, post.id)
    await until_score(alice, post, 1)
    relay.up = True
    await until(agrees)

    await alice.delete_post(post.id)
    await becomes(page, "[view.getSnapshot().post, view.getSnapshot().comments]", [None, []])


async def test_memory_is_bounded_and_what_was_dropped_can_be_had_again(site, page):
    alice, bodies = site.client("alice"), []

    async def post(count):
        for _ in range(count):
            bodies.insert(0, (await alice.create_post(str(len(bodies)))).body)

    await start(page, site.url, site.token("alice"))
    await open_view(page, "homeTimeline({ limit: 2, maxItems: 4 })")
    await post(7)
    await becomes(page, BODIES, bodies[:4])

    await page.evaluate("view.pause()")
    await post(9)
    await becomes(page, "view.getSnapshot().waiting", 9)
    assert await page.evaluate(BODIES) == bodies[9:13]
    await page.evaluate("view.resume()")
    await becomes(page, BODIES, bodies[:4])

    await post(1)
    await becomes(page, BODIES, bodies[:4])
    await page.evaluate("view.loadMore()")
    assert await page.evaluate(BODIES) == bodies
