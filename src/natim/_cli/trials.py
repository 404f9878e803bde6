"""From a table's rows to trials: which rows count, and what was shown and answered in each."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from natim._cli.csv_table import Column, Table, missing_column, name_key, read_table
from natim._util.arrays import Array

_WORDS = {
    **dict.fromkeys(("different", "diff", "d", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("same", "s", "no", "n", "false", "0"), False),
}
_SCORES = {
    **dict.fromkeys(("correct", "right", "yes", "y", "true", "1"), True),
    **dict.fromkeys(("incorrect", "wrong", "no", "n", "false", "0"), False),
}
_MISSING = ("", "na", "n/a", "#n/a", "nan", "none", "null", "undefined", "[]")

# Column names, as name_key writes them. PsychoPy has NAME.keys, and jsPsych 6 key_press.
_KEY_COLUMN = re.compile(r".+\.keys|key press")
SCORE_COLUMN = re.compile(r"(.*[ .])?(is ?)?(correct|corr|acc|accuracy|accurate|score)")
# In jsPsych's files every screen has a row. These columns tell the screens apart.
_JSPSYCH_COLUMN = re.compile(r"time elapsed|internal node id|plugin version|trial type")
SCREEN_COLUMN = re.compile(r"trial type|task|(test|trial) part")
_STIMULUS_COLUMN = re.compile(r"stimulus")
# A stimulus that was shown this often and never answered is a fixation cross or the like.
_SCREEN_REPEATS = 3


@dataclass(frozen=True, kw_only=True)
class Coding:
    """Where a table holds the trials, and how it writes the answers."""

    increment: str = "increment"
    response: str | None = None
    same: Sequence[str] = ()
    different: Sequence[str] = ()
    scores: bool = False
    only: Sequence[tuple[str, str]] = ()

    def meanings(self) -> dict[str, bool]:
        """True for each word that means "different" (or, with `scores`, right)."""
        keys = {answer_key(key) or "space": False for key in self.same}
        keys |= {answer_key(key) or "space": True for key in self.different}
        return keys or (_SCORES if self.scores else _WORDS)


@dataclass(frozen=True)
class Trials:
    """One entry for each trial, answered or not."""

    table: Table  # the trials' rows, less the columns of increments and responses
    increment: Array
    answered: Array
    said_different: Array
    maybe_scores: bool  # the answers are 1 and 0, or true and false, and no option explains them


def read_trials(path: Path, coding: Coding) -> Trials:
    table = read_table(path, numeric=coding.increment)
    for name, value in coding.only:
        table = _rows_with(table, name, value)
    if not len(table.lines):
        raise ValueError("there are no trials below the header")
    response = _response_column(table, coding).name
    table = table[_trial_rows(table, coding, response)]
    used = table.column(coding.increment), table.column(response)

    steps, which = table.parse(used[0], _increment)
    increment = np.array(steps)[which]
    meanings = coding.meanings()
    words, which = table.parse(used[1], lambda text: _answer(text, coding, meanings))
    answered = np.array([word in meanings for word in words], bool)[which]
    said = np.array([meanings.get(word, False) for word in words], bool)[which]
    if not answered.any():
        raise ValueError(f"no trial has an answer in the column {response}")
    rest = [column for column in table.columns if column.key not in (used[0].key, used[1].key)]
    binary = all(word in ("0", "1", "true", "false") for word in words if word in meanings)
    return Trials(
        table=Table(rest, table.lines, table.header_lines),
        increment=increment,
        answered=answered,
        said_different=said == (increment > 0) if coding.scores else said,
        maybe_scores=binary and not (coding.scores or coding.same),
    )


def _rows_with(table: Table, name: str, value: str) -> Table:
    rows = table.column(name).where(lambda text: answer_key(text) == answer_key(value))
    if not rows.any():
        raise ValueError(f"no row has {name} = {value}")
    return table[rows]


def _response_column(table: Table, coding: Coding) -> Column:
    """The one that was named; else `response`, or the one column of keys that trials fill."""
    name = coding.response or "response"
    if not coding.scores and SCORE_COLUMN.fullmatch(name_key(name)):
        raise ValueError(
            f"{name} holds scores of right and wrong, to judge by its name: pass --scores, or "
            "give the column of answers"
        )
    if coding.response or any(column.key == name for column in table.columns):
        return table.column(name)
    trials = ~table.column(coding.increment).where(is_missing)
    filled: list[Column] = []
    for column in table.matching(SCORE_COLUMN if coding.scores else _KEY_COLUMN):
        # PsychoPy may write a column twice, with and without its loop's name.
        if not column.where(is_missing)[trials].all() and not any(map(column.same_cells, filled)):
            filled.append(column)
    if len(filled) > 1:
        names = " or ".join(column.name for column in filled)
        raise ValueError(f"the answers may be in {names}: choose with --response")
    if not filled:
        raise missing_column(name)
    return filled[0]


def _trial_rows(table: Table, coding: Coding, response: str) -> Array:
    """False for the rows of instructions, breaks, questionnaires and fixation crosses."""
    meanings = coding.meanings()
    has_increment = ~table.column(coding.increment).where(is_missing)
    answered = table.column(response).where(lambda text: _word(text, meanings) in meanings)
    if not table.matching(_JSPSYCH_COLUMN):
        # An answer without its increment is kept, to be reported as an error.
        return has_increment | answered
    # Here any key may dismiss an instruction, and a fixation cross may inherit the increment.
    keep, answered = has_increment, answered & has_increment
    if answered.any():
        for column in table.matching(SCREEN_COLUMN) + table.matching(_STIMULUS_COLUMN):
            shown = np.bincount(column.codes[has_increment], minlength=len(column.texts))
            answers = np.bincount(column.codes[answered], minlength=len(column.texts))
            keep = keep & ((answers > 0) | (shown < _SCREEN_REPEATS))[column.codes]
    return keep


def is_missing(text: str) -> bool:
    return text.strip().casefold() in _MISSING


def read_number(text: str) -> float:
    text = text.strip()
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"is {text!r}, which has two readings: use a decimal point")
    try:
        value = float(name_key(text).replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"must be a number, not {text!r}")
    return value


def _increment(text: str) -> float:
    if (value := read_number(text)) < 0:
        raise ValueError(f"is negative: {value:g}")
    return value


def answer_key(text: str) -> str:
    """An answer in one spelling: "F" and PsychoPy's "['f']" are "f", and "1.0" is "1"."""
    word = name_key(text)
    if listed := re.fullmatch(r"""\[(['"])([^'"]*)\1\]""", word):
        word = listed[2]
    return re.sub(r"^(\d+)[.,]0*$", r"\1", word)


def _word(text: str, meanings: dict[str, bool]) -> str:
    # jsPsych writes the space bar as itself.
    return "space" if text == " " and "space" in meanings else answer_key(text)


def _answer(text: str, coding: Coding, meanings: dict[str, bool]) -> str:
    word = _word(text, meanings)
    if word in meanings or word in _MISSING:
        return word
    if coding.same:
        advice = ", which is neither --same nor --different"
    elif coding.scores:
        advice = ": scores are correct or wrong, true or false, or 1 or 0"
    elif word in _SCORES:
        advice = ": pass --scores for right and wrong"
    else:
        advice = ": use different or same, or 1 or 0, or name your keys with --same and --different"
    raise ValueError(f"is {text.strip()!r}{advice}")
