"""Leases: names that one process holds until a time on the database's clock, which all nodes share."""

from functools import cache

from sqlalchemy import BigInteger, Connection, Executable, bindparam, delete, select

from .dialects import Now, upsert_in
from .tables import leases

# Each running node holds the lease named so and then its id.
NODE_PREFIX = "node:"

_c = leases.c
_LEFT = select(_c.expires_at - Now()).where(_c.name == bindparam("name"))
_RUNNING = (
    select(_c.holder, _c.note)
    .where(_c.name.startswith(bindparam("prefix")), _c.expires_at > Now())
    .order_by(_c.holder)
)


@cache
def _hold(dialect: str) -> Executable:
    ends = Now() + bindparam("length", type_=BigInteger)
    statement = upsert_in(dialect, leases).values(expires_at=ends)
    new = statement.excluded
    return statement.on_conflict_do_update(
        index_elements=["name"],
        set_={"holder": new.holder, "expires_at": ends, "note": new.note},
        where=(_c.holder == new.holder) | (_c.expires_at <= Now()) | (_c.note == bindparam("or_noted")),
    ).returning(_c.name)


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
    lease = {"name": name, "holder": holder, "length": int(seconds * 1e6), "note": note, "or_noted": or_noted}
    return connection.execute(_hold(connection.dialect.name), lease).first() is not None


def release(connection: Connection, name: str) -> None:
    connection.execute(delete(leases).filter_by(name=name))


def seconds_left(connection: Connection, name: str) -> float:
    return (connection.scalar(_LEFT, {"name": name}) or 0) / 1e6


def running(connection: Connection, prefix: str) -> dict[str, str]:
    """The note of each holder of a running lease whose name begins so, in order of holder."""
    return dict(connection.execute(_RUNNING, {"prefix": prefix}).all())


def drop_expired(connection: Connection) -> None:
    connection.execute(delete(leases).where(_c.expires_at <= Now()))
