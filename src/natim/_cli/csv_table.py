"""A CSV file as named columns of text, as experiment programs and spreadsheets save it."""

import csv
import io
import itertools
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from natim._util.arrays import Array
from natim._util.extras import needs

T = TypeVar("T")

_SEPARATORS = ",;\t| "
_NUMBER = re.compile(r"\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*")
# A spreadsheet's column name may be wrapped over several lines.
_HEADER_LINES = 8
# Rows are turned into columns this many at a time, so that few cells are held as strings.
_BLOCK_ROWS = 256


def name_key(text: str) -> str:
    """A name without its letter case and spacing. Δβ and δβ stay different names."""
    text = unicodedata.normalize("NFKC", text).replace("∆", "Δ").replace("Δ", "delta ")
    return re.sub(r"[\s_]+", " ", text).strip().casefold()


@dataclass(frozen=True)
class Column:
    """Each row's cell, as an index into the column's distinct texts."""

    name: str
    texts: list[str]
    codes: Array

    @property
    def key(self) -> str:
        return name_key(self.name)

    def where(self, test: Callable[[str], object]) -> Array:
        """For each row, whether its cell passes `test`."""
        return np.array([bool(test(text)) for text in self.texts], bool)[self.codes]

    def same_cells(self, other: "Column") -> bool:
        pairs = set(zip(self.codes.tolist(), other.codes.tolist(), strict=True))
        return all(self.texts[mine] == other.texts[theirs] for mine, theirs in pairs)


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    lines: Array  # the line of the file on which each row starts
    header_lines: Array  # the line of each header: joined files have several

    def __getitem__(self, rows: Array) -> "Table":
        columns = [Column(c.name, c.texts, c.codes[rows]) for c in self.columns]
        return Table(columns, self.lines[rows], self.header_lines)

    def matching(self, pattern: re.Pattern[str]) -> list[Column]:
        return [column for column in self.columns if pattern.fullmatch(column.key)]

    def column(self, name: str) -> Column:
        found = [column for column in self.columns if column.key == name_key(name)]
        if not found:
            raise missing_column(name)
        if not all(found[0].same_cells(twin) for twin in found[1:]):
            raise ValueError(f"two columns are called {name}: rename one")
        return found[0]

    def parse(self, column: Column, read: Callable[[str], T]) -> tuple[list[T], Array]:
        """`read` of each distinct cell, in order of appearance, and each row's index into those.

        A ValueError from `read` gains the line and the column's name.
        """
        codes, first_rows, index = np.unique(column.codes, return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        values = []
        for code, row in zip(codes[order], first_rows[order], strict=True):
            try:
                values.append(read(column.texts[code]))
            except ValueError as error:
                raise ValueError(f"line {self.lines[row]}: {column.name} {error}") from None
        return values, np.argsort(order)[index]


def missing_column(name: str) -> ValueError:
    return ValueError(
        f"no column is called {name}: add a header, or give your own names with --increment, "
        "--response and --by"
    )


def read_table(path: Path, numeric: str) -> Table:
    """Read the rows below each header. A header is a row that names the column `numeric`.

    Where files were joined, each part has its own header, separator and order of columns. A
    column that a part lacks is empty there.
    """
    lines = _read_lines(path)
    csv.field_size_limit(2**31 - 1)  # experiment programs put whole pictures in a cell
    headers = _headers(lines, name_key(numeric))
    if not headers:
        if name_key(numeric) in map(name_key, lines[:_HEADER_LINES]):
            raise ValueError(f"{numeric} is the only column: the responses need one too")
        raise missing_column(numeric)
    builder = _TableBuilder()
    for header, end in zip(headers, [h.start for h in headers[1:]] + [len(lines)], strict=True):
        rows = _rows(lines, header, end)
        while block := list(itertools.islice(rows, _BLOCK_ROWS)):
            builder.add(header.names, block)
    return builder.table(np.array([header.start + 1 for header in headers]))


def _read_lines(path: Path) -> list[str]:
    with needs("files"):
        from bs4 import UnicodeDammit  # type: ignore[import-not-found,attr-defined,unused-ignore]
    # It obeys a byte-order mark, and else takes the first of these encodings that fits.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    # Joined files each bring their own byte-order mark.
    return io.StringIO((text or "").replace("\ufeff", ""), newline=None).readlines()


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    numeric: int  # the place of the column that holds a number in each trial
    start: int  # indices of lines: its first, and the one after its last
    end: int


def _headers(lines: Sequence[str], key: str) -> list[_Header]:
    folded = (unicodedata.normalize("NFKC", line).casefold() for line in lines)
    word = key.rpartition(" ")[2]  # the last, since name_key spells out a leading Δ
    headers: list[_Header] = []
    for found in [index for index, line in enumerate(folded) if word in line]:
        end = headers[-1].end if headers else 0
        # Odd counts of quotes mean that a wrapped name began on the line above.
        wrapped = found > end and lines[found - 1].count('"') % 2 and lines[found].count('"') % 2
        header = _header_at(lines, found - bool(wrapped), key) if found >= end else None
        if header and (not headers or _starts_a_part(header, headers[0])):
            headers.append(header)
    return headers


def _header_at(lines: Sequence[str], start: int, key: str) -> _Header | None:
    for separator in _SEPARATORS:
        near = lines[start : start + _HEADER_LINES]
        reader = csv.reader(near, delimiter=separator, skipinitialspace=True)
        names = [name.strip() for name in next(reader, [])]
        keys = list(map(name_key, names))
        if key in keys and sum(map(bool, keys)) > 1:
            place, end = keys.index(key), start + reader.line_num
            # A title may hold the name among its words, but has no column of numbers below it.
            below = (line.split()[place : place + 1] for line in lines[end : end + _HEADER_LINES])
            if separator != " " or any(map(_NUMBER.fullmatch, itertools.chain(*below))):
                return _Header(names, separator, place, start, end)
    return None


def _starts_a_part(header: _Header, first: _Header) -> bool:
    """False for a row of data, or of prose, that happens to hold the column's name."""
    if sorted(header.names) == sorted(first.names):
        return True
    return header.separator != " " and not any(map(_NUMBER.fullmatch, header.names))


def _rows(lines: Sequence[str], header: _Header, end: int) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row below a header, as many cells as it has names."""
    width = len(header.names)
    named = max(place for place, name in enumerate(header.names) if name) + 1
    reader = csv.reader(lines[header.end : end], delimiter=header.separator, skipinitialspace=True)
    stop = header.end
    for cells in reader:
        start, stop = stop, header.end + reader.line_num
        if stop > start + 1:
            _refuse_swallowed_rows(lines[start:stop], cells, header, start + 1)
        if not cells or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if len(cells) != width:
            if len(cells) > width and "".join(cells[named:]).strip():
                raise ValueError(
                    f"line {start + 1}: there are {len(cells)} cells under {width} column names; "
                    f"look for a stray quote or {header.separator!r}"
                )
            cells = (cells + [""] * width)[:width]
        yield start + 1, cells


def _refuse_swallowed_rows(
    lines: Sequence[str], cells: Sequence[str], header: _Header, number: int
) -> None:
    """A quoted cell may hold line breaks, but one that holds whole rows has a stray quote."""

    def has_number(row: Sequence[str]) -> bool:
        # Counted from either end, as a quoted separator on one side shifts the cells there.
        places = header.numeric, header.numeric - len(header.names)
        inside = [place for place in places if -len(row) <= place < len(row)]
        wide = 2 * len(row) > len(header.names)  # prose seldom has so many separators
        return wide and any(_NUMBER.fullmatch(row[place]) for place in inside)

    rows = sum(has_number(line.replace('"', "").split(header.separator)) for line in lines)
    own = has_number(cells)
    if rows > own:
        raise ValueError(
            f'line {number}: a quote (") opens a cell that swallows the rows down to line '
            f"{number + len(lines) - 1}: close it or remove it"
        )


class _TableBuilder:
    """Gathers blocks of rows, whose columns may differ, by the columns' names."""

    def __init__(self) -> None:
        self.lines = array("q")
        # By name and repeat of that name: the name as first written, its texts' codes, its rows.
        self.columns: dict[tuple[str, int], tuple[str, dict[str, int], array[int]]] = {}

    def add(self, names: Sequence[str], block: Sequence[tuple[int, list[str]]]) -> None:
        numbers, rows = zip(*block, strict=True)
        repeats: Counter[str] = Counter()
        for name, cells in zip(names, zip(*rows, strict=True), strict=True):
            if key := name_key(name):
                repeats[key] += 1
                new = name, defaultdict(itertools.count(1).__next__, {"": 0}), array("i")
                _, code_of, codes = self.columns.setdefault((key, repeats[key]), new)
                self._pad(codes).extend(map(code_of.__getitem__, cells))
        self.lines.extend(numbers)

    def _pad(self, codes: "array[int]") -> "array[int]":
        codes.extend([0] * (len(self.lines) - len(codes)))
        return codes

    def table(self, header_lines: Array) -> Table:
        columns = [
            Column(name, list(code_of), np.asarray(self._pad(codes)))
            for name, code_of, codes in self.columns.values()
        ]
        return Table(columns, np.asarray(self.lines), header_lines)
