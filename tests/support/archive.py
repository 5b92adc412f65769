"""Export and import inside a test's own node, which is much quicker than by the commands."""

import contextlib
import functools
import json
import operator

import msgspec
from feedline.content.archive import exporting, importing
from feedline.content.archive.kinds import KINDS
from feedline.content.archive.staging import Staging

_RECORDS = list[functools.reduce(operator.or_, (kind.record for kind in KINDS))]


def _no_progress(name, total):
    return contextlib.nullcontext(lambda count: None)


async def export_records(site):
    parts = []
    await site.nodes[0].database.read(exporting.dump, parts.append, _no_progress)
    return list(map(json.loads, b"".join(parts).splitlines()[1:]))


async def import_records(site, records):
    node = site.nodes[0]
    with contextlib.closing(Staging()) as staging:
        staging.take(enumerate(msgspec.convert(records, _RECORDS), 1), node.clock())
        staging.arrange()
        await importing.check(node.database, staging, _no_progress)
        await importing.load(node.writer, staging, _no_progress)
