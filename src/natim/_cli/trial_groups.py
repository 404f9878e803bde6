"""Which trials share a threshold: those of one person at one reference."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from natim._cli.csv_table import Column, Table, name_key
from natim._cli.trials import SCORE_COLUMN, SCREEN_COLUMN, Trials, is_missing, read_number
from natim._util.arrays import Array

# Column names, as name_key writes them.
_PERSON = re.compile(
    r"(observer|participant|subject|subj|sub|sbj|ppt|pp|person|prolific|(mturk ?)?worker)"
    r"([ .#-]*(p?id|name|initials|code|no|nr|num|number))?[ .#]*|pid"
)
_REFERENCE = re.compile(r"delta([ .-]*(beta|β))?|d ?beta")
# These cut one person's trials into stretches as a matter of course. Hosts such as Prolific
# give each person a session_id or run_id, so those two are not here.
_REPEAT_NUMBER = re.compile(
    r"((run|block|session|sess|ses|rep|repeat|repetition|round)"
    r"([ .#-]*(n|no|nr|num|number|index|idx|count))?|block ?id)[ .#]*|(.*\.)?this(rep|trial)?n"
)
_COUNTER = re.compile(
    rf"{_REPEAT_NUMBER.pattern}|(.*\.)?(thisindex|order|ran)|(.*[ .])?(time|timestamp|clock)"
)
# One person's trial numbers rise from row to row.
_TRIAL_NUMBER = re.compile(
    r"trial([ .#-]*(n|no|nr|num|number|index|idx|id|count))?[ .#]*|(.*\.)?this(trial)?n"
)
# The name of a column that is added here, and that numbers the files that were joined into one.
_JOINED = "joined_file"
# These change from one sitting to the next, or from one person to the next.
_SITTING = re.compile(
    r"(.*[ .])?(date|datetime|day|started|stopped)|expstart|framerate|psychopyversion|os"
    r"|(session|run|study) ?id|joined file"
)
# These name something that a threshold depends on, even when it is shuffled among the trials.
_CONDITION = re.compile(
    r"cond(ition)?|ref(erence)?|pedestal|((ref|reference|base)[ .]?)?(delta|beta|β|slope)|phase"
)
_PRACTICE = re.compile(r"practi[cs]e|training")
# The smallest experiment that can be fitted: 3 increments twice, and as many identical pairs.
_SHORTEST_STRETCH = 12
# Trial numbers that start again more often than this count within blocks, and not within files.
_SHORTEST_FILE = 40


@dataclass(frozen=True)
class Group:
    labels: dict[str, str | float]  # by column name; only the reference's is a number
    rows: Array  # indices into the trials


def divide(trials: Trials, by: Sequence[str] | None) -> list[Group]:
    """Group by the columns `by`. None means those that name the person and the reference.

    In that case any other column that seems to divide the trials is an error.
    """
    table = _with_joined_files(trials.table)
    trials = replace(trials, table=table)
    if by is None:
        known = table.matching(_PERSON) + table.matching(_REFERENCE)
        # PsychoPy has a column `participant` even if no one filled it in.
        names = [column.name for column in known if not column.where(is_missing).all()]
    else:
        names = list(by)
    columns = list({name_key(name): table.column(name) for name in names}.values())
    reference = next((column for column in columns if _REFERENCE.fullmatch(column.key)), None)

    group = np.zeros(len(table.lines), np.intp)
    labels = {}
    for column in columns:
        values, rank = _ranked_labels(table, column, numeric=column is reference)
        labels[column.name] = values, rank
        group = np.unique(group * len(values) + rank, return_inverse=True)[1]
    order = np.argsort(group, kind="stable")
    if by is None:
        _refuse_pooling(trials, columns, group, order[trials.answered[order]])
    return [
        Group({name: values[rank[rows[0]]] for name, (values, rank) in labels.items()}, rows)
        for rows in np.split(order, np.cumsum(np.bincount(group))[:-1])
    ]


def _with_joined_files(table: Table) -> Table:
    """With a last column that numbers the files which were joined, if there are several.

    A file begins at a header, or where the trial numbers start again; but not if a run, block or
    session number rises there, as it does between one person's files.
    """
    begins = np.diff(np.searchsorted(table.header_lines, table.lines)) > 0
    for numbers in map(_numbers, table.matching(_TRIAL_NUMBER)):
        is_repeat = np.ones(len(numbers), bool)
        is_repeat[np.unique(numbers, return_index=True)[1]] = False
        restarts = (np.diff(numbers) < 0) & is_repeat[1:] & (numbers[1:] >= 0)
        if (np.count_nonzero(restarts) + 1) * _SHORTEST_FILE <= len(numbers):
            begins |= restarts
    for numbers in map(_numbers, table.matching(_REPEAT_NUMBER)):
        begins &= (np.diff(numbers) <= 0) | (numbers[:-1] < 0)
    if not begins.any() or any(column.key == name_key(_JOINED) for column in table.columns):
        return table
    codes = np.cumsum(np.r_[1, begins])
    width = len(str(codes[-1]))  # labels are sorted as text
    texts = ["", *(f"{number:0{width}}" for number in range(1, codes[-1] + 1))]
    return replace(table, columns=[*table.columns, Column(_JOINED, texts, codes)])


def _ranked_labels(table: Table, column: Column, numeric: bool) -> tuple[list[str | float], Array]:
    """The column's distinct labels in order, each as first written, and each row's index."""

    def read(text: str) -> str | float:
        if not text.strip():
            raise ValueError("is empty: fill it in on every row")
        # 0.3 and 0.30000000000000004 are one reference. Other labels, such as 007, stay text.
        return round(read_number(text), 9) + 0.0 if numeric else text.strip()

    labels, which = table.parse(column, read)
    keys = [name_key(label) if isinstance(label, str) else label for label in labels]
    _, first, rank = np.unique(keys, return_index=True, return_inverse=True)
    return [labels[index] for index in first], rank[which]


def _refuse_pooling(trials: Trials, used: Sequence[Column], group: Array, rows: Array) -> None:
    """`rows` are the answered trials, group after group."""
    keys = {column.key for column in used}
    has_person = any(map(_PERSON.fullmatch, keys))
    harmless = [_COUNTER, SCORE_COLUMN, *([_SITTING] if has_person else [])]
    group, identical = group[rows], trials.increment[rows] == 0
    numbers = [
        _numbers(column)[rows]
        for column in trials.table.matching(_TRIAL_NUMBER)
        if not has_person and not column.where(is_missing)[rows].any()
    ]

    def divides(column: Column) -> bool:
        codes = column.codes[rows]
        if codes.min() == codes.max():
            return False
        return _divides(column, codes, group, identical) or (
            not has_person and _interleaves(codes, group, identical, numbers)
        )

    dividing = [
        column.name
        for column in trials.table.columns
        if column.key not in keys
        and not any(pattern.fullmatch(column.key) for pattern in harmless)
        and divides(column)
    ]
    if dividing:
        names, named = [column.name for column in used], [n for n in dividing if n != _JOINED]
        sign = f"differ in {', '.join(named)}" if named else "come from several joined files"
        raise ValueError(
            f"the trials {sign}, which may mean different people or "
            f"conditions: pass --by {_quoted([*names, dividing[0]])} to fit them apart, or "
            f"--by {_quoted(names or ['none'])} to pool them"
        )


def _quoted(names: Sequence[str]) -> str:
    text = ",".join(names)
    return text if re.fullmatch(r"[\w.,-]+", text) else f'"{text}"'


def _divides(column: Column, codes: Array, group: Array, identical: Array) -> bool:
    """Whether some group has two values of the column that are each an experiment of its own.

    Such a value has both identical and different pairs, and comes in long stretches.
    """
    if codes[0]:  # a label may be written once, at the top of its stretch; code 0 is an empty cell
        codes = codes[np.maximum.accumulate(np.where(codes > 0, np.arange(len(codes)), 0))]
    cells, cell = np.unique(group * len(column.texts) + codes, return_inverse=True)
    owner, code = np.divmod(cells, len(column.texts))
    size, same = np.bincount(cell), np.bincount(cell, identical)
    if _CONDITION.fullmatch(column.key) or SCREEN_COLUMN.fullmatch(column.key):
        stretches = np.ones(len(cells), np.intp)
    else:
        stretches = np.bincount(cell, np.r_[True, cell[1:] != cell[:-1]])
    separate = (same > 0) & (same < size) & (size >= _SHORTEST_STRETCH * stretches)
    # Practice is never to be pooled, however short it is.
    if len(cells) < len(cell) / 2:
        marks = [f"{column.key} {column.texts[index]}".casefold() for index in code]
        separate |= [bool(_PRACTICE.search(mark)) for mark in marks] & (stretches < 3)
    return bool(np.bincount(owner, separate).max() > 1)


def _numbers(column: Column) -> Array:
    """Each row's whole number, or -1 if it has none."""
    cells = (re.fullmatch(r"(\d{1,15})([.,]0*)?", text.strip()) for text in column.texts)
    return np.array([int(cell[1]) if cell else -1 for cell in cells])[column.codes]


def _interleaves(
    codes: Array, group: Array, identical: Array, trial_numbers: Sequence[Array]
) -> bool:
    """Whether a column's values are people whose rows are mixed, and not a property of each trial.

    Trial numbers tell: they keep repeating or falling back in the file, but rise for each person.
    Without them the sign is that the values take turns, which shuffled trials never do.
    """
    for part in np.split(np.arange(len(group)), np.flatnonzero(np.diff(group)) + 1):
        own = codes[part]
        people = len(np.unique(own))
        with_both_kinds = np.intersect1d(own[identical[part]], own[~identical[part]])
        if len(with_both_kinds) < 2 or len(own) < _SHORTEST_STRETCH * people:
            continue
        if not trial_numbers and np.array_equal(own[people:], own[:-people]):
            return True
        by_person = part[np.argsort(own, kind="stable")]
        for numbers in trial_numbers:
            mixed, apart = (np.sum(np.diff(numbers[order]) <= 0) for order in (part, by_person))
            if mixed >= _SHORTEST_STRETCH and mixed > 2 * apart:
                return True
    return False
