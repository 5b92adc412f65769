"""Posts, and their places in listings."""

from functools import partial
from typing import Any

import msgspec
from msgspec.structs import astuple
from sqlalchemy import Row, select

from ...protocol.models import Body, MediaList, PostKind, Status, Tags, Title, Url
from ...store import tables
from ...store.dialects import among, insert_many
from ...store.transaction import Transaction
from .. import post_rows, ranks, reputation, traces
from ..post_rows import PostRow
from .items import Count, ItemRecord, common_columns, export_query, exported_fields, insert, unknown
from .kind import (
    Batch,
    Entry,
    Id,
    Kind,
    Tally,
    text_of,
)


class Post(ItemRecord, tag="post", kw_only=True):
    author: Id
    community: Id | None = None
    status: Status = "live"
    kind: PostKind = "text"
    title: Title | None = None
    body: Body = ""
    url: Url | None = None
    media: MediaList = []  # noqa: RUF012
    tags: Tags = []  # noqa: RUF012
    data: Any = None
    views: Count = 0


def _exported_post(row: Row[*tuple[Any, ...]]) -> Post:
    return Post(
        **exported_fields(row),
        community=row.community,
        kind=row.kind,
        title=row.title,
        url=row.url,
        media=msgspec.json.decode(row.media),
        tags=msgspec.json.decode(row.tags),
        data=None if row.data == "null" else msgspec.Raw(row.data),
        views=row.views,
    )


def _post_entry(post: Post, now: float) -> Entry:
    content: Any = post
    columns = post_rows.columns_of(content)
    post_rows.require_content(columns)
    row = PostRow(
        **common_columns(post, now),
        **columns,
        author=str(post.author),
        kind=post.kind,
        community=text_of(post.community),
        status=post.status,
        views=post.views,
    )
    return Entry(row.foreign_id or "", row, row.community, None, None, text_of(post.id), row.created_at)


def _load_posts(transaction: Transaction, batch: Batch) -> Tally:
    """They enter their listings later: see `load_listings`."""
    connection = transaction.connection
    rows: list[PostRow] = [entry.row for entry in unknown("post", connection, batch)]
    traces.make_way(transaction, [row.id for row in rows])
    insert(connection, tables.posts, PostRow.__struct_fields__, list(map(astuple, rows)))
    earnings = (reputation.of_totals(row.id, row.id, row.author, row.ups, row.downs) for row in rows)
    reputation.enter(transaction, earnings)
    return Tally(len(rows))


_p = tables.posts.c
_RANKED = select(_p.id, _p.ups, _p.downs, _p.version, _p.author, _p.community, _p.tags).where(
    among("ids", _p.id), _p.status == "live"
)


def load_listings(transaction: Transaction, listings: list[tuple[str, int]]) -> int:
    """Puts posts in their sources' listings, as they now rank. Done source by source, this writes a few pages
    of each index a batch; done with the posts, in order of time, it would write one for each post."""
    connection = transaction.connection
    found = {
        row[0]: row for row in connection.execute(_RANKED, {"ids": [post for _, post in listings]}).all()
    }
    rows: list[tuple[Any, ...]] = []
    for source, post in listings:
        if post in found:
            _, ups, downs, version, author, community, tags = found[post]
            # A post that was there already may have another community or other tags than the file says.
            if source in post_rows.listings_of(author, community, tags):
                rows.append(
                    (source, post, ranks.hot(post, ups, downs), ranks.score(post, ups, downs), version)
                )
    return insert_many(connection, tables.post_sources, ("source", "post", "hot", "score", "version"), rows)


POSTS = Kind(
    Post,
    PostRow,
    export_query(tables.posts),
    tables.posts,
    _exported_post,
    _post_entry,
    _load_posts,
    partial(unknown, "post"),
)
