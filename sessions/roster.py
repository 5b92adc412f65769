"""A node's signed-in sessions, by user."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from .access.caller import Caller

Session = TypeVar("Session")


class Roster(Generic[Session]):
    """A session that acts for a user is listed under both that user and its token's holder."""

    def __init__(self) -> None:
        # Lists, since nearly all hold one session, and a set would be a tenth of its memory.
        self._by_user: dict[str, list[Session]] = {}

    def of(self, user: str) -> Sequence[Session]:
        return self._by_user.get(user, ())

    def move(self, session: Session, old: Caller | None, new: Caller | None) -> None:
        before, after = _names(old), _names(new)
        for user in before - after:
            self._by_user[user].remove(session)
            if not self._by_user[user]:
                del self._by_user[user]
        for user in after - before:
            self._by_user[user] = [*self.of(user), session]


def _names(caller: Caller | None) -> set[str]:
    return {name for name in (caller.user, caller.holder) if name} if caller else set()
