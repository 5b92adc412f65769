import asyncio
import random

import pytest
from feedline.content.search import documents, index, words
from feedline.fanout import indexing
from feedline.store import fulltext, log, readers, tables
from sqlalchemy import select

from ...content.archive import support as archive
from ...support.discussion import comment
from .support import ask, found, indexed, on_each_database, on_one_database


@on_each_database
async def test_edited_and_deleted_text_leaves_the_index(site):
    ann, database = site.client("ann"), site.nodes[0].database
    post = await ask(ann, "kept", "first")
    edited, deleted = await comment(ann, post, "second"), await comment(ann, post, "third")

    async def held():
        """By the database's own index, and by the counts of terms."""
        await indexed(site)
        terms = {word: words.sought(word)[0] for word in ("kept", "first", "second", "third", "new", "newer")}
        counts = await database.read(index.counts, terms.values())
        matched = {
            word for word, term in terms.items() if await database.read(fulltext.matching, term, 0, 0, 9)
        }
        assert {terms[word] for word in matched} == set(counts)
        return matched

    assert await held() == {"kept", "first", "second", "third"}
    await ann.request("DELETE", f"/v1/comments/{deleted}")
    assert await held() == {"kept", "first", "second"}
    await ann.request("PATCH", f"/v1/comments/{edited}", {"body": "newer"})
    assert await held() == {"kept", "first", "newer"}
    await ann.request("PATCH", f"/v1/posts/{post}", {"body": "new"})
    assert await held() == {"kept", "new", "newer"}
    await ann.request("DELETE", f"/v1/posts/{post}")
    assert await held() == set()
    for table in tables.search.search_documents, tables.search.search_terms:
        assert (
            await database.read(lambda connection, table=table: connection.execute(select(table)).all()) == []
        )


@on_each_database
async def test_a_lost_position_and_two_runs_at_once_lose_nothing(site, monkeypatch):
    monkeypatch.setattr(indexing, "_SWEPT_A_STEP", 3)
    monkeypatch.setattr(indexing, "_POSTS_A_WRITE", 2)
    ann, database = site.client("ann"), site.nodes[0].database
    gone = await ask(ann, "word")
    await indexed(site)
    await ann.request("DELETE", f"/v1/posts/{gone}")
    posts = [await ask(ann, "word") for _ in range(7)]
    head = await database.read(log.read_head)
    await database.write(lambda connection: readers.advance(connection, "search", head._replace(tag=-1)))

    await asyncio.gather(indexed(site), indexed(site))
    await indexed(site)
    assert await found(ann, "word") == posts[::-1]
    assert list((await database.read(index.counts, words.sought("word"))).values()) == [7]


@on_one_database
async def test_what_is_imported_is_found(site, tmp_path):
    ann, commands = site.client("ann"), archive.Commands(tmp_path)
    known = await ask(site.backend("ann"), "Known", foreign_id="known")
    await indexed(site)
    await commands.load([archive.post(1, body="imported"), archive.comment(2, "known", body="late")])
    assert await found(ann, "imported") == []

    await indexed(site)
    assert await found(ann, "imported") == [(await ann.request("GET", "/v1/posts/ext:1"))["id"]]
    assert await found(ann, "late") == [known]


@on_each_database
async def test_the_largest_post_is_found_by_its_last_word(site):
    ann, dice = site.client("ann"), random.Random(1)

    def noise():
        return "".join(chr(dice.randrange(0x4E00, 0x9FFF)) for _ in range(39_990))

    post = await ask(ann, "Large", noise() + " omega")
    await comment(ann, post, "alpha " + noise())
    await indexed(site)
    assert await found(ann, "alpha omega") == [post]
    size = select(tables.search.search_documents.c.size)
    assert await site.nodes[0].database.read(lambda connection: connection.scalar(size)) < 200_000


@on_one_database
@pytest.mark.parametrize("max_waiting", [1, 100])
async def test_edits_are_indexed_smallest_first_with_rests_and_a_kill_loses_none(
    site, monkeypatch, max_waiting
):
    ann, steps, document_of = site.client("ann"), [], documents.document_of
    await indexed(site)
    large, middling, small = [await ask(ann, "word", "x" * size) for size in (300, 200, 100)]

    async def rest(began):
        steps.append("rest")
        if len(steps) == 4:
            raise InterruptedError

    monkeypatch.setattr(indexing, "_POSTS_A_WRITE", 1)
    monkeypatch.setattr(indexing, "_MAX_WAITING", max_waiting)
    monkeypatch.setattr(indexing, "_rest", rest)
    monkeypatch.setattr(
        documents, "document_of", lambda text: steps.append(str(text.post)) or document_of(text)
    )
    with pytest.raises(InterruptedError):
        await indexed(site)
    await indexed(site)
    assert steps == [small, "rest", middling, "rest", large, "rest"]
    assert len(await found(ann, "word")) == 3
