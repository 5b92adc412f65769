"""A cache is bounded only if no entry is far larger than it is taken to be."""

import gc
import sys

import msgspec
import pytest

from ..support.discussion import comment


def true_size(value):
    """With each text's UTF-8, which is attached once a page has shown it."""
    own = sys.getsizeof(value)
    return own + sum(true_size(each) for each in gc.get_referents(value) if not isinstance(each, type))


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_the_largest_entries_are_counted_at_about_their_size(site):
    ann, memory = site.client("ann"), site.nodes[0].pages._memory
    await ann.update_user("ann", name="🌍" * 255, avatar="/" + "🌍" * 2_000)
    media = [{"url": "/" + "x" * 2_000, "alt": "x" * 1_999 + "🌍"}] * 20
    post = (await ann.request("POST", "/v1/posts", {"media": media}))["id"]
    remark = await comment(ann, post, "x" * 39_999 + "🌍")

    for cache, key in (memory.posts, int(post)), (memory.comments, int(remark)), (memory.authors, "ann"):
        value = await cache.get(key)
        msgspec.json.encode(value)
        counted = cache._entries._size_of(value)
        assert 0.7 < counted / true_size(msgspec.to_builtins(value, enc_hook=bytes)) < 1.5
