"""The bell, as a test's steps."""

import base64

import standardwebhooks
from aiohttp import web
from feedline.content import bell
from feedline.store import readers, tables
from feedline.store.dialects import insert_many
from sqlalchemy import func, select

from .site import until

WEBHOOK_SECRET = "whsec_" + base64.b64encode(b"a secret for webhooks in tests").decode()


def follow(client, source, notify="all"):
    return client.request("PUT", f"/v1/follows/{source.replace(':', '/')}", {"notify": notify})


def add_fans(connection, source, count):
    """Followers with the bell on, put straight into the database."""
    fans = [f"fan{number:06}" for number in range(count)]
    rows = [(fan, "follow", tables.OPEN, source, -1, 0, "all", 0, -1) for fan in fans]
    insert_many(connection, tables.relations, tables.relations.c.keys(), rows)
    return fans


def rows_in(connection, table):
    return connection.scalar(select(func.count()).select_from(table))


def is_quiet(connection):
    """An announcement whose post is not live is never due."""
    announcements = tables.bell.announcements
    under_way = select(announcements).where(announcements.c.due_at < tables.OPEN)
    return not bell.has_news(connection) and not connection.execute(under_way).first()


async def rung(site):
    """Waits until everyone has been told of all that was written."""
    await until(lambda: site.nodes[0].database.read(is_quiet))


async def told(site, user):
    """The excerpts on the user's page, oldest first. None has been read, so the counts must agree."""
    client = site.client(user)
    page = await client.request("GET", "/v1/notifications", query={"limit": 100})
    assert await client.request("GET", "/v1/notifications/unread") == {"unread": len(page["items"])}
    assert page["unread"] == len(page["items"])
    return [each["excerpt"] for each in reversed(page["items"])]


def excerpts(messages):
    return [message["data"]["excerpt"] for message in messages]


class PushReceiver:
    def __init__(self):
        self.status = 204
        # Each call's id and data, by the status that it got.
        self.taken, self.refused = [], []

    async def start_site(self, start_site, aiohttp_server):
        app = web.Application()
        app.router.add_post("/push", self._receive)
        url = str((await aiohttp_server(app)).make_url("/push"))
        site = await start_site(push_url=url, webhook_secret=WEBHOOK_SECRET)
        await until(lambda: site.nodes[0].database.read(readers.position_of, "pushes"))
        return site

    async def _receive(self, request):
        message = standardwebhooks.Webhook(WEBHOOK_SECRET).verify(await request.read(), dict(request.headers))
        assert message["type"] == "notification.created"
        calls = self.taken if self.status == 204 else self.refused
        calls.append((request.headers["webhook-id"], message["data"]))
        return web.Response(status=self.status)

    def pushed_to(self, user):
        """Calls are made side by side, so they are put in order here."""
        own = [data["notification"] for _, data in self.taken if user in data["users"]]
        return [each["excerpt"] for each in sorted(own, key=lambda each: int(each["id"]))]
