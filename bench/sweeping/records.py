"""A made-up site, as an archive. Low numbers are popular: `user0` posts most, and `tag0` is used most.

reader0…      follow 200 sources each, the star among them
picky         the same, and blocks or mutes many people, among them `loud` and the most prolific
avid          follows as many people as anyone may
star          is followed by every fan
loud          wrote the newest posts: all of the tag `flood`, and the top of `place1`
ext:thread    has the large thread; ext:viral has the most votes; ext:question has 100 answers
club          is a private community, of which the readers are members
"""

import itertools
import random
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_YEAR_SECONDS = 365 * 86_400
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]
WORDS = ["".join(parts) for parts in itertools.islice(itertools.product(_SYLLABLES, repeat=3), 0, None, 9)]
FOLLOWS_EACH = 200


class Size(NamedTuple):
    posts: int
    people: int
    readers: int
    follows: int
    fans: int
    thread: int
    communities: int
    tags: int


SIZES = {
    "small": Size(4_000, 400, 50, 15_000, 200, 1_000, 20, 50),
    "large": Size(1_000_000, 50_000, 2_000, 1_000_000, 1_000_000, 100_000, 1_000, 10_000),
}


class Maker:
    def __init__(self, size):
        self.size, self.dice, self.now = size, random.Random(1), datetime.now(UTC)

    def skewed(self, count):
        """By Zipf's law."""
        return int((count + 1) ** self.dice.random()) - 1

    def someone(self):
        return f"user{self.skewed(self.size.people)}"

    def text(self, words):
        return " ".join([WORDS[self.skewed(len(WORDS))] for _ in range(words)])

    def ago(self, seconds):
        return self.now - timedelta(seconds=seconds)

    def records(self):
        return itertools.chain(self.places(), self.relations(), self.posts(), self.discussions())

    def places(self):
        for number in range(self.size.people):
            yield {"type": "user", "id": f"user{number}", "name": self.text(2), "bio": self.text(10)}
        for number in range(self.size.communities):
            yield {"type": "community", "name": f"place{number}", "title": self.text(3)}
        yield {"type": "community", "name": "club", "private": True}

    def relations(self):
        size, dice = self.size, self.dice
        readers = [f"reader{number}" for number in range(size.readers)]
        others = [f"user{number}" for number in range(size.follows // 20 - size.readers * FOLLOWS_EACH // 20)]
        for user, count in [(each, FOLLOWS_EACH) for each in ("picky", *readers)] + [(o, 20) for o in others]:
            sources = {("target", "star"): None}
            while len(sources) < count:
                kind = dice.choices(["target", "community", "tag"], [18, 1, 1])[0]
                name = {
                    "target": self.someone(),
                    "community": f"place{self.skewed(size.communities)}",
                    "tag": f"tag{self.skewed(size.tags)}",
                }[kind]
                sources[kind, name] = None
            yield from ({"type": "follow", "user": user, kind: name} for kind, name in sources)
        for number in range(min(size.people, 9_900)):
            yield {"type": "follow", "user": "avid", "target": f"user{number}"}
        for number in range(size.fans):
            yield {"type": "follow", "user": f"fan{number}", "target": "star"}

        for reader in readers:
            yield {"type": "member", "user": reader, "community": "club"}
        for number in range(size.people // 5):
            target = f"user{dice.randrange(size.people)}"
            yield {"type": "block", "user": f"user{size.people - 1 - number}", "target": target}
        for reader in readers[::4]:
            yield {"type": "block", "user": reader, "target": f"user{dice.randrange(20, size.people)}"}
        yield {"type": "block", "user": "picky", "target": "loud"}
        for number in range(1, size.people // 10):
            yield {"type": ("mute", "block")[number % 2], "user": "picky", "target": f"user{number}"}

    def post(self, id, seconds_ago, **fields):
        dice, size = self.dice, self.size
        post = {"type": "post", "id": id, "author": self.someone(), "created_at": self.ago(seconds_ago)}
        post["body"] = self.text(dice.randint(5, 40))
        if dice.random() < 0.4:
            place = "club" if dice.random() < 0.01 else f"place{self.skewed(size.communities)}"
            post |= {"community": place, "title": self.text(5)}
        if dice.random() < 0.3:
            post["tags"] = list({f"tag{self.skewed(size.tags)}" for _ in range(2)})
        if dice.random() < 0.2:
            post["anonymous_ups"] = int(dice.paretovariate(1))
        return post | fields

    def posts(self):
        count = self.size.posts
        for number in range(count):
            # They come ever faster, and `p0` is the newest.
            post = self.post(f"p{number}", 60 + _YEAR_SECONDS * (number / count) ** 1.5)
            if number % 100 == 7:
                post["author"] = "star"
            elif number % 100 == 8:
                post["status"] = "held" if number % 200 == 8 else "removed"
            elif number % 20 == 9:
                post |= {"kind": "question", "title": self.text(8)}
            yield post
        for number in range(count // 50):
            yield self.post(
                f"l{number}", 30 + number / 100, author="loud", community="place1", tags=["flood"]
            )
        plain = {"author": "user0", "community": "place0", "title": "Look"}
        for name, kind in ("thread", "text"), ("viral", "video"), ("question", "question"):
            yield self.post(name, 86_400 / 2, kind=kind, **plain)

    def discussions(self):
        size, dice = self.size, self.dice

        def comment(id, post, seconds_ago, parent=None):
            fields = {"id": id, "post_id": post, "parent_id": parent, "created_at": self.ago(seconds_ago)}
            return {"type": "comment", "author": self.someone(), "body": self.text(20), **fields}

        def vote(number, **target):
            return {"type": "vote", "user": f"fan{number}", "value": dice.choice([1, 1, 1, -1]), **target}

        for number in range(size.thread):
            parent = f"t{int(number * dice.random() ** 3)}" if number and dice.random() < 0.7 else None
            yield comment(f"t{number}", "thread", 40_000 * (1 - number / size.thread) + 20, parent)
            yield vote(number, post_id="viral")
            if number % 2:
                yield vote(number, comment_id=f"t{int(number * dice.random() ** 3)}")
        for number in range(100):
            yield comment(f"a{number}", "question", 1_000 - number)
        for number in range(size.posts // 10):
            yield comment(f"c{number}", f"p{self.skewed(size.posts)}", 20)
            yield vote(number, post_id=f"p{self.skewed(size.posts)}")
