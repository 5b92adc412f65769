"""One node dies or freezes, and the other goes on."""

import asyncio
import signal

import pytest
from feedline.clients import FeedlineError

from .proxy import Proxy
from .rig import until

ALL_LANES = 8
SYNC = b"S\0\0\0\4"


async def test_a_node_is_killed(rig):
    survivor, victim = rig.nodes
    assert victim.stop(signal.SIGKILL) == -signal.SIGKILL
    await rig.listeners[1].socket.closed()
    await rig.flows(survivor)
    await rig.metric_reaches(ALL_LANES, "lanes_held", survivor)
    await rig.on_path("redis", survivor)
    assert rig.failures["unreachable"]

    await asyncio.to_thread(victim.start)
    await rig.listeners[1].connect()
    await rig.verify()


async def test_the_holder_of_some_lanes_is_frozen(rig):
    survivor, holder = rig.nodes
    await rig.metric_reaches(1, "lanes_held", holder, kind="followers")
    holder.freeze()
    await rig.metric_reaches(ALL_LANES, "lanes_held", survivor)
    await rig.on_path("redis", survivor)
    await rig.flows(survivor)

    # It wakes believing that it still holds them.
    holder.thaw()
    await rig.verify()


def before_the_commit(wire, data):
    return 0 if b"fateful" in wire.sent and b"COMMIT" in data else None


def after_the_commit(wire, data):
    return len(data) if b"fateful" in wire.sent and b"COMMIT" in data else None


def inside_a_statement(wire, data):
    """PostgreSQL is then not idle, and none of its timeouts applies."""
    return len(data) - len(SYNC) if b"fateful" in data and data.endswith(SYNC) else None


@pytest.mark.parametrize(
    ("moment", "state"),
    [(before_the_commit, "idle in transaction"), (inside_a_statement, "active"), (after_the_commit, None)],
)
async def test_a_node_is_frozen_in_mid_commit(start_rig, postgres, redis, stack, moment, state):
    database, proxy = postgres.new_database(), await stack.enter_async_context(Proxy(postgres.port))
    rig = await start_rig(redis.url, database=database, second_database=proxy.before(database))
    survivor, victim = rig.nodes
    stalled = []

    def freeze_at_the_moment(wire, data):
        if not stalled and (count := moment(wire, data)) is not None:
            victim.freeze()
            stalled.append(wire)
            return count

    def post(node):
        return rig.site.client("eve", url=node.url).create_post("fateful", idempotency_key="once")

    proxy.stall_after = freeze_at_the_moment
    first_try = asyncio.create_task(post(victim))
    await until(lambda: stalled)
    if state:
        holders = (
            "SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE relation = 'head'::regclass"
            f" AND state = '{state}' AND wait_event = 'ClientRead' AND state_change < now() - interval '1 s'"
        )
        await until(lambda: asyncio.to_thread(postgres.sql, holders, database))
    await rig.flows(survivor)
    retried = await post(survivor)

    stalled[0].resume()
    victim.thaw()
    (outcome,) = await asyncio.gather(first_try, return_exceptions=True)
    if isinstance(outcome, FeedlineError):
        assert (outcome.status, bool(state)) == (503, True)
    else:
        # A node tries again by itself only if it had not yet asked to commit.
        assert (outcome.id, moment is before_the_commit) == (retried.id, False)
    await rig.verify()
    assert [post.id for post in (await rig.site.client("eve").posts_by("eve")).items] == [retried.id]
