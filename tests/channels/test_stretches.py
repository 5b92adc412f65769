from feedline.channels.stretches import Stretch, find
from feedline.protocol.position import Position
from feedline.store import tables
from feedline.store.dialects import insert_many
from sqlalchemy import event

FIRST = 1_000_000


def stretch(routes, after, goal, window=10_000):
    return Stretch("thread", None, routes, Position(FIRST + after, 0), Position(FIRST + goal, 0), window)


async def test_stretches_share_a_query_and_each_gets_its_own_first_events(site):
    rows = [("ab"[n % 2], FIRST + n) for n in range(1, 2_001)] + [("c", FIRST + n) for n in (4, 1_900)]
    database, statements = site.nodes[0].database, []
    await database.write(lambda c: insert_many(c, tables.event_sources, ("source", "seq"), rows))
    expected = {
        stretch(("b", "c", "a"), 2, 2_000): (range(3, 503), False),
        stretch(("a",), 1_990, 1_996): ([1_992, 1_994, 1_996], True),
        stretch(("d",), 0, 2_000): ([], True),
        # Its first window is empty.
        stretch(("c",), 4, 2_000, window=500): ([1_900], True),
    }

    def look(connection):
        event.listen(connection, "before_execute", note := lambda *given: statements.append(given[1]))
        try:
            return find(connection, expected)
        finally:
            event.remove(connection, "before_execute", note)

    found = await database.read(look)
    for each, (numbers, whole) in expected.items():
        assert found[each][:2] == ([FIRST + n for n in numbers], whole)
    assert len(statements) == 2
