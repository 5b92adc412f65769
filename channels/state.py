"""Counts are state, not history: a subscription that starts or was away is sent their present values."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from ..content import counts
from ..content.counts import ItemCounts
from ..protocol.errors import Refusal
from .views import Wish, load_views

_COMMENTS_A_CHUNK = 1_000

# A version and a comment's id: the counts through there have been sent.
Progress = tuple[int, int]


class Want(NamedTuple):
    wish: Wish
    post: int
    progress: Progress


class State(NamedTuple):
    counts: list[ItemCounts]
    progress: Progress
    complete: bool


def read_states(connection: Connection, wants: Sequence[Want]) -> list[State | Refusal]:
    """The post's own counts come with the last chunk of its comments'."""
    of_posts = counts.of_posts(connection, list({want.post for want in wants}))
    of_comments = {
        key: counts.of_comments_after(connection, *key, _COMMENTS_A_CHUNK)
        for key in {
            (post, progress)
            for wish, post, progress in wants
            if wish.channel.kind == "thread" and post in of_posts
        }
    }

    states: list[State | Refusal] = []
    # Checked second, so that no count from after a block or the end of a membership gets past it.
    for (wish, post, progress), view in zip(
        wants, load_views(connection, [want.wish for want in wants]), strict=True
    ):
        if isinstance(view, Refusal):
            states.append(view)
            continue
        found = of_comments.get((post, progress), []) if wish.channel.kind == "thread" else []
        progress = (found[-1].version, int(found[-1].id)) if found else progress
        complete = len(found) < _COMMENTS_A_CHUNK
        own = [of_posts[post]] if complete and post in of_posts else []
        shown = [each for each in found if view.viewer.sees(each.author)]
        states.append(State([*shown, *own], progress, complete))
    return states
