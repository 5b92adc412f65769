"""From text to terms. It is done here and not by the databases, so that both find the same posts.

A term is a digest of a word. So it has one length and one alphabet, whatever the word, and the index holds no
text. The digest has no key, so it does not hide a word from someone who guesses it.
"""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, islice
from typing import Literal

# Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U000323af"
)
# The vowel signs of India's scripts belong to their words, but not to `\w`.
_LETTERS = rf"(?:[^\W{_UNSPACED}]+|[\u0900-\u0963\u0970-\u0dff]+)"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(
    rf"[A-Za-z](?:\+\+|#(?![A-Za-z]))|{_LETTERS}+|\.(?i:net)(?![A-Za-z]|\.\w)|[{_UNSPACED}]+|[{_EMOJI}]"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# Accents, the vowel points of Hebrew and Arabic, and hyphens and joiners that do not show.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u00ad\u200c\u200d]")
# Normalising sorts each run of combining marks, in quadratic time. Two of the marks count as letters.
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# snake_case, camelCase, HTTPServer (but not URLs), utf8, .NET
_JOINT = re.compile(r"[_.]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=[0-9]+$)")
_SILENT_E = re.compile(r"(?:[sxzoi]|[cs]h)e$")

_MAX_CACHED_CHARS = 40
# Korean grows threefold when it is decomposed. A text of ligatures alone could grow eighteenfold.
_MAX_GROWTH, _SPARE_CHARS = 3, 1_000
_PREFIX_CHARS = range(2, 9)


def term(text: str) -> str:
    """Eight small letters and digits, which hold about 41 bits."""
    digest = b64encode(blake2b(text.encode(), digest_size=6).digest())
    return digest.lower().replace(b"+", b"0").replace(b"/", b"1").decode()


def in_heading(plain_term: str) -> str:
    """The term that stands for the same word in a title or a tag."""
    return "0" + plain_term


def words_of(text: str) -> list[str]:
    if not text.isascii():
        decomposed = _normalized("NFKD", text)[: _MAX_GROWTH * len(text) + _SPARE_CHARS]
        text = _normalized("NFC", _IGNORED.sub("", decomposed))
    return _WORD.findall(text)


def _normalized(form: Literal["NFC", "NFKD"], text: str) -> str:
    return unicodedata.normalize(form, _MANY_MARKS.sub(r"\g<0> ", text))


def indexed(text: str, limit: int) -> list[str]:
    """The first terms by which the text is found, once each. No more than `limit` are worked out."""
    words = dict.fromkeys(words_of(text))
    if not text.isascii():
        # A script without spaces makes two terms of each character, and would leave no room for other words.
        words = sorted(words, key=lambda word: bool(_IS_UNSPACED(word)))
    each = (_cached_terms(word) if len(word) <= _MAX_CACHED_CHARS else _terms(word) for word in words)
    return list(dict.fromkeys(islice(chain.from_iterable(each), limit)))


def sought(word: str) -> list[str]:
    """The terms that a text must have to hold this word."""
    if _IS_UNSPACED(word):
        return list(map(term, _pairs(word) or [word]))
    return [term(_stem(folded))] if (folded := _folded(word)) else []


def prefixes(title: str) -> list[str]:
    """The terms by which a title is found while one of its words is half typed."""
    return list(chain.from_iterable(_prefixes(word[:_MAX_CACHED_CHARS]) for word in words_of(title)))


def sought_prefix(word: str) -> str | None:
    start = _folded(word)[: _PREFIX_CHARS[-1]]
    return term(start + "*") if len(start) in _PREFIX_CHARS and not _IS_UNSPACED(word) else None


@lru_cache(20_000)
def _prefixes(word: str) -> tuple[str, ...]:
    forms = [] if _IS_UNSPACED(word) else _forms(word)
    return tuple(term(form[:size] + "*") for form in forms for size in _PREFIX_CHARS if size <= len(form))


def _terms(word: str) -> Iterator[str]:
    if _IS_UNSPACED(word):
        pieces = (word[start : start + size] for start in range(len(word)) for size in (1, 2))
        return map(term, dict.fromkeys(pieces))
    return (term(_stem(form)) for form in _forms(word))


@lru_cache(50_000)
def _cached_terms(word: str) -> tuple[str, ...]:
    return tuple(_terms(word))


def _forms(word: str) -> list[str]:
    """The word whole, and each of its parts."""
    return [form for each in dict.fromkeys([word, *_JOINT.split(word)]) if (form := _folded(each))]


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


def _folded(word: str) -> str:
    return word.replace("_", "").casefold().translate(_UNACCENTED)


def _stem(word: str) -> str:
    """The same for an English noun and its regular plural: `cache`, `class` and `query` among them."""
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    if len(word) > 3 and _SILENT_E.search(word):
        word = word[:-1]
    return word[:-1] + "i" if len(word) > 2 and word.endswith("y") else word
