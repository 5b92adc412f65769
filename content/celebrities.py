"""Who is a celebrity.

An ordinary author's events are pushed to each follower. A celebrity's go out once, and followers
listen for them. A change of standing is an event in the log, so each of the author's events is
clearly before it or after it.
"""

from collections.abc import Collection

from sqlalchemy import delete, insert, literal, select

from ..protocol.names import user_source
from ..store.dialects import among
from ..store.log import Gate
from ..store.tables import celebrities, users
from ..store.transaction import Transaction

# The data of a change of standing, if it is downward.
DEMOTED = b"demoted"

_STANDING = (
    select(users.c.id, users.c.followers, celebrities.c.source)
    .outerjoin(celebrities, celebrities.c.source == literal(user_source("")) + users.c.id)
    .where(among("users", users.c.id))
)


def settle(transaction: Transaction, authors: Collection[str], *, may_demote: bool = True) -> set[str]:
    """Brings the authors' standing into line with the threshold, and returns the celebrities.

    It runs before an author's events are logged, which is how a new threshold takes effect.
    """
    found: set[str] = set()
    for user, followers, listed in transaction.connection.execute(_STANDING, {"users": list(authors)}).all():
        was = listed is not None
        now = followers >= transaction.celebrity_threshold or (was and not may_demote)
        if now:
            found.add(user)
        if now != was:
            source = user_source(user)
            change = insert(celebrities).values(source=source)
            transaction.connection.execute(change if now else delete(celebrities).filter_by(source=source))
            transaction.log(
                "celebrity.changed", [source], b"" if now else DEMOTED, gate=Gate(user), pushed=True
            )
    return found
