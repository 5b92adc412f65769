"""The sources of a home whose events are not pushed to it: celebrities, communities and tags."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from ..protocol.names import is_user_source, key_of, user_source
from ..store.dialects import among
from ..store.log import Gate
from ..store.tables import OPEN, celebrities, communities, relations
from .visibility import Viewer

_c = relations.c
_famous = select(celebrities.c.source)
_private = select(communities.c.private).where(communities.c.source == _c.source).scalar_subquery()
_FOLLOWED = select(_c.owner, _c.source, _private).where(
    among("users", _c.owner),
    _c.kind == "follow",
    _c.until == OPEN,
    # The names of the other kinds of source sort before those of people.
    (_c.source < user_source("")) | _famous.where(celebrities.c.source == _c.source).exists(),
)
_FAMOUS = _famous.where(among("sources", celebrities.c.source))


def pulled_sources(connection: Connection, viewers: Mapping[str, Viewer]) -> dict[str, list[str]]:
    """For each user, less what is hidden from them. The viewers must have been loaded for home."""
    pulled: dict[str, list[str]] = {user: [] for user in viewers}
    if not viewers:
        return pulled
    for own in connection.scalars(_FAMOUS, {"sources": list(map(user_source, viewers))}).all():
        pulled[key_of(own)].append(own)
    for user, source, private in connection.execute(_FOLLOWED, {"users": list(viewers)}).all():
        is_person = is_user_source(source)
        gate = Gate(key_of(source)) if is_person else Gate(community=key_of(source), private=bool(private))
        if viewers[user].admits(gate):
            pulled[user].append(source)
    return pulled
