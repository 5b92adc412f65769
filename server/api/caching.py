"""HTTP caching for pages that are the same for many readers."""

from contextlib import suppress

from aiohttp import hdrs, web
from sqlalchemy import Connection, bindparam, exists, select

from ...content.items import COMMENTS_REFRESHED
from ...feeds.renditions import Rendered, render
from ...protocol.errors import Refusal
from ...protocol.names import EVERYONE, access_source
from ...protocol.position import Position
from ...store.dialects import among
from ...store.tables import event_sources, events
from .call import Call

_DAY_SECONDS = 24 * 3600

_RESUMES_QUIETLY = select(
    exists().where(events.c.seq == bindparam("seq"), events.c.tag == bindparam("tag"))
    & ~exists().where(among("sources", event_sources.c.source), event_sources.c.seq > bindparam("seq"))
)


async def shared_response(call: Call, answer: object) -> web.Response:
    body, digest, position = answer if isinstance(answer, Rendered) else render(answer)
    # It changes daily, so that a page which is kept never has far to catch up.
    content = f"{digest}-{int(call.node.clock() // _DAY_SECONDS):x}"
    etag = f"{content}@{position}" if position else content
    kept = await _kept(call, etag) if hdrs.IF_NONE_MATCH in call.request.headers else None

    # What a signed-in reader gets depends on their blocks and memberships.
    edge = f"public, max-age=0, s-maxage={call.node.settings.edge_seconds}"
    headers = {
        "ETag": f'W/"{kept or etag}"',
        "Cache-Control": edge if call.caller.user is None else "private, no-cache",
        "Vary": "Authorization, Origin" if call.node.settings.allow_origin else "Authorization",
    }
    if kept:
        return web.Response(status=304, headers=headers)
    headers["Content-Type"] = "application/json"
    return web.Response(body=body, headers=headers)


async def _kept(call: Call, etag: str) -> str | None:
    """The tag of a copy that serves as well. A page from an older position does, unless its stream would
    begin with a `refresh` or a `reset`: its reader would fetch it again, and so on without end."""
    held = [each.value for each in call.request.if_none_match or ()]
    if etag in held or "*" in held:
        return etag
    content = etag.partition("@")[0] + "@"
    if not (alike := next((each for each in held if each.startswith(content)), None)):
        return None

    sources = [EVERYONE]
    if viewer := call.caller.viewer:
        sources.append(access_source(viewer))
    if call.request.path.endswith("/comments"):
        sources.append(COMMENTS_REFRESHED)
    # For a tag that is not ours, or with the database down, the page itself is a right answer.
    with suppress(Refusal):
        position = Position.parse(alike.removeprefix(content))
        if await call.node.database.read(_resumes_quietly, position, sources):
            return alike
    return None


def _resumes_quietly(connection: Connection, position: Position, sources: list[str]) -> bool:
    return bool(connection.scalar(_RESUMES_QUIETLY, {**position._asdict(), "sources": sources}))
