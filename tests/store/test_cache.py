import asyncio

import pytest
from feedline.store.cache import Cache

from ..support.site import until


class Source:
    """Reads at once, and answers when it may `go`."""

    def __init__(self):
        self.values, self.loads, self.go = {key: key.upper() for key in "abcd"}, [], asyncio.Event()
        self.go.set()
        self.cache = Cache("test", self.load, len, max_bytes=3)

    async def load(self, keys):
        self.loads.append("".join(keys))
        found = {key: self.values[key] for key in keys}
        await self.go.wait()
        return found

    async def slow_get(self, key):
        self.go.clear()
        task = asyncio.create_task(self.cache.get(key))
        await until(lambda: self.loads)
        return task


@pytest.fixture
def source():
    return Source()


async def test_misses_are_loaded_together_and_once(source):
    found = await asyncio.gather(source.cache.get_many("ab"), source.cache.get_many("bc"))
    assert found == [{"a": "A", "b": "B"}, {"b": "B", "c": "C"}]
    assert await source.cache.get("b") == "B"
    assert source.loads == ["abc"]


async def test_the_least_recently_used_makes_room(source):
    for key in "abcadacb":
        await source.cache.get(key)
    assert source.loads == list("abcdb")


async def test_a_value_larger_than_the_cache_is_served_but_not_kept(source):
    source.values["a"] = "large"
    assert [await source.cache.get("a") for _ in range(2)] == ["large", "large"]
    assert source.loads == ["a", "a"]


@pytest.mark.parametrize("forget", [lambda cache: cache.drop("a"), Cache.clear], ids=["drop", "clear"])
@pytest.mark.parametrize("asked_meanwhile", [False, True])
async def test_a_load_from_before_a_change_is_neither_kept_nor_joined(source, forget, asked_meanwhile):
    early = await source.slow_get("a")
    source.values["a"] = "N"
    forget(source.cache)
    late = asyncio.create_task(source.cache.get("a")) if asked_meanwhile else source.cache.get("a")
    await asyncio.sleep(0)
    source.go.set()
    assert [await early, await late, await source.cache.get("a")] == ["A", "N", "N"]
    assert source.loads == ["a", "a"]


async def test_a_caller_that_gives_up_does_not_fail_the_others(source):
    one, other = await source.slow_get("a"), asyncio.create_task(source.cache.get("a"))
    await asyncio.sleep(0)
    one.cancel()
    source.go.set()
    assert await other == "A"


async def test_a_failure_is_not_kept(source):
    with pytest.raises(KeyError):
        await source.cache.get("z")
    source.values["z"] = "Z"
    assert await source.cache.get("z") == "Z"
