"""HTTP caching for pages that are the same for many readers."""

from hashlib import sha1

from aiohttp import web

from .call import Call

_POSITION = b',"position":'
_DAY_SECONDS = 24 * 3600


def shared_response(call: Call, body: bytes, *, is_page: bool) -> web.Response:
    # A page's position moves with every event on the site, so it is left out. An older position serves
    # as well while the log holds it, and so the tag changes at least daily.
    tag = sha1(body[: body.rindex(_POSITION)] if is_page else body, usedforsecurity=False)
    etag = f"{tag.hexdigest()[:24]}-{int(call.node.clock() // _DAY_SECONDS):x}"

    # What a signed-in reader gets depends on their blocks and memberships.
    edge = f"public, max-age=0, s-maxage={call.node.settings.edge_seconds}"
    headers = {
        "ETag": f'W/"{etag}"',
        "Cache-Control": edge if call.caller.user is None else "private, no-cache",
        "Vary": "Authorization, Origin" if call.node.settings.allow_origin else "Authorization",
    }
    if any(held.value in (etag, "*") for held in call.request.if_none_match or ()):
        return web.Response(status=304, headers=headers)
    return web.Response(body=body, headers=headers, content_type="application/json")
