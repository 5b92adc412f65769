from random import Random

from feedline.channels.batch import Batch
from feedline.content.visibility import Viewer
from feedline.store.log import Event
from feedline.store.tables import OPEN


def blocking(*people):
    return Viewer({person: [(0, OPEN, "block")] for person in people}, ())


def comments_by(authors):
    return Batch(tuple(Event(seq, 0, "comment.created", [], author) for seq, author in enumerate(authors, 1)))


def test_a_viewers_pieces_hold_just_what_it_may_see_in_order():
    random = Random(1)
    for size in range(70):
        batch = comments_by(random.choices("abcdefghijkl", k=size))
        for count in range(13):
            blocked = random.sample("abcdefghijkl", count)
            shown = [event for piece in batch.shown_to(blocking(*blocked)) for event in piece.events]
            assert shown == [event for event in batch.events if event.author not in blocked]


def test_viewers_with_different_blocks_share_most_of_their_pieces():
    people = [f"user{number}" for number in range(256)]
    batch = comments_by(people)
    assert batch.shown_to(blocking("stranger")) == [batch]
    pieces = {piece for person in people for piece in batch.shown_to(blocking(person))}
    # One batch for each viewer would make 255 copies of each event.
    assert sum(len(piece.events) for piece in pieces) < 10 * len(people)
