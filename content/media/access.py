"""Who may see an image: whoever may see something that uses it.

A use's `status` and `audience` say where to look, and only its author looks at one that is held. What is
found there is judged by the rule of visibility, as it stands now.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, exists, select, tuple_

from ...store.log import Gate
from ...store.tables import OPEN
from ...store.tables.uploads import upload_uses, uploads
from .. import items
from ..uploads import CONDEMNS, UPLOADS, Upload
from ..visibility import MODERATOR, SEES_PUBLIC, Viewer, load_toward, shows_status

# These bound a request's work. An image stays shut if so many looks find only what is hidden.
_LOOKS, _USES_A_LOOK = 10, 20

_u, _use = uploads.c, upload_uses.c
_IMAGE = UPLOADS.add_columns(_u.expires_at.is_(None), exists().where(_use.upload == _u.name, CONDEMNS)).where(
    _u.name == bindparam("name")
)
_USES = (
    select(_use.audience, _use.post, _use.item, _use.profile)
    .where(_use.upload == bindparam("name"))
    .order_by(_use.audience, _use.post)
    .limit(_USES_A_LOOK)
)
_OWN_HELD = _USES.where(_use.status == "held", _use.audience == bindparam("viewer"))
_LIVE_AFTER = _USES.where(
    _use.status == "live",
    tuple_(_use.audience, _use.post)
    > tuple_(bindparam("audience", type_=_use.audience.type), bindparam("post", type_=_use.post.type)),
)


class Image(NamedTuple):
    upload: Upload
    is_used: bool


def find(connection: Connection, name: str, viewer: str | None) -> Image | None:
    """None if there is none, or it is hidden from this viewer."""
    if not (row := connection.execute(_IMAGE, {"name": name}).first()):
        return None
    *columns, is_used, is_condemned = list[Any](row)
    image = Image(Upload(*columns), is_used)
    if viewer == MODERATOR:
        return image
    if is_used:
        return image if not is_condemned and _sees_a_use(connection, name, viewer) else None
    gate = Gate(image.upload.owner)
    return image if _toward(connection, viewer, [gate]).admits(gate) else None


def _sees_a_use(connection: Connection, name: str, viewer: str | None) -> bool:
    # The held come first, so that one which is published meanwhile is not missed by both queries.
    held = connection.execute(_OWN_HELD, {"name": name, "viewer": viewer}).all() if viewer else ()
    audience, post = "", -1
    for _ in range(_LOOKS):
        live = connection.execute(_LIVE_AFTER, {"name": name, "audience": audience, "post": post}).all()
        gates = _gates_of(connection, [*held, *live], viewer)
        toward = _toward(connection, viewer, gates)
        if any(map(toward.admits, gates)):
            return True
        if len(live) < _USES_A_LOOK:
            break

        # Passes over the rest of this thread, or of this community if that is what is shut.
        held, (audience, post, *_) = (), live[-1]
        if any(gate.private and gate.community == audience for gate in gates) and not toward.enters(audience):
            post = OPEN
    return False


def _gates_of(
    connection: Connection, uses: Sequence[Row[str, int, int, str]], viewer: str | None
) -> list[Gate]:
    """Of the profiles, and of the items whose status and whose post's let the viewer see them."""
    return [Gate(use.profile) for use in uses if use.profile] + [
        item.gate
        for item in items.load(connection, [use.item for use in uses if not use.profile]).values()
        if shows_status(item.status, item.gate.author, viewer)
        and (item.is_post or shows_status(item.post_status, item.gate.host, viewer))
    ]


def _toward(connection: Connection, viewer: str | None, gates: list[Gate]) -> Viewer:
    if not (viewer and gates):
        return SEES_PUBLIC
    return load_toward(connection, [(viewer, gate) for gate in gates])[viewer]
