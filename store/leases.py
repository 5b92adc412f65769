"""Leases: names that one process holds until a time on the database's clock, which all nodes share."""

from sqlalchemy import Connection, delete, select

from .dialects import Now, upsert
from .tables import leases

# Each running node holds the lease named so and then its id.
NODE_PREFIX = "node:"


def hold(
    connection: Connection,
    name: str,
    holder: str,
    seconds: float,
    note: str = "",
    *,
    or_noted: str | None = None,
) -> bool:
    """Takes or renews a lease, unless another's is still running with a note other than `or_noted`."""
    values = {"holder": holder, "expires_at": Now() + int(seconds * 1e6), "note": note}
    statement = upsert(connection, leases).values(name=name, **values)
    free = (leases.c.holder == holder) | (leases.c.expires_at <= Now())
    if or_noted is not None:
        free |= leases.c.note == or_noted
    taken = statement.on_conflict_do_update(index_elements=["name"], set_=values, where=free)
    return connection.execute(taken.returning(leases.c.name)).first() is not None


def release(connection: Connection, name: str) -> None:
    connection.execute(delete(leases).filter_by(name=name))


def seconds_left(connection: Connection, name: str) -> float:
    return (connection.scalar(select(leases.c.expires_at - Now()).filter_by(name=name)) or 0) / 1e6


def running(connection: Connection, prefix: str) -> dict[str, str]:
    """The note of each holder of a running lease whose name begins so, in order of holder."""
    query = select(leases.c.holder, leases.c.note).order_by(leases.c.holder)
    rows = connection.execute(query.where(leases.c.name.startswith(prefix), leases.c.expires_at > Now()))
    return dict(rows.all())


def drop_expired(connection: Connection) -> None:
    connection.execute(delete(leases).where(leases.c.expires_at <= Now()))
