"""The bell."""

from functools import partial

from ...content import notification_rows, notifications
from ...protocol.models import Paging
from ...protocol.notifications import NotificationPage, ReadMark, Unread
from ...store.log import read_head
from .call import Call
from .routes import Routes

routes = Routes()


@routes("GET", "/v1/notifications", "read")
async def list_notifications(call: Call, query: Paging) -> NotificationPage:
    """The caller's notifications, newest first, and how many are unread."""
    return await call.node.notifications.page(call.caller.require_user(), query)


@routes("GET", "/v1/notifications/unread", "read")
async def count_unread(call: Call) -> Unread:
    """How many of the caller's notifications are unread, up to 1,000."""
    return Unread(await call.node.database.read(notification_rows.unread, call.caller.require_user()))


@routes("PUT", "/v1/notifications/read", "read")
async def mark_read(call: Call, body: ReadMark) -> Unread:
    """Marks notifications read, and tells how many are still unread."""
    user, database = call.caller.require_user(), call.node.database
    ids, through = list(map(int, body.ids or ())), int(body.through or 0)
    if body.ids is None and body.through is None:
        through = (await database.read(read_head)).seq
    while await database.write(partial(notifications.mark_read, user=user, ids=ids, through=through)):
        ids = []
    return await count_unread(call)
