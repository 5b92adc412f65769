"""The daily recount of views. It works in short steps, each safe to repeat, and holds one step in memory."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection, case, delete, func, select, tuple_, update

from ..store.database import Database
from ..store.dialects import chosen_by, upsert
from ..store.tables.viewing import closed_days, view_days, view_records
from ..store.transaction import Transaction
from ..store.writer import Writer, one_by_one
from . import viewing
from .viewing import DAY_MICROSECONDS, STEP_ROWS

# A node whose clock is behind may still add to a day that has just ended.
_GRACE_MICROSECONDS = 300 * 10**6
# On SQLite a read never yields, so the pause is what lets requests in between steps.
_PAUSE_SECONDS = 0.002

_r = view_records.c
_KEY = tuple(view_records.primary_key)


class Plausible(NamedTuple):
    """The most views that one viewer can have in a day."""

    in_all: int
    of_one_post: int


class _Figure(NamedTuple):
    views: int
    viewers: int
    dropped: int


@dataclass(frozen=True)
class Recount:
    database: Database
    writer: Writer
    clock: Callable[[], float]
    plausible: Plausible
    retention_days: int

    async def run(self) -> None:
        """Today is recounted too, as far as it has come. Records go only after their day's last recount."""
        now = int(self.clock() * 1e6)
        first_unended = (now - _GRACE_MICROSECONDS) // DAY_MICROSECONDS
        for day in await self.database.read(viewing.open_days):
            await self._drop_implausible(day)
            await self._publish(day, final=day < first_unended)
            if day < first_unended:
                await self.database.write(partial(_close, day=day))

        while await self.database.write(partial(_prune, before=first_unended - self.retention_days)):
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _drop_implausible(self, day: int) -> None:
        after: str | None = ""
        while after is not None:
            viewers, after = await self.database.read(_implausible, day, after, self.plausible)
            while viewers and await self.writer.submit(_drop_some, (day, viewers)):
                pass
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _publish(self, day: int, final: bool) -> None:
        after: tuple[int, str] | None = -1, ""
        figures: dict[int, _Figure] = {}
        while after:
            found, after = await self.database.read(_figures, day, after)
            for post, figure in found.items():
                figures[post] = _Figure(*map(sum, zip(figure, figures.get(post, (0, 0, 0)), strict=True)))
            # The post at which a step ends may have more records in the next.
            if whole := {post: figures.pop(post) for post in list(figures) if not after or post != after[0]}:
                await self.writer.submit(_store, (day, final, whole))
            await asyncio.sleep(_PAUSE_SECONDS)


def _implausible(
    connection: Connection, day: int, after: str, plausible: Plausible
) -> tuple[list[str], str | None]:
    """Those among the next viewers, and the last of these. None at the end of the day."""
    rest = select(_r.viewer).where(_r.day == day, _r.viewer > after)
    last = connection.scalar(rest.order_by(_r.viewer).offset(STEP_ROWS).limit(1))
    step = rest if last is None else rest.where(_r.viewer <= last)
    each = step.add_columns(func.count().label("views")).group_by(_r.viewer, _r.post).subquery().c
    too_many = (func.sum(each.views) > plausible.in_all) | (func.max(each.views) > plausible.of_one_post)
    return list(connection.scalars(select(each.viewer).group_by(each.viewer).having(too_many))), last


@one_by_one
def _drop_some(transaction: Transaction, whose: tuple[int, list[str]]) -> bool:
    """Tells whether more are due."""
    day, viewers = whose
    some = select(*_KEY).where(_r.day == day, _r.viewer.in_(viewers), _r.dropped == 0).limit(STEP_ROWS)
    drop = update(view_records).where(chosen_by(some)).values(dropped=1)
    posts = transaction.connection.scalars(drop.returning(_r.post)).all()
    viewing.change_counters(transaction, posts, -1)
    return len(posts) == STEP_ROWS


def _figures(
    connection: Connection, day: int, after: tuple[int, str]
) -> tuple[dict[int, _Figure], tuple[int, str] | None]:
    """By post, for the next records, and the post and viewer at which they end. No viewer is split."""
    place = tuple_(_r.post, _r.viewer)
    rest = select(_r.post).where(_r.day == day, place > after)
    ahead = rest.add_columns(_r.viewer).order_by(_r.post, _r.viewer).offset(STEP_ROWS).limit(1)
    last = (row := connection.execute(ahead).first()) and (row.post, row.viewer)

    kept = case((_r.dropped == 0, _r.viewer))
    step = rest.where(place <= last) if last else rest
    sums = func.count(kept), func.count(kept.distinct()), func.count() - func.count(kept)
    rows = connection.execute(step.add_columns(*sums).group_by(_r.post))
    return {post: _Figure(*figure) for post, *figure in rows}, last or None


@one_by_one
def _store(transaction: Transaction, found: tuple[int, bool, dict[int, _Figure]]) -> None:
    connection, (day, final, figures) = transaction.connection, found
    rows = [
        {"post": post, "day": day, "final": final, **figures[post]._asdict()}
        for post in viewing.existing(connection, figures)
    ]
    if rows:
        statement = upsert(connection, view_days)
        new = {name: statement.excluded[name] for name in (*_Figure._fields, "final")}
        connection.execute(statement.on_conflict_do_update(index_elements=["post", "day"], set_=new), rows)


def _close(connection: Connection, day: int) -> None:
    connection.execute(upsert(connection, closed_days).values(day=day).on_conflict_do_nothing())


def _prune(connection: Connection, before: int) -> bool:
    """Tells whether more are due."""
    old = select(*_KEY).where(_r.day < before).limit(STEP_ROWS)
    return connection.execute(delete(view_records).where(chosen_by(old))).rowcount == STEP_ROWS
