"""Communities, comments and votes, as a test's steps."""

from feedline.content import counts

from .site import until


async def community(site, name, *members, **fields):
    backend = site.backend()
    await backend.request("PUT", f"/v1/communities/{name}", fields)
    for user in members:
        await backend.request("PUT", f"/v1/communities/{name}/members/{user}")


async def comment(client, post, body="a comment", parent=None, **fields):
    """Returns its id."""
    content = {"body": body, "parent_id": parent, **fields}
    return (await client.request("POST", f"/v1/posts/{post}/comments", content))["id"]


def vote(client, item, value=1):
    return client.request("PUT", f"/v1/votes/{item}", {"value": value})


def moderate(site, kind, item, status):
    return site.backend().request("PUT", f"/v1/{kind}s/{item}/status", {"status": status})


def thread(client, post, **query):
    return client.request("GET", f"/v1/posts/{post}/comments", query=query)


def flat(trees):
    return [each for tree in trees for each in (tree, *flat(tree["replies"]))]


async def counts_of(client, item, kind="post"):
    return (await client.request("GET", f"/v1/{kind}s/{item}"))["counts"]


async def counted(site):
    """Waits until all that was written has been added up."""

    async def none_is_left():
        return await site.nodes[0].database.read(counts.oldest_change) is None

    await until(none_is_left)


def shown_counts(messages):
    """What a client holds: for each item, the counts with the highest version."""
    states = [message["data"] for message in messages if message["type"] == "counts"]
    return {
        state["id"]: {name: value for name, value in state.items() if name != "id"}
        for state in sorted(states, key=lambda state: state["version"])
    }


def shown_scores(messages):
    return {item: state["score"] for item, state in shown_counts(messages).items()}


async def shows_scores(stream, channel, scores):
    await stream.wait_for(lambda: scores.items() <= shown_scores(stream.on(channel)).items())
