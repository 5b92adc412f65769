"""Reads a table of follows as people save it: two columns, follower and followed.

A user id is any text, so whatever could be read in two ways is refused, and never guessed.
"""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from ..protocol import limits
from ..protocol.errors import SetupError

# A line's number in the file, and its text.
_Line = tuple[int, str]

_SAMPLE_LINES = 100
_LINE_CHARS = 10_000
_SEPARATORS = "\t,; "
_COMMENT_MARKS = "#%"

# What a column's heading says of it: 1 is the follower, -1 the followed, and 0 either.
_ROLES = {
    **dict.fromkeys(["follower", "followers", "from", "source", "src", "subscriber"], 1),
    **dict.fromkeys(["followed", "followee", "following", "follows", "to", "target", "dst"], -1),
    **dict.fromkeys(["user", "account", "id"], 0),
}
_HEADING = re.compile(rf"({'|'.join(_ROLES)})(?:[ _-]?(?:user|account|node|name|id))*", re.IGNORECASE)
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")


class _BadLine(Exception):
    def __init__(self, number: int, cause: str) -> None:
        super().__init__(f"line {number}: {cause}")


def read(path: Path, *, header: bool | None = None) -> Iterator[tuple[str, str]]:
    """Yields (follower, followed), in flat memory. A `header` of None leaves that to the first row."""
    try:
        # Bytes that are not UTF-8 are let through here, so that their line can be named.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            yield from _follows(_lines(file), header)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except _BadLine as error:
        raise SetupError(f"{path}, {error}") from None


def _lines(file: TextIO) -> Iterator[_Line]:
    """All but the blank lines and the plain comments."""
    for number, line in enumerate(iter(partial(file.readline, _LINE_CHARS), ""), 1):
        if _NOT_TEXT.search(line):
            raise _BadLine(number, "this is not UTF-8 text: save the file as CSV in UTF-8")
        if len(line) == _LINE_CHARS:
            raise _BadLine(number, f"it is too long: a user id has at most {limits.NAME_CHARS} characters")
        # Files that were joined have a byte order mark in the middle.
        line = line.removeprefix("\ufeff").strip()
        comment = line.startswith(tuple(_COMMENT_MARKS)) and not line.lstrip(_COMMENT_MARKS)[:1].strip()
        if line.strip(_SEPARATORS) and not comment:
            yield number, line


def _follows(lines: Iterator[_Line], header: bool | None) -> Iterator[tuple[str, str]]:
    sample = list(islice(lines, _SAMPLE_LINES))
    if sample and (named := re.fullmatch(r"sep=(.?)", sample[0][1])):
        # Excel's way of naming the separator. A tab has been stripped.
        separator, sample = named[1] or "\t", sample[1:]
    else:
        separator = _separator_of(sample)

    rows = _rows(chain(sample, lines), separator)
    top = list(islice(rows, _SAMPLE_LINES))
    heading, swapped = None, False
    if top and (_has_header(top) if header is None else header):
        _, heading = top.pop(0)
        swapped = (_role(heading[0]) or 0) < (_role(heading[1]) or 0)

    for number, cells in chain(top, rows):
        if cells == heading:
            continue
        if header is None and _is_header(cells):
            raise _BadLine(number, "this looks like a header: remove what is above it, or give --no-header")
        first, second = cells
        yield (second, first) if swapped else (first, second)


def _separator_of(sample: list[_Line]) -> str:
    """The first that most lines have. Counting columns would take `a,b,May 4` as two, split at the space."""
    bare = [re.sub(r'"[^"]*"', "", line) for _, line in sample]
    common = [each for each in _SEPARATORS if 2 * sum(each in line for line in bare) > len(bare)]
    if common[:2] == [",", ";"]:
        raise _BadLine(
            sample[0][0], "is a comma or a semicolon the separator? Add a first line: sep=; or sep=,"
        )
    return next(chain(common, (each for each in _SEPARATORS if each in "".join(bare))), ",")


def _rows(lines: Iterator[_Line], separator: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        cells = _cells(number, line, separator)
        if line[0] in _COMMENT_MARKS:
            if len(cells) != 2 or _is_header([cells[0][1:], cells[1]]):
                continue
            raise _BadLine(number, f"a comment or a follow? Put a space after {line[0]}, or the id in quotes")
        if not cells:
            continue
        if len(cells) != 2:
            raise _BadLine(
                number, f"expected 2 columns (follower, followed), not {len(cells)}: {line[:60]!r}"
            )
        for cell in cells:
            if len(cell) > limits.NAME_CHARS:
                raise _BadLine(number, f"a user id has at most {limits.NAME_CHARS} characters")
            if _ROUNDED.fullmatch(cell):
                raise _BadLine(number, f"a spreadsheet has rounded the id {cell}: format the columns as text")
        yield number, cells


def _cells(number: int, line: str, separator: str) -> list[str]:
    """Empty cells are left out: they are padding, or a spreadsheet's unused columns."""
    if '"' not in line:
        cells = line.split(separator)
    else:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise _BadLine(number, f"a quote is not closed, or has text after it: {line[:60]!r}") from None
    return [cell for cell in map(str.strip, cells) if cell]


def _role(cell: str) -> int | None:
    return _ROLES.get(match[1].lower()) if (match := _HEADING.fullmatch(cell)) else None


def _is_header(cells: list[str]) -> bool:
    return all(_role(cell) is not None for cell in cells)


def _has_header(top: list[tuple[int, list[str]]]) -> bool:
    (number, first), *rest = top
    if _is_header(first):
        return True

    below = [cell for _, cells in rest for cell in cells]
    # Ids of one kind, such as numbers, UUIDs or addresses, under two words that are not of that kind.
    stands_out = below and any(
        all(re.search(kind, cell) for cell in below) and not any(re.search(kind, cell) for cell in first)
        for kind in (r"^\d+$", r"\d", "@")
    )
    if stands_out or any(map(_role, first)):
        raise _BadLine(number, f"is {first[0]!r}, {first[1]!r} a header? Give --header or --no-header")
    return False
