import pytest


@pytest.mark.parametrize("kind", ["thread", "counts"])
async def test_a_channel_named_by_a_foreign_id_tells_of_the_deletion_though_the_name_is_reused(site, kind):
    backend, channel = site.backend(), f"{kind}:ext:story"
    first = await backend.create_post("first", foreign_id="story")
    position = (await backend.request("GET", "/v1/posts/ext:story/comments"))["position"]
    live, before_reuse, after_reuse, fresh = [await site.socket("ann") for _ in range(4)]
    await live.subscribe(channel, position)
    await backend.delete_post(first.id)
    await before_reuse.subscribe(channel, position)
    second = await backend.create_post("second", foreign_id="story")
    await after_reuse.subscribe(channel, position)
    await fresh.subscribe(channel)

    def told(socket):
        return [(message["type"], message["data"]["id"]) for message in socket.on(channel)]

    for socket in live, before_reuse, after_reuse:
        await socket.wait_for(lambda socket=socket: ("post.deleted", first.id) in told(socket))
    await fresh.wait_for(lambda: told(fresh) == [("counts", second.id)])
