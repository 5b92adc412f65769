"""What a query asks for, and how well a post answers it. There is no I/O here.

A few words must all be found. A longer text, such as a pasted error, is `loose`: a good part of it will do.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, Self

from . import words
from .documents import EVERY_POST

# What differs between two reports of one error.
_INCIDENTAL = re.compile(
    r"""
    # Stack frames, as Java, C# and JavaScript print them, and as Python does, with its lines of source
    \bat\ (?:async\ |new\ )?[^\s(.]*\.[^\s(]*\ ?\([^()\n]{0,300}\)
    | Traceback\ \(most\ recent\ call\ last\)
    | \bFile\ "[^"\n]{0,300}",\ line\ \d+(?:,\ in\ \S+)?(?:\r?\n\ {4}(?!\ *File\ "|\ *[\w.]+:\ ).*)?
    # Paths
    | (?<![^\s"'(<=\[])(?:[^\s"'(<=\[/\\]*[/\\][^\s/\\]{0,100}[/\\]|\.?/)[^\s"':)]*
    # Line numbers, addresses, times and versions
    | \bline\ \d+ | :\d+ | \(\d+,\d+\) | \b0x[0-9a-fA-F]{9,} | (?<!\d)\d+(?:[-:.,T]\d+){2,}
    """,
    re.VERBOSE,
)
_TROUBLE = re.compile("error|exception|fatal|fail|panic", re.IGNORECASE)
_MAX_STRICT_WORDS = 4
_MAX_STRICT_TERMS = 16
# Taken from both ends of a longer text, which is where a stack trace has its message.
_MAX_TERMS = 400
_MAX_INCIDENTAL_TERMS = 32
_MAX_PROBE_TERMS = 24
_MAX_RUNS = 10
# A run of words is long enough once chance would put it in only this many posts.
_POSTS_A_RUN = 5
# Rarer terms all weigh the same: their counts are rough, and no rank should tell of one hidden post.
_RARE_POSTS = 32

_NEEDED_SHARE = 0.45
# So much weight is enough however long the text, as a multiple of a rare term's.
_NEEDED_RARE_TERMS = 3
# And so much earns all the points below, lest a message count for little in a long log.
_TELLING_RARE_TERMS = 10
# In the points of standing.py.
_POINTS_FOR_ALL_TERMS = 40
_POINTS_FOR_OWN_TEXT = 2
_POINTS_FOR_HEADING = 4
_POINTS_LOST_A_DOUBLING_OF_LENGTH = 0.3


class Query(NamedTuple):
    # Neighbours in the text are neighbours here.
    terms: list[str]
    # These raise a post's rank, but are never needed.
    incidental: list[str]
    loose: bool

    @classmethod
    def of_text(cls, text: str) -> Self:
        # Of a long log only a part is used, so the lines that tell of trouble go first.
        lines = sorted(_INCIDENTAL.sub(" ", text).splitlines(), key=lambda line: not _TROUBLE.search(line))
        essential = words.words_of("\n".join(lines))
        others = _sought(words.words_of(" ".join(_INCIDENTAL.findall(text))))
        terms = _sought(essential) or others
        incidental = [term for term in others if term not in terms][:_MAX_INCIDENTAL_TERMS]
        loose = bool(others) or len(set(essential)) > _MAX_STRICT_WORDS or len(terms) > _MAX_STRICT_TERMS
        return cls(terms, incidental, loose)

    @classmethod
    def of_title(cls, title: str) -> Self:
        """Its last word may be half typed. One letter of it says nothing yet."""
        typed = words.words_of(title)
        if not (typed and title[-1].isalnum()):
            return cls(_headed(typed), [], True)
        *whole, last = typed
        if prefix := words.sought_prefix(last):
            return cls([*_headed(whole), prefix], _headed([last]), True)
        return cls(_headed(whole), _headed([last]), True) if last.isascii() else cls(_headed(typed), [], True)

    def counted(self) -> list[str]:
        """The terms whose counts `Weighed` wants."""
        return [EVERY_POST, *self.terms, *self.incidental, *map(words.in_heading, self.terms)]


def _sought(typed: Iterable[str]) -> list[str]:
    terms = list(dict.fromkeys(term for word in dict.fromkeys(typed) for term in words.sought(word)))
    return terms if len(terms) <= _MAX_TERMS else terms[: _MAX_TERMS // 2] + terms[-_MAX_TERMS // 2 :]


def _headed(typed: Iterable[str]) -> list[str]:
    return list(map(words.in_heading, _sought(typed)))


class Weighed:
    """A query, with the knowledge of how rare its terms are."""

    def __init__(self, query: Query, counts: Counter[str]) -> None:
        self.query = query
        self._counts = counts
        self._posts = max(counts[EVERY_POST], 1)
        self._weights = {term: self._weight(counts[term]) / 4 for term in query.incidental}
        self._weights |= {term: self._weight(counts[term]) for term in query.terms}
        self._headed = {words.in_heading(term): term for term in self._weights}
        self._essential = set(query.terms)
        self._total = min(sum(self._weights.values()), _TELLING_RARE_TERMS * self._weight(0))
        self._needed = self._sum(query.terms)
        if query.loose:
            self._needed = min(_NEEDED_SHARE * self._needed, _NEEDED_RARE_TERMS * self._weight(0))
        self.wanted = {*self._weights, *self._headed}

    def _weight(self, count: int) -> int:
        """In whole steps, so that new posts seldom change the order between two pages."""
        rare = min(_RARE_POSTS, self._posts // 8 + 1)
        return max(1, 1 + self._posts.bit_length() - max(count, rare).bit_length())

    def _sum(self, terms: Iterable[str]) -> float:
        return sum(self._weights[term] for term in terms)

    def share(self, terms: Iterable[str]) -> float:
        """A guess at the part of all posts that holds them all. Words of one query tend to go together."""
        rarest, *others = sorted(self._counts[term] / self._posts for term in terms)
        return rarest * math.sqrt(math.prod(others))

    def probes(self) -> list[Sequence[str]]:
        """For a loose query: sets of terms, at least one of which a good match is likely to hold in full."""
        terms = self.query.terms
        by_rarity = sorted(terms, key=lambda term: self._counts[term])
        # What is left of an error without the names that are its reporter's own.
        familiar = [term for term in by_rarity if self._counts[term] > _RARE_POSTS]
        probes: list[Sequence[str]] = [by_rarity, familiar]
        # A common error is told apart by the top of its stack.
        probes += ([*self.query.incidental[:count], *by_rarity] for count in (4, 12))
        if len(terms) <= 3:
            probes += combinations(by_rarity, max(1, len(terms) - 1))
            probes.append(by_rarity[:1])
        elif len(terms) <= 12:
            probes += [*combinations(by_rarity[:4], 2), familiar[:2], familiar[1:3], familiar[:3]]
        if len(terms) > 4:
            probes += self._runs()
        return list(dict.fromkeys(tuple(sorted(probe[:_MAX_PROBE_TERMS])) for probe in probes if probe))

    def _runs(self) -> list[list[str]]:
        """Neighbouring terms, of which a post that quotes a part of the text holds some."""
        runs: list[list[str]] = [[]]
        for term in self.query.terms:
            if runs[-1][1:] and self.share(runs[-1]) * self._posts <= _POSTS_A_RUN:
                runs.append([])
            runs[-1].append(term)
        # The first three, the last three, and others from all along.
        middle = runs[3:-3]
        return runs[:3] + middle[:: max(1, math.ceil(len(middle) / (_MAX_RUNS - 6)))] + runs[3:][-3:]

    def is_met_by(self, found: Collection[str]) -> bool:
        return self._sum(self._essential.intersection(found)) >= self._needed

    def relevance(self, own: set[str], found: set[str], length: int) -> float:
        """`own` is what the post itself has of `wanted`; `found` is that with what its answers have."""
        weighed = self._weights.keys()
        weight = (
            _POINTS_FOR_ALL_TERMS * self._sum(weighed & found)
            + _POINTS_FOR_OWN_TEXT * self._sum(weighed & own)
            + _POINTS_FOR_HEADING * self._sum(self._headed[term] for term in self._headed.keys() & own)
        )
        return weight / self._total - _POINTS_LOST_A_DOUBLING_OF_LENGTH * math.log2(length)
