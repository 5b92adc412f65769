"""Reads a table of follows as people save it: two columns, follower and followed.

A user id is any text, so whatever could be read in two ways is refused, and never guessed.
"""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from ..protocol import limits
from ..protocol.errors import SetupError

# A line's number in the file, and its text.
_Line = tuple[int, str]

_SAMPLE_LINES = 100
_LINE_CHARS = 10_000
_SEPARATORS = "\t,; "
_COMMENT_MARKS = "#%"
_COMMENT = re.compile(rf"\s*[{_COMMENT_MARKS}]+(\s|$)")

# What a column's heading says of it: 1 is the follower, -1 the followed, and 0 either.
_ROLES = {
    **dict.fromkeys(["follower", "followers", "from", "source", "src", "subscriber"], 1),
    **dict.fromkeys(["followed", "followee", "following", "follows", "to", "target", "dst"], -1),
    **dict.fromkeys(["user", "account", "id"], 0),
}
_HEADING = re.compile(rf"[#% ]*({'|'.join(_ROLES)})(?:[ _-]?(?:user|account|node|name|id))*", re.IGNORECASE)
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
# What spreadsheets and data frames make of a numeric id: 1.23457E+17, 12.0.
_AS_FLOAT = re.compile(r"\d([.,]\d+)?[Ee]\+\d+|\d+\.0")
_TOO_LONG = f"a user id has at most {limits.NAME_CHARS} characters"


class _Row(NamedTuple):
    number: int
    line: str
    cells: list[str]


class _BadLine(Exception):
    def __init__(self, number: int, cause: str) -> None:
        super().__init__(f"line {number}: {cause}")


def read(path: Path, *, header: bool | None = None) -> Iterator[tuple[str, str]]:
    """Yields (follower, followed), in flat memory. A `header` of None leaves that to the first row."""
    try:
        # Bytes that are not UTF-8 are let through here, so that their line can be named.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            follows = _follows(_lines(file), header)
            if (first := next(follows, None)) is None:
                raise SetupError(f"{path} holds no follows")
            yield first
            yield from follows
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
            raise _BadLine(number, f"it is too long: {_TOO_LONG}")
        # Files that were joined have a byte order mark in the middle.
        line = line.removeprefix("\ufeff").lstrip(" ").rstrip()
        if line.strip(_SEPARATORS) and not _COMMENT.match(line):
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
    heading = top.pop(0).cells if top and (_has_header(top) if header is None else header) else []
    columns = _named_columns(heading)
    for row in chain(top, rows):
        if row.cells == heading:
            continue
        if header is None and _is_header(row.cells):
            raise _BadLine(
                row.number, "this looks like a header: remove what is above it, or give --no-header"
            )
        yield _follow(row, columns, len(heading))


def _separator_of(sample: list[_Line]) -> str:
    """The first that most lines have. Counting columns would take `a,b,May 4` as two, split at the space."""
    bare = [re.sub(r'"[^"]*"', "", line) for _, line in sample]
    common = [each for each in _SEPARATORS if 2 * sum(each in line for line in bare) > len(bare)]
    if common[:2] == [",", ";"]:
        raise _BadLine(
            sample[0][0], "is a comma or a semicolon the separator? Add a first line: sep=; or sep=,"
        )
    return next(chain(common, (each for each in _SEPARATORS if each in "".join(bare))), ",")


def _rows(lines: Iterator[_Line], separator: str) -> Iterator[_Row]:
    for number, line in lines:
        row = _Row(number, line, _cells(number, line, separator))
        if line[0] in _COMMENT_MARKS and not _is_header(row.cells):
            if len(row.cells) != 2:
                continue
            raise _BadLine(number, f"a comment or a follow? Put a space after {line[0]}, or the id in quotes")
        if any(row.cells):
            yield row


def _cells(number: int, line: str, separator: str) -> list[str]:
    if '"' not in line:
        cells = line.split(None if separator == " " else separator)
    else:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise _BadLine(number, f"a quote is not closed, or has text after it: {line[:60]!r}") from None
    return [cell.strip() for cell in cells]


def _follow(row: _Row, columns: tuple[int, int] | None, width: int) -> tuple[str, str]:
    number, line, cells = row
    if columns is None:
        # Empty cells are padding, or a spreadsheet's unused columns.
        ids = [cell for cell in cells if cell]
    elif any(cells[width:]):
        raise _BadLine(number, f"it has more columns than the header: {line[:60]!r}")
    else:
        ids = [cells[column] for column in columns if column < len(cells) and cells[column]]
    if len(ids) != 2:
        raise _BadLine(number, f"expected 2 ids (follower, followed), not {len(ids)}: {line[:60]!r}")

    for id in ids:
        if len(id) > limits.NAME_CHARS:
            raise _BadLine(number, _TOO_LONG)
        if _AS_FLOAT.fullmatch(id) and f'"{id}"' not in line:
            raise _BadLine(
                number, f"the id {id} was saved as a number: save ids as text, or put it in quotes"
            )
    return ids[0], ids[1]


def _role(cell: str) -> int | None:
    return _ROLES.get(match[1].lower()) if (match := _HEADING.fullmatch(cell)) else None


def _named_columns(heading: list[str]) -> tuple[int, int] | None:
    """Where the follower and the followed are, if the headings leave no doubt."""
    roles = {column: role for column, role in enumerate(map(_role, heading)) if role is not None}
    ranked = sorted(roles, key=roles.__getitem__, reverse=True)
    ranks = [roles[column] for column in ranked]
    if len(ranks) > 1 and ranks.count(ranks[0]) == ranks.count(ranks[-1]) == 1:
        return ranked[0], ranked[-1]
    return None


def _is_header(cells: list[str]) -> bool:
    return sum(_role(cell) is not None for cell in cells) >= 2


def _has_header(top: list[_Row]) -> bool:
    first = [cell for cell in top[0].cells if cell]
    if len(first) != 2 or _is_header(first):
        return _is_header(first)

    below = [cell for row in top[1:] for cell in row.cells if cell]
    # Ids of one kind, such as numbers, UUIDs or addresses, under two words that are not of that kind.
    stands_out = below and any(
        all(re.search(kind, cell) for cell in below) and not any(re.search(kind, cell) for cell in first)
        for kind in (r"^\d+$", r"\d", "@")
    )
    if stands_out or any(map(_role, first)):
        raise _BadLine(top[0].number, f"is {top[0].line[:60]!r} a header? Give --header or --no-header")
    return False
