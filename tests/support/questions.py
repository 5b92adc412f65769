"""Questions and reputation, as a test's steps."""


async def ask(client):
    """Returns its id."""
    return (await client.request("POST", "/v1/posts", {"kind": "question", "title": "How?"}))["id"]


def accept(client, post, answer):
    return client.request("PUT", f"/v1/posts/{post}/accepted", {"comment_id": answer})


async def reputation(client, user):
    return (await client.request("GET", f"/v1/users/{user}"))["reputation"]


async def ledger(client, user):
    """Every entry, oldest first, read in small pages."""
    entries, after = [], None
    while True:
        page = await client.request("GET", f"/v1/users/{user}/reputation", query={"limit": 3, "after": after})
        entries += page["items"]
        if not (after := page["next"]):
            return entries[::-1]
