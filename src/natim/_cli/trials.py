"""A CSV file of trials, as experiment programs and spreadsheets save it."""

import csv
import functools
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

Label: TypeAlias = str | float | None

# Columns that divide the trials, unless --by names others.
GROUPS = ("observer", "participant", "subject", "delta")
_GROUP = re.compile(
    rf"({'|'.join(GROUPS[:-1])}|subj)([ .#-]*(id|name|code|no|nr|num|number))?\.?|delta"
)
_MOST_TITLE_ROWS = 1000
_ANSWERS = {
    **dict.fromkeys(("different", "diff", "d", "yes", "y", "true"), True),
    **dict.fromkeys(("same", "s", "no", "n", "false"), False),
}
_UNANSWERED = ("", "na", "n/a", "#n/a", "nan", "none", "null")


@dataclass
class Trials:
    """One group's answered trials."""

    labels: dict[str, Label]
    increments: list[float] = field(default_factory=list)
    answers: list[bool] = field(default_factory=list)
    unanswered: int = 0

    def add(self, increment: float, answer: bool | None) -> None:
        if answer is None:
            self.unanswered += 1
        else:
            self.increments.append(increment)
            self.answers.append(answer)


def read_trials(
    path: Path, increment: str, response: str, by: Sequence[str] | None
) -> list[Trials]:
    """Group the trials by the columns `by`; by default, by those of `GROUPS` that are there."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8 text: save it as CSV UTF-8") from None
    header, reader = _split(text, [increment, response, *(by or ())])
    by = list(dict.fromkeys(filter(_GROUP.fullmatch, header))) if by is None else by
    for name in (increment, response, *by):
        if header.count(_key(name)) > 1:
            raise ValueError(f"two columns are called {name}: rename one")
    places = [header.index(_key(name)) for name in (increment, response, *by)]
    groups: dict[tuple[Label, ...], Trials] = {}

    # A file has few distinct combinations of these cells.
    @functools.cache
    def parse(step: str, said: str, *rest: str) -> tuple[Trials, float, bool | None] | None:
        # Rows for instructions and breaks, and the header again where files were joined.
        if not (step or said) or _key(step) == _key(increment):
            return None
        labels = {name: _label(text, name) for name, text in zip(by, rest, strict=True)}
        if (size := _number(step, increment)) < 0:
            raise ValueError(f"{increment} is negative: {size:g}")
        key = tuple(_key(v) if isinstance(v, str) else v for v in labels.values())
        return groups.setdefault(key, Trials(labels)), size, _answer(said, response)

    for cells in reader:
        if len(cells) < len(header):
            cells += [""] * (len(header) - len(cells))
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        try:
            if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
                raise ValueError(f"there are {len(cells)} cells under {len(header)} column names")
            trial = parse(*[cells[place].strip() for place in places])
        except ValueError as error:
            raise ValueError(f"line {reader.line_num}: {error}") from None
        if trial:
            trial[0].add(trial[1], trial[2])
    if not any(group.answers for group in groups.values()):
        raise ValueError(f"no trial has an answer in the column {response}")
    return [groups[key] for key in sorted(groups)]


def _split(text: str, wanted: Sequence[str]) -> tuple[list[str], Any]:
    """The header and a reader of the rows below it. The wanted names show the row and separator."""
    keys, absent = set(map(_key, wanted)), list(wanted)
    for separator in ",;\t| ":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for cells in itertools.islice(reader, _MOST_TITLE_ROWS):
            if keys <= set(header := list(map(_key, cells))):
                return header, reader
            absent = min(absent, [name for name in wanted if _key(name) not in header], key=len)
    raise ValueError(
        f"no column is called {' or '.join(absent)}: add a header, or give your own names "
        "with --increment, --response and --by"
    )


def _key(text: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text)).strip().casefold()


def _number(text: str, column: str) -> float:
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{column} is {text!r}, which has two readings: use a decimal point")
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{column} must be a number, not {text!r}")
    return value


def _label(text: str, column: str) -> Label:
    if not text:
        raise ValueError(f"{column} is empty: fill it in on every row")
    # 0.3 and 0.30000000000000004 are one reference. Other labels, such as 007, stay text.
    return round(_number(text, column), 9) + 0.0 if _key(column) == "delta" else text


def _answer(text: str, column: str) -> bool | None:
    word = text.casefold()
    if re.fullmatch(r"[01]([.,]0*)?", word):
        return word[0] == "1"
    if word not in _ANSWERS and word not in _UNANSWERED:
        raise ValueError(f"{column} is {text!r}: use different or same, yes or no, or 1 or 0")
    return _ANSWERS.get(word)
