"""Files as people save them, and bad ones. The command runs in this process, on SQLite."""

import contextlib
import gzip
import json
import os
import pty
import signal
import subprocess
import termios

import pytest
from feedline.content.archive import files
from feedline.protocol.errors import SetupError
from feedline.server.cli import feedline

from ...support.nodes import FEEDLINE, environment
from .support import comment, post, vote

THEN = {"created_at": "2020-01-01T00:00:00Z"}
RECORDS = [
    {"type": "archive", "version": 1, "records": 7},
    {"type": "community", "name": "café"},
    {"type": "follow", "user": "bob", "community": "café", **THEN},
    post(1, community="café", **THEN),
    post(2, **THEN),
    comment(3, 1, **THEN),
    comment(4, 1, parent_id=3, **THEN),
    vote("eve", comment_id=4),
]


def lines_of(records):
    return [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in records]


CLEAN = "\n".join(lines_of(RECORDS)) + "\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.set_threshold", lambda count: None)
    for name in [name for name in os.environ if name.startswith("FEEDLINE_")]:
        monkeypatch.delenv(name)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield lambda *arguments: feedline(arguments, standalone_mode=False)
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.jsonl", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("loose.txt", ("\n " + CLEAN.replace("\n", " \n\t\n")).rstrip().encode()),
        ("backward.jsonl", "\n".join(CLEAN.splitlines()[::-1]).encode()),
        ("joined.jsonl", CLEAN.encode("utf-8-sig") * 2),
        ("headless.jsonl", CLEAN.partition("\n")[2].encode()),
        ("small.jsonl.gz", gzip.compress(CLEAN.encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_as_people_save_it_gives_what_a_clean_one_does(run, tmp_path, name, content):
    exports = []
    for file, data in ("clean.jsonl", CLEAN.encode()), (name, content):
        (tmp_path / file).write_bytes(data)
        run("import", file, "--data-dir", f"{file}-data")
        run("export", "out.gz", "--data-dir", f"{file}-data")
        exports.append(gzip.decompress((tmp_path / "out.gz").read_bytes()))
    assert exports[0] == exports[1] and exports[0].count(b"\n") == len(RECORDS)


BAD = {
    "must be one whole JSON object": ['{"type": "post", "id'],
    "Invalid value 'story'": [{"type": "story"}],
    "unknown field `text`": [post(2, text="Hello")],
    "missing required field `author`": [{"type": "post", "id": 2, "body": "Hello"}],
    "needs an `id` or a `foreign_id`": [post(None)],
    "got `float` - at `$.id`": [post(1.2e17)],
    "a post needs a `body`": [post(2, body=" ")],
    "a comment needs a `body`": [comment(2, 1, body="")],
    "a comment needs an `author`": [comment(2, 1, author=None)],
    "without a NUL character": [post(2, body="\0")],
    "an http(s) URL": [post(2, url="javascript:void(0)")],
    "does not fit in 64 bits": [post(2, data=2**64)],
    "with a timezone": [post(2, created_at="2020-01-01T00:00:00")],
    "`edited_at` must lie between": [post(2, edited_at="2999-01-01T00:00:00Z")],
    "text must be UTF-8": ['{"type": "user", "id": "Zo\udceb"}'],
    "put one record on a line": ["x" * 2**21],
    "version is 2, and this Feedline reads 1": [{"type": "archive", "version": 2, "novelty": True}],
    "announces 5 records, but the file has 1": [{"type": "archive", "version": 1, "records": 5}],
    "line 1 has the same post, but says otherwise": [post(1, body="Another")],
    "the post on line 1 has the id '1' too": [post(1, foreign_id="other")],
    "such as 'comment-1'": [comment(1, 1)],
    "there is no community 'nowhere'": [post(2, community="nowhere")],
    "there is no post '9'": [comment(2, 9)],
    "there is no comment '1'": [vote("eve", comment_id=1)],
    "A comment at the top has no `parent_id`": [comment(2, 1, parent_id=0)],
    "a vote needs a `post_id`": [vote("eve")],
    "either a `target`, a `community`": [{"type": "follow", "user": "ada"}],
    "round in a circle": [comment(2, 1, parent_id=3), comment(3, 1, parent_id=2)],
    "a comment on another post": [comment(2, 1, parent_id=3), comment(3, 4), post(4)],
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_line_is_named_with_its_cause_and_nothing_is_written(run, tmp_path, cause):
    text = "\n".join(lines_of([post(1), "", *BAD[cause]]))
    (tmp_path / "bad.jsonl").write_text(text, "utf-8", "surrogateescape")
    with pytest.raises(SetupError, match=r"^bad.jsonl, line 3: ") as caught:
        run("import", "bad.jsonl")
    assert cause in str(caught.value)
    if (tmp_path / "feedline-data").exists():
        run("export", "out.jsonl")
        assert json.loads((tmp_path / "out.jsonl").read_text())["records"] == 0


def test_files_that_cannot_be_read_or_written(run, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(CLEAN.encode())[:-20])
    (tmp_path / "empty").touch()
    for arguments, cause in [
        (("import", "cut.gz"), "damaged or cut short"),
        (("import", "empty"), "holds no records"),
        (("import", "absent"), "cannot read absent"),
        (("export", "out"), "there is no database at"),
    ]:
        with pytest.raises(SetupError, match=cause):
            run(*arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.gz", "empty"]


def test_an_export_that_fails_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "backup.jsonl").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), files.written(path) as write:
        write(b"half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


@pytest.mark.parametrize("arguments", [["dump.jsonl"], ["--follows", "follows.csv"]])
def test_a_terminal_shows_progress(tmp_path, arguments):
    (tmp_path / "dump.jsonl").write_text(CLEAN)
    (tmp_path / "follows.csv").write_text("ada,bob\n")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(
        [*FEEDLINE, "import", *arguments], env=environment(), cwd=tmp_path, stderr=terminal, check=True
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(screen, 65536):
            shown += part
    os.close(screen)
    assert b"0%|" in shown
