"""The label of a row, from whichever of its columns hold one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite
from statistics import fmean, multimode
from typing import Any, TypeVar

from widedeep.data.labels import (
    GRADES,
    TIES,
    is_number,
    known_label,
    label_key,
    number_in,
    position_in,
)
from widedeep.data.tables.table import (
    DataTable,
    Row,
    as_text,
    is_blank,
    listed,
    members,
    normalise_header,
    quoted,
    unpacked,
)
from widedeep.data.user.annotations import by_person, has_named_parts, votes_in
from widedeep.data.user.columns import Layout, setting
from widedeep.errors import InputError, require
from widedeep.records import OUTCOMES, Item, Outcome, majority, outcome_of

T = TypeVar("T")
Meanings = dict[str, Outcome | None]

_SETTINGS: Meanings = {"a": "a", "b": "b", "tie": "tie", "unlabelled": None}
_GRADE_SETTINGS: dict[str, float | None] = {"pass": 1, "fail": 0, "unlabelled": None}
_FLAGS = {"1": True, "true": True, "0": False, "false": False, "": False}


def meanings_of(settings: Mapping[Any, Any], known: Mapping[str, T]) -> dict[str, T]:
    """From `data.labels`, written either way round: `a: 1` or `1: a`."""
    meanings: dict[str, T] = {}
    for key, value in settings.items():
        name, spellings = (key, value) if key in known else (str(value), key)
        for spelling in spellings if isinstance(spellings, list | tuple) else [spellings]:
            if value is not None and spelling is not None:
                require(
                    name in known,
                    f"data.labels.{key}={value} names no outcome that these rows can have: "
                    f"{', '.join(known)}. Write it as in data.labels.{next(iter(known))}=1",
                )
                meaning = meanings.setdefault(label_key(spelling), known[name])
                require(
                    meaning == known[name], f"data.labels gives {quoted(spelling)} two meanings."
                )
    return meanings


class LabelReader:
    """Reads one column of labels, a column for each person, a list of votes, ranks or scores."""

    def __init__(self, table: DataTable, layout: Layout, settings: Mapping[str, Any]) -> None:
        self._table, self._layout = table, layout
        given = meanings_of(settings, _SETTINGS)
        numbers_given = any(is_number(key) and meaning for key, meaning in given.items())
        self._meanings = given if numbers_given else self._column_numbers(given) | given
        self.understood: Meanings = {}
        """Each spelling met so far, with the meaning that it was given."""

    def read(self, row: Row) -> tuple[Outcome | None, tuple[Outcome, ...]]:
        """The row's label, and each person's vote if there are several."""
        if self._layout.chosen_first:
            return "a", ()
        if flags := self._layout.all("winner"):
            return _flagged(row, flags), ()
        if merits := _merits(row, self._layout, 2):
            return outcome_of(merits[0] - merits[1]), ()
        labels, votes = (self._outcomes(row, role) for role in ("label", "votes"))
        if len(labels) > 1:
            return majority(labels), votes or labels
        return labels[0] if labels else majority(votes), votes

    def _outcomes(self, row: Row, role: str) -> tuple[Outcome, ...]:
        outcomes = (
            self._outcome(value, row, column)
            for column in self._layout.all(role)
            for value in votes_in(row.get(column))
        )
        return tuple(outcome for outcome in outcomes if outcome)

    def _outcome(self, value: Any, row: Row, column: str) -> Outcome | None:
        key = label_key(value)
        if key in self._meanings:
            outcome = self._meanings[key]
        elif (outcome := self._named_side(key, row) or known_label(value)) is None:
            raise self._unknown(value, row, column)
        self.understood.setdefault(as_text(value).strip(), outcome)
        return outcome

    def _named_side(self, key: str, row: Row) -> Outcome | None:
        """A label may be the name of the better response's column, or of its model."""
        models = [self._layout.text(row, role) for role in ("model_a", "model_b")]
        fields = [side.rpartition(".")[2] for side in self._layout.sides]
        for names in filter(None, (self._layout.sides, fields, models)):
            first, second = (bool(name) and label_key(name) == key for name in names)
            if first != second and not is_number(key) and not known_label(key):
                return "a" if first else "b"
        return None

    def _all_values(self) -> list[Any]:
        columns = self._layout.all("label") + self._layout.all("votes")
        cells = (row.get(column) for row in self._table.rows for column in columns)
        return list({label_key(v): v for cell in cells for v in votes_in(cell)}.values())

    def _column_numbers(self, given: Meanings) -> Meanings:
        """1 and 2 name the responses if they are listed or numbered so, and no other number occurs.

        AlpacaEval's `preference` also takes the values between them, and 1.5 is its tie.
        """
        sides = self._layout.sides or ("", "")
        first, second = (normalise_header(side.rpartition(".")[2]) for side in sides)
        keys = (key for key in map(label_key, self._all_values()) if key not in given)
        numbers = {key: float(key) for key in keys if is_number(key)}
        is_numbered = first.endswith("1") and second == first[:-1] + "2"
        if not (is_numbered or self._layout.one("responses")):
            return {}
        if first == "output1" and normalise_header(self._layout.one("label") or "") == "preference":
            fits = all(1 <= number <= 2 for number in numbers.values())
        else:
            fits = set(numbers) <= {"1", "2"}
        return {key: _nearer_side(number) for key, number in numbers.items()} if fits else {}

    def _unknown(self, value: Any, row: Row, column: str) -> InputError:
        start = f"{row.place}: the label {quoted(value)} in column {quoted(column)}"
        if is_number(value) and not any(map(is_number, self._meanings)):
            numbers = sorted(filter(is_number, map(label_key, self._all_values())), key=float)
            return InputError(
                f"{start} is a number, and data sets differ in what numbers mean: some count "
                f"from 1, some from 0. This file uses {listed(numbers, most=8)}. "
                "Say which is which: data.labels.a=N data.labels.b=N data.labels.tie=N"
            )
        return InputError(
            f"{start} is not a known spelling of a, b or tie. Correct it, or give its meaning with "
            f"{setting('labels.a', as_text(value).strip()[:60])} "
            "(or data.labels.b, data.labels.tie, data.labels.unlabelled)."
        )


class ItemLabelReader:
    """Reads ratings, pass or fail as 1 or 0, or the number of the best of several responses."""

    def __init__(self, layout: Layout, settings: Mapping[str, Any]) -> None:
        self._layout, self._alone = layout, len(layout.sides) == 1
        self._meanings: dict[str, float | None] = {
            **(GRADES if self._alone else dict.fromkeys(map(label_key, TIES))),
            **meanings_of(settings, _GRADE_SETTINGS if self._alone else {"unlabelled": None}),
        }
        self.understood: dict[str, float | None] = {}

    def labelled(self, item: Item, row: Row) -> Item:
        def read(*columns: str) -> dict[str, float]:
            return {
                person: number
                for column in columns
                for person, value in by_person(row.get(column), column)
                if (number := self._number(value, item, row, column)) is not None
            }

        if merits := _merits(row, self._layout, len(item.responses)):
            top = [number for number, merit in enumerate(merits, 1) if merit == max(merits)]
            return replace(item, label=agreed(top, item))
        label_columns, criteria = self._layout.all("label"), self._layout.all("criteria")
        names = list(criteria)
        if (
            self._alone
            and label_columns
            and has_named_parts(cell := unpacked(row.get(label_columns[0])))
        ):
            criteria, names = tuple(f"{label_columns[0]}.{name}" for name in cell), list(cell)
            label_columns = ()
        labels, votes = read(*label_columns), read(*self._layout.all("votes"))
        label = agreed(list((labels or votes).values()), item)
        if (person := self._layout.text(row, "annotator")) and label is not None:
            votes = votes or {person: label}
        rated = zip(names, (agreed(list(read(c).values()), item) for c in criteria), strict=True)
        return replace(
            item,
            label=label,
            human_labels=votes or (labels if labels.keys() - label_columns else {}),
            criterion_labels={name: rating for name, rating in rated if rating is not None},
        )

    def _number(self, value: Any, item: Item, row: Row, column: str) -> float | None:
        start = f"{row.place}: the label {quoted(value)} in column {quoted(column)}"
        text, count = as_text(value).strip(), len(item.responses)
        if label_key(value) in self._meanings:
            number = self._meanings[label_key(value)]
        elif self._alone:
            require(
                (number := number_in(value)) is not None and isfinite(number),
                f"{start} is no rating, and no known spelling of pass or fail. Correct it, or give "
                f"its meaning with {setting('labels.pass', text[:60])} (or data.labels.fail, "
                "data.labels.unlabelled). If these are no labels, add data.columns.label=false",
            )
        else:
            named = [n for n, name in enumerate(item.models, 1) if name == text]
            named += [n for n, name in enumerate(self._layout.sides, 1) if name == text]
            require(
                (number := named[0] if len(named) == 1 else position_in(value)) in item.numbers,
                f"{start} names none of the {count} responses, which count from 1 to {count}."
                + (" If your labels count from 0, add 1 to each." if number == 0 else ""),
            )
        if number is not None and number == int(number):
            number = int(number)
        if text not in self.understood:
            self.understood[text] = number
            in_words = any(n in (0, 1) and not is_number(t) for t, n in self.understood.items())
            require(
                not (self._alone and in_words and set(self.understood.values()) - {0, 1, None}),
                f"{start} mixes ratings with pass or fail. Use one kind.",
            )
        return number


def agreed(labels: Sequence[float], item: Item) -> float | None:
    """Several people's mean rating, or else their most frequent choice. An even split has none."""
    if len(item.responses) == 1 and set(labels) - {0, 1}:
        return fmean(labels) if len(labels) > 1 else labels[0]
    return modes[0] if len(modes := multimode(labels)) == 1 else None


def _nearer_side(number: float) -> Outcome:
    if number == 1.5:
        return "tie"
    return "a" if number < 1.5 else "b"


def _merits(row: Row, layout: Layout, count: int) -> list[float]:
    """Each response's score, or its rank negated. Empty if the row lacks any of them."""
    columns, sign = (layout.all("ranks"), -1) if layout.all("ranks") else (layout.all("scores"), 1)
    cells = [row.get(column) for column in columns]
    if all(map(is_blank, cells)) or all(cell is False for cell in cells):
        return []
    marks = list(members(cells[0]).values()) if len(cells) == 1 else cells
    while len(marks) > count and is_blank(marks[-1]):
        marks.pop()
    if len(marks) == count and any(map(is_blank, marks)):
        return []
    numbers = [sign * number for mark in marks if (number := number_in(mark)) is not None]
    require(
        len(numbers) == len(marks) == count,
        f"{row.place}: {listed(columns)} must give a number for each response: {listed(cells)}.",
    )
    return numbers


def _flagged(row: Row, columns: tuple[str, ...]) -> Outcome | None:
    flags = [_FLAGS.get(label_key(row.get(column))) for column in columns]
    require(
        None not in flags and flags.count(True) <= 1,
        f"{row.place}: one of {listed(columns)} must be 1, and the others 0.",
    )
    return OUTCOMES[flags.index(True)] if True in flags else None
