"""The daily jobs, which are run before each check: the recount of views, and the search for vote rings."""

import time
from collections import Counter
from functools import partial
from itertools import combinations, permutations

from feedline.content import rings

from . import actions, discussion, writing
from .model import BACKEND, USERS
from .pages import items_at

_BACKER_VOTES, _MEMBER_VOTES = 3, 10


async def recount_views(world):
    """Half of the time, the limit is one that the keenest viewers have just passed."""
    state = world.state
    totals = Counter(viewer for _, viewer in state.views)
    limit = max(1, max(totals.values(), default=0) - world.pick([0, 1]))
    client = world.client(BACKEND)
    # The limit is for one day, and the model knows nothing of days.
    if time.gmtime().tm_yday != world.day:
        return
    dropped = state.dropped_views | {pair for pair in state.views if totals[pair[1]] > limit}
    await world.nodes.run_job("views", max_daily_views=limit)
    await world.record(None, lambda state: state.dropped_views.update(dropped))

    for post in sorted({post for post, _ in state.views}):
        figures = await client.request("GET", f"/v1/posts/{post}/views")
        kept, lost = (sum(on == post for on, _ in pairs) for pairs in (state.views - dropped, dropped))
        days = [(day["views"], day["viewers"], day["dropped"]) for day in figures["days"]]
        assert (figures["views"], days) == (kept, [(kept, kept, lost)]), f"the views of {post} are wrong"


def _upvotes_among(state, members):
    """As (item, voter)."""
    return [
        (item, voter)
        for (item, voter), value in state.votes.items()
        if value == 1 and voter in members and state.author_of(item) in set(members) - {voter}
    ]


def _rings_in(state):
    """By their members, with their votes. With five people, every group can be tried."""
    given = Counter((voter, state.author_of(item)) for item, voter in _upvotes_among(state, USERS))
    received = {user: sum(given[voter, user] for voter in USERS) for user in USERS}
    backing = Counter(
        {pair: votes for pair, votes in given.items() if votes >= max(_BACKER_VOTES, received[pair[1]] / 20)}
    )

    def groups_in(users, sizes):
        return (frozenset(group) for size in sizes for group in combinations(users, size))

    def is_ring(group):
        return all(
            sum(backing[voter, user] for voter in group) >= max(_MEMBER_VOTES, received[user] / 2)
            for user in group
        ) and all(
            # The backing goes round if every part has some from the rest.
            any(backing[voter, user] for user in part for voter in group - part)
            for part in groups_in(group, range(1, len(group)))
        )

    found = list(filter(is_ring, groups_in(USERS, range(2, len(USERS) + 1))))
    return {
        group: sum(backing[pair] for pair in permutations(group, 2))
        for group in found
        if not any(group < other for other in found)
    }


async def _checked_rings(world):
    """Their ids, by their members."""
    listed = await items_at(world, BACKEND, "/v1/rings")
    held = {frozenset(ring["members"]): (ring["status"], ring["votes"]) for ring in listed}
    assert (held, len(listed)) == (world.state.rings_found, len(held)), "the vote rings are wrong"
    return {frozenset(ring["members"]): ring["id"] for ring in listed}


async def _search_for_rings(world):
    known, found = world.state.rings_found, _rings_in(world.state)
    ruled = {group: ring for group, ring in known.items() if ring[0] != "open"}
    dismissed = {group: ring for group, ring in ruled.items() if ring[0] == "dismissed"}
    now = ruled | {group: ("open", votes) for group, votes in found.items()} | dismissed
    await world.nodes.run_job("rings")
    await world.record(None, lambda state: setattr(state, "rings_found", now))


async def _rule_on_ring(world, ids):
    state, writer = world.state, world.nodes.writer
    group = world.pick(sorted((group for group in ids if state.rings_found[group][0] == "open"), key=sorted))
    status = world.pick(["open", "dismissed", "reversed", "reversed"])
    taken = _upvotes_among(state, group) if status == "reversed" else []
    if status == "reversed":
        assert await rings.reverse(writer, ids[group]) == len(taken)
    elif status == "dismissed":
        await writer.submit(rings.rule, (ids[group], status))

    def change(state):
        state.rings_found[group] = status, state.rings_found[group][1]
        state.votes = {key: value for key, value in state.votes.items() if key not in taken}

    await world.record(None, change)


async def run_daily(world):
    await world.nodes.store_views(len(world.state.views))
    await _checked_rings(world)
    await world.play([recount_views, _search_for_rings])
    await world.play([partial(_rule_on_ring, ids=await _checked_rings(world))])


async def collude(world):
    """Two or three people each upvote all that the next has written, which is made enough for a ring."""
    groups = list(combinations(USERS, world.pick([2, 2, 3])))
    unblocked = [each for each in groups if world.state.blocks.isdisjoint(permutations(each, 2))]
    members = world.pick(unblocked or groups)
    pairs = list(zip(members, members[1:] + members[:1], strict=True))

    def shown(voter, author):
        state = world.state
        own = [item for item in (*state.posts, *state.comments) if state.author_of(item) == author]
        return [item for item in own if state.shows(voter, item)]

    lacking = [author for voter, author in pairs for _ in range(_MEMBER_VOTES - len(shown(voter, author)))]
    await world.play([partial(actions.post, author=author, verdict=writing.ALLOW) for author in lacking])
    upvote = partial(discussion.cast, value=1)
    await world.play([partial(upvote, voter=pair[0], item=item) for pair in pairs for item in shown(*pair)])
