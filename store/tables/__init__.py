"""The schema, for SQLite and PostgreSQL alike. Times are microseconds since 1970.

The tables that most code needs are named here. Those of one feature stay in its module.
"""

from . import access, bell, editing, reputation, search, uploads, viewing
from .cluster import event_sources, events, head, leases, log_readers, watchers
from .columns import OPEN, metadata
from .content import COUNTERS, comments, count_changes, past_scores, post_sources, posts, remains, votes
from .people import celebrities, communities, relations, users

__all__ = [
    "COUNTERS",
    "OPEN",
    "access",
    "bell",
    "celebrities",
    "comments",
    "communities",
    "count_changes",
    "editing",
    "event_sources",
    "events",
    "head",
    "leases",
    "log_readers",
    "metadata",
    "past_scores",
    "post_sources",
    "posts",
    "relations",
    "remains",
    "reputation",
    "search",
    "uploads",
    "users",
    "viewing",
    "votes",
    "watchers",
]
