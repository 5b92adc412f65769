"""A file is loaded as it reads, or refused with its line before anything is written."""

import contextlib
import csv
import io
import json
import re
import time
from collections import Counter

import msgspec
import pytest
from feedline.content import follow_table
from feedline.content.archive import files, importing
from feedline.content.archive.kind import BadLine
from feedline.content.archive.kinds import KINDS
from feedline.content.archive.staging import Staging
from feedline.protocol.errors import SetupError

from ..support.archive import export_records, import_records
from ..support.size import may_take_long, sized
from .mutants import ODD_VALUES, Mutator, cases

pytestmark = may_take_long

THEN = "2020-01-01T00:00:00Z"


def archive(number):
    """Its names are its own, so that it is not taken for one that was loaded before."""
    ada, bob, place, post, answer = (f"{name}{number}" for name in ("ada", "bob", "place", "post", "answer"))
    when = {"created_at": THEN}
    item = when | {
        "edited_at": THEN,
        "anonymous_ups": 1,
        "anonymous_downs": 1,
        "labels": ["a"],
        "status": "live",
    }
    text = {"title": "Why?", "body": "x", "url": "https://example.com", "tags": ["a"], "data": {"a": [1]}}
    return [
        {"type": "archive", "version": 1, "records": 1},
        {"type": "standing", "user": bob, "revoked_at": THEN, "suspended": False},
        {"type": "user", "id": ada, "name": "Ada", "bio": "x"},
        {"type": "community", "name": place, "title": "x", "private": False},
        {"type": "member", "user": ada, "community": place, **when},
        {"type": "block", "user": ada, "target": "foe", "order": 1, **when},
        {"type": "follow", "user": bob, "target": ada, "notify": "all", **when},
        {"type": "follow", "user": bob, "tag": "a"},
        {"type": "post", "id": post, "author": ada, "community": place, "kind": "question", "views": 1}
        | item
        | text,
        {"type": "comment", "id": answer, "post_id": post, "author": bob, "body": "x", **item},
        {
            "type": "comment",
            "foreign_id": f"reply{number}",
            "post_id": post,
            "parent_id": answer,
            "author": ada,
            "body": "x",
        },
        {"type": "revision", "post_id": post, "number": 1, **when, **text},
        {"type": "vote", "user": bob, "post_id": post, "value": 1, **when},
        {"type": "views", "post_id": post, "day": "2020-01-01", "views": 1, "viewers": 1},
        {"type": "acceptance", "comment_id": answer},
    ]


def odd_fields():
    """Every odd value in every field: a line's place, the field and the value."""
    fields = {kind.name: kind.record.__struct_encode_fields__ for kind in KINDS}
    return [
        (at, field, value)
        for at, record in enumerate(archive(0))
        for field in fields.get(record["type"], record)
        for value in ODD_VALUES
    ]


def damaged_archives(mutator):
    odd = odd_fields()
    for number, (at, field, value) in enumerate(mutator.sample(odd, sized(80, len(odd)))):
        records = archive(number)
        records[at][field] = value
        yield "\n".join(map(json.dumps, records)).encode()
    for number in cases(50):
        records = archive(f"-{number}")
        lines = [json.dumps(record).encode() for record in records]
        at = mutator.randrange(len(lines))
        lines[at] = mutator.choice(
            [json.dumps(mutator.value(records[at])).encode(), mutator.bytes(lines[at])]
        )
        yield b"\n".join(lines)


def stage(staging, path):
    staging.take(files.read(path, lambda count: None), time.time())
    staging.arrange()


def no_progress(name, total):
    return contextlib.nullcontext(lambda count: None)


@pytest.mark.parametrize("deployment", sized(["sqlite"], ["sqlite", "postgres"]))
async def test_archives(site, tmp_path):
    mutator, node, path, seen = Mutator(), site.nodes[0], tmp_path / "dump.jsonl", Counter()
    for content in damaged_archives(mutator):
        path.write_bytes(content)
        with contextlib.closing(Staging()) as staging:
            try:
                stage(staging, path)
                await importing.check(node.database, staging, no_progress)
            except BadLine as refusal:
                line = re.fullmatch(r"line (\d+): .{1,3000}", str(refusal), re.DOTALL)[1]
                assert 1 <= int(line) <= len(content.splitlines())
                seen["refused"] += 1
            else:
                await importing.load(node.writer, staging, no_progress)
                seen["loaded"] += 1
    assert min(seen["loaded"], seen["refused"]) > 10

    # All that was let in can be served, and makes an archive that is let in again.
    records, backend = await export_records(site), site.backend()
    for post in (record for record in records if record["type"] == "post"):
        assert (await backend.post(post["id"])).body == post.get("body", "")
        await backend.comments_on(post["id"])
    path.write_bytes(b"\n".join(map(msgspec.json.encode, records)))
    with contextlib.closing(Staging()) as staging:
        stage(staging, path)


@pytest.mark.parametrize("deployment", ["sqlite"])
async def test_a_parent_that_the_database_has_on_another_post_is_refused_before_any_write(site):
    await import_records(site, archive(1)[1:])
    before, records = await export_records(site), archive(2)[1:]
    next(record for record in records if "parent_id" in record)["parent_id"] = "answer1"
    with pytest.raises(BadLine, match="a comment on another post"):
        await import_records(site, records)
    assert await export_records(site) == before


def test_every_odd_value_in_every_field_of_a_line():
    records, taken = archive(0), 0
    with contextlib.closing(Staging()) as staging:
        for line, (at, field, value) in enumerate(odd_fields(), 1):
            with contextlib.suppress(BadLine):
                record = files._decoded(line, json.dumps(records[at] | {field: value}))
                if not isinstance(record, files.Header):
                    staging.take([(line, record)], time.time())
                    taken += 1
    assert 0.05 < taken / line < 0.5


@pytest.fixture
def read_table(tmp_path):
    def read(content, **options):
        """None if it is refused."""
        (path := tmp_path / "follows.csv").write_bytes(content)
        try:
            return list(follow_table.read(path, **options))
        except SetupError as refusal:
            assert re.fullmatch(
                r"(, line \d+: .{1,500}| holds no follows)", str(refusal).removeprefix(str(path))
            )

    return read


def test_follow_tables_with_odd_ids_are_read_as_written_or_refused(read_table):
    mutator, taken = Mutator(), 0
    for _ in cases(600):
        odd = re.sub("[\r\n\ufeff\ud800-\udfff]", "", mutator.text(mutator.choice(["ada", "007", "a b"])))
        ids = ["ann", "bob", "cy", "dee", "eve", odd.strip() or "fay"]
        follows = [tuple(mutator.sample(ids, 2)) for _ in range(mutator.randint(1, 5))]
        separator, table = mutator.choice("\t,;"), io.StringIO()
        # With its own choice of quotes, a writer leaves bare what the reader takes for a comment.
        quoting = (
            csv.QUOTE_ALL
            if odd.strip().startswith(("#", "%"))
            else mutator.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        )
        if set(odd) & set("\t,;"):
            table.write(f"sep={separator}\n")
        csv.writer(table, delimiter=separator, quoting=quoting).writerows(follows)
        found = read_table(table.getvalue().encode(), header=False)
        assert found in (None, follows), table.getvalue()
        taken += bool(found)
    assert taken > 400


def test_damaged_follow_tables(read_table):
    mutator, seen = Mutator(), Counter()
    tables = (
        b'follower,followed\nada,bob\n"a, b",c\n',
        b"sep=;\r\n1;2\r\n3;4",
        b"# x\n1\t2\n",
        b"to from x\na b c",
    )
    for _ in cases(600):
        found = read_table(
            mutator.bytes(mutator.choice(tables)), header=mutator.choice([None, None, True, False])
        )
        for follow in found or ():
            assert len(follow) == 2 and all(0 < len(id) <= 255 and b"\0" not in id.encode() for id in follow)
        seen[bool(found)] += 1
    assert min(seen[True], seen[False]) > 80
