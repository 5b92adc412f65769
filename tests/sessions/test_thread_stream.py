import asyncio


def last_counts(socket, channel):
    return {m["data"]["id"]: m["data"] for m in socket.on(channel) if m["type"] == "counts"}


async def test_a_thread_carries_comments_and_counts_live_and_after_a_drop(site):
    ann = site.client("ann")
    post = (await ann.create_post("thread")).id
    channel, viewer = f"thread:{post}", await site.socket("bob")
    start = await viewer.subscribe(channel)
    await viewer.subscribe(f"counts:{post}")
    comment = (await ann.request("POST", f"/v1/posts/{post}/comments", {"body": "first"}))["id"]

    voter = await site.socket("cy", codec="msgpack")
    ballots = [(post, -1), (post, 1), (post, 1), (comment, -1), ("1", 1)]
    replies = await asyncio.gather(
        *(voter.command("vote", target=item, value=value) for item, value in ballots)
    )
    assert [reply["ok"] for reply in replies] == [True, True, True, True, False]

    def settled(socket):
        counts = last_counts(socket, channel)
        return [
            (counts.get(item, {}).get("score"), counts.get(item, {}).get("comments"))
            for item in (post, comment)
        ] == [(1, 1), (-1, 0)]

    await viewer.wait_for(lambda: settled(viewer))
    assert last_counts(viewer, channel)[post]["version"] > replies[2]["data"]["counted_after"]
    await viewer.wait_for(
        lambda: last_counts(viewer, f"counts:{post}") == {post: last_counts(viewer, channel)[post]}
    )

    resumed = await site.socket("bob")
    await resumed.subscribe(channel, start)
    await resumed.wait_for(lambda: settled(resumed) and resumed.on(channel)[-1]["type"] == "comment.created")
