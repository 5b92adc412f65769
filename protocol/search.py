"""What search is asked."""

from typing import Annotated

from msgspec import Meta

from . import limits
from .models import Paging

# Percent-encoded at 12 bytes a character, it still fits in a request line of `limits.REQUEST_BYTES`.
QUERY_CHARS = 20_000


class SearchQuery(Paging, frozen=True, kw_only=True):
    q: Annotated[str, Meta(max_length=QUERY_CHARS, description="Words, or a pasted error message")]


class SearchBody(SearchQuery, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class DuplicatesQuery(Paging, frozen=True, kw_only=True):
    title: Annotated[str, Meta(max_length=limits.TITLE_CHARS, description="As far as it has been typed")]
