"""Settings that live in the database, so that all nodes agree on them."""

from hashlib import blake2b

from sqlalchemy import Connection, select, update

from .tables import head


def cursor_key(connection: Connection) -> bytes:
    return connection.execute(select(head.c.cursor_key)).scalar_one()


def cluster_id(connection: Connection) -> str:
    """Keeps apart the deployments that share a Redis."""
    return blake2b(cursor_key(connection), digest_size=4).hexdigest()


def celebrity_threshold(connection: Connection) -> int:
    return connection.execute(select(head.c.celebrity_threshold)).scalar_one()


def set_celebrity_threshold(connection: Connection, followers: int) -> None:
    connection.execute(update(head).values(celebrity_threshold=followers))
