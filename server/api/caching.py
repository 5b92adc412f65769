"""HTTP caching for pages that are the same for many readers."""

from aiohttp import hdrs, web

from ...feeds.renditions import Rendered, render
from .call import Call

_DAY_SECONDS = 24 * 3600


def shared_response(call: Call, answer: object) -> web.Response:
    body, digest = answer if isinstance(answer, Rendered) else render(answer)
    # A page with an older position serves as well while the log holds that, so the tag changes daily.
    etag = f"{digest}-{int(call.node.clock() // _DAY_SECONDS):x}"

    # What a signed-in reader gets depends on their blocks and memberships.
    edge = f"public, max-age=0, s-maxage={call.node.settings.edge_seconds}"
    headers = {
        "ETag": f'W/"{etag}"',
        "Cache-Control": edge if call.caller.user is None else "private, no-cache",
        "Vary": "Authorization, Origin" if call.node.settings.allow_origin else "Authorization",
    }
    if hdrs.IF_NONE_MATCH in call.request.headers and any(
        held.value in (etag, "*") for held in call.request.if_none_match or ()
    ):
        return web.Response(status=304, headers=headers)
    return web.Response(body=body, headers=headers | {"Content-Type": "application/json"})
