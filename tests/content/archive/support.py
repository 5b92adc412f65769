import asyncio
import json

from ...support.nodes import run_feedline


class Commands:
    """`feedline import` and `export` on one store, in another process."""

    def __init__(self, folder, database=None):
        self.folder = folder
        self.flags = "--data-dir", folder / "data", *(["--database", database] if database else [])

    async def run(self, *arguments):
        return await asyncio.to_thread(run_feedline, *arguments, *self.flags)

    def file_of(self, records):
        path = self.folder / "dump.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    async def load(self, records):
        """Takes a file too. Returns (added, already there, skipped) by kind."""
        result = await self.run("import", self.file_of(records) if isinstance(records, list) else records)
        assert (result.returncode, result.stderr) == (0, "")
        rows = map(str.split, result.stdout.replace(",", "").splitlines()[1:])
        return {kind: tuple(map(int, numbers)) for kind, *numbers in rows}

    async def export(self, name="export.jsonl"):
        result = await self.run("export", self.folder / name)
        assert (result.returncode, result.stderr) == (0, "")
        return self.folder / name


def post(id, **fields):
    return {"type": "post", "id": id, "author": "ada", "body": f"Post {id}"} | fields


def comment(id, post_id, **fields):
    return {
        "type": "comment",
        "id": id,
        "post_id": post_id,
        "author": "bob",
        "body": f"Comment {id}",
    } | fields


def vote(user, value=1, **target):
    return {"type": "vote", "user": user, "value": value} | target
