"""What was understood of a user's table, and what in it deserves a second look."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any

from widedeep import document
from widedeep.data.labels import known_label, number_in
from widedeep.data.sets.reading import shown_texts
from widedeep.data.tables.table import DataTable, is_blank, listed, normalise_header, quoted
from widedeep.data.user.annotations import votes_in
from widedeep.data.user.column_names import NAMES
from widedeep.data.user.columns import Layout, setting, warn_about_counts
from widedeep.data.user.dialogue import wording
from widedeep.data.user.export import originals_of
from widedeep.data.user.messages import chat_in, strings_in, without_reasoning
from widedeep.data.user.pairs import Reading
from widedeep.records import OUTCOMES, AnyItem, Pair, Turn, turns_of

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_MAY_BELONG_TO_THE_QUESTION = (
    *(name for role in ("question", "context", "history", "messages") for name in NAMES[role]),
    *("document", "documents", "passage", "passages", "article", "background", "evidence", "tools"),
    "rubric",
)

_ENOUGH_TO_DOUBT = 10
_ODDITIES: dict[str, Callable[[AnyItem], bool]] = {
    "an empty response": lambda pair: any(map(is_blank, _responses(pair))),
    "no question": lambda pair: is_blank(pair.question) and pair.task != "conversation",
    "no shared question, so whole conversations are judged": lambda pair: (
        is_blank(pair.question) and pair.task == "conversation"
    ),
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Check(document.Printable):
    """Counts are of the whole table. `selected` is what a run with these settings would judge."""

    file: str
    file_format: str
    encoding: str | None
    delimiter: str | None
    rows: int
    pairs: int
    """Or items, if `responses` is not 2."""
    responses: int
    """The most in a row."""
    selected: int
    columns: dict[str, list[str]]
    other_columns: list[str]
    shuffled: bool
    labels: dict[str, int]
    label_spellings: dict[str, list[str]]
    criteria: dict[str, int]
    """How many items have a label for each."""
    several_annotators: int
    multi_turn: int
    identical_responses: int
    duplicates: dict[str, Any]
    lengths: dict[str, dict[str, int]]
    sample: dict[str, Any]
    """The first selected pair. Its `shown` is the part of a judge's prompt that holds it."""

    def blocks(self) -> Iterator[document.Block]:
        yield document.Table(["", ""], list(self._overview()), self.file)
        roles = self.columns | {"kept, never shown to a judge": self.other_columns}
        named = [(role, ", ".join(columns)) for role, columns in roles.items() if columns]
        yield document.Table(["Role", "Column"], named)
        written = {label: ", ".join(texts[:10]) for label, texts in self.label_spellings.items()}
        labels = [
            (label, f"{count:,}", f"{count / self.pairs:.1%}", written.get(label, ""))
            for label, count in self.labels.items()
        ]
        yield document.Table(["Label", f"{self._noun.title()}s", "Share", "Written as"], labels)
        lengths = [[name, *map("{:,}".format, row.values())] for name, row in self.lengths.items()]
        yield document.Table(["Characters", "Shortest", "Median", "Longest", "Empty"], lengths)
        label = "none" if self.sample["label"] is None else _named(self.sample["label"])
        title = f"Sample {self._noun} {quoted(self.sample['id'])} (label: {label})"
        yield f"{title}, as a judge sees it:\n\n{self.sample['shown']}"
        if reference := self.sample["reference"]:
            yield f"\nA judge that uses reference answers also sees:\n\n{reference}"

    @property
    def _noun(self) -> str:
        return "pair" if self.responses == 2 else "item"

    def _overview(self) -> Iterator[tuple[str, str]]:
        separator = self.delimiter and _DELIMITERS.get(self.delimiter, repr(self.delimiter))
        details = (self.file_format, self.encoding, separator and f"separated by {separator}")
        yield "Read as", ", ".join(filter(None, details))
        yield f"{self._noun.title()}s", f"{self.pairs:,} from {self.rows:,} row(s)"
        if self.responses == 1:
            yield "Responses", "one each, for judge=grade"
        elif self.responses > 2:
            yield "Responses", f"up to {self.responses} each, for judge=best_of"
        if self.selected != self.pairs:
            yield "To be judged", f"{self.selected:,}"
        if self.shuffled:
            yield "Sides", "shuffled by seed: the chosen response is b in half the pairs"
        notable = {
            "Several annotators": self.several_annotators,
            "Earlier turns": self.multi_turn,
            "Identical responses": self.identical_responses,
            **{f"Labelled for {name}": count for name, count in self.criteria.items()},
        }
        yield from ((title, f"{n:,} {self._noun}(s)") for title, n in notable.items() if n)
        repeats = (
            "{pairs:,} repeat another's texts, first {first[0]} and {first[1]}; "
            "{mirrored:,} mirrored, {conflicting:,} with another label"
        )
        yield (
            "Duplicates",
            (repeats if self.duplicates["pairs"] else "none").format_map(self.duplicates),
        )


def check(reading: Reading, selected: Sequence[AnyItem], show: Callable[[Any], str]) -> Check:
    """What was understood. `show` puts an item into a prompt's words."""
    table, layout, items, first = reading.table, reading.layout, reading.items, selected[0]
    labels = Counter(_named(item.label) for item in items)
    known = OUTCOMES if layout.is_pair else sorted({item.label for item in items} - {None})
    spellings: dict[str, list[str]] = {}
    for text, meaning in reading.labels.items():
        spellings.setdefault(_named(meaning), []).append(text)
    texts = Turn._fields if layout.is_pair else ("question", "responses", "context", "system")
    sample = {name: getattr(first, name) for name in ("id", *texts, "label", "task", "reference")}
    people = "human_votes" if layout.is_pair else "human_labels"
    return Check(
        file=table.name,
        file_format=table.format,
        encoding=table.encoding,
        delimiter=table.delimiter,
        rows=len(table.rows),
        pairs=len(items),
        responses=len(layout.sides),
        selected=len(selected),
        columns={role: list(columns) for role, columns in layout.roles.items()},
        other_columns=layout.unused(table),
        shuffled=layout.chosen_first,
        labels={name: labels[name] for name in map(_named, (*known, None))},
        label_spellings=spellings,
        criteria=dict(Counter(c for item in items for c in getattr(item, "criterion_labels", ()))),
        several_annotators=sum(len(getattr(item, people)) > 1 for item in items),
        multi_turn=sum(bool(item.history) for item in items),
        identical_responses=sum(
            len(set(responses)) < len(responses) for responses in map(_responses, items)
        ),
        duplicates=_duplicates(reading),
        lengths={
            name: _lengths(strings)
            for name in texts
            if (strings := list(strings_in([getattr(item, name) for item in items])))
        },
        sample=sample | {"history": list(map(list, first.history)), "shown": show(first)},
    )


def _responses(item: AnyItem) -> tuple[str, ...]:
    return turns_of(item)[-1][1:]


def _named(label: str | float | None) -> str:
    return "unlabelled" if label is None else label if isinstance(label, str) else f"{label:.3g}"


def _lengths(texts: Sequence[str]) -> dict[str, int]:
    lengths = list(map(len, texts))
    return {
        "shortest": min(lengths),
        "median": median_low(lengths),
        "longest": max(lengths),
        "empty": sum(not text.strip() for text in texts),
    }


def _duplicates(reading: Reading) -> dict[str, Any]:
    """Items whose texts an earlier one has too, a pair's in either order."""
    earlier: dict[tuple[str, ...], AnyItem] = {}
    repeats = []
    for item in reading.items:
        orders = (item, item.mirrored()) if isinstance(item, Pair) else (item,)
        if known := next((shown for shown in orders if (*shown_texts(shown),) in earlier), None):
            repeats.append((earlier[(*shown_texts(known),)], known, known is not item))
        else:
            earlier[(*shown_texts(item),)] = item

    return {
        "pairs": len(repeats),
        "mirrored": sum(mirrored for _, _, mirrored in repeats),
        "conflicting": sum(
            len({pair.label, first.label} - {None}) == 2 for first, pair, _ in repeats
        ),
        "first": [reading.row_of(pair).spot for pair in repeats[0][:2]] if repeats else None,
    }


def warn_about(reading: Reading, settings: Mapping[str, Any]) -> None:
    """Point out what can be read, but perhaps not as its owner meant."""
    for oddity, has_it in _ODDITIES.items():
        if odd := list(filter(has_it, reading.items)):
            place = reading.row_of(odd[0]).place
            logger.warning("%s has %s (%d in all).", place, oddity, len(odd))
    if annotator := reading.layout.one("annotator"):
        _warn_about_repeated_votes(reading, annotator)
    if settings.get("context") is None:
        _warn_about_unread_context(reading)
    (_warn_about_labels if reading.layout.is_pair else _warn_about_ratings)(reading)
    if third := reading.layout.is_pair and reading.table.find(reading.layout.sides[1][:-1] + "c"):
        logger.warning(
            "%s is read as pairs, without %s. To judge all, add 'data.columns.responses=[A,B,C]'",
            *(reading.table.name, quoted(third)),
        )
    warn_about_reasoning(reading.table, reading.layout)
    warn_about_counts(reading.table)


def warn_about_reasoning(table: DataTable, layout: Layout) -> None:
    for row in () if layout.keep_reasoning else table.rows:
        texts = strings_in([row.get(column) for column in layout.sides])
        if any(without_reasoning(text) != text for text in texts):
            logger.warning(
                "%s: a response opens with reasoning. Such reasoning is left out everywhere; to "
                "have it judged, add data.keep_reasoning=true",
                row.place,
            )
            return


def _warn_about_unread_context(reading: Reading) -> None:
    unused = reading.layout.unused(reading.table)
    names = set(map(normalise_header, _MAY_BELONG_TO_THE_QUESTION))
    for column in (c for c in unused if normalise_header(c.rpartition(".")[2]) in names):
        for pair in reading.items:
            shown = wording(" ".join(shown_texts(pair)))
            texts = strings_in(chat_in(reading.row_of(pair).get(column)))
            if any(wording(text) not in shown for text in texts):
                logger.warning(
                    "%s: the judge does not see %s. If it should, add %s",
                    *(reading.row_of(pair).place, quoted(column)),
                    setting("columns.context", column),
                )
                break


def _warn_about_repeated_votes(reading: Reading, annotator: str) -> None:
    for pair in reading.items:
        rows = [reading.table.rows[original.position] for original in originals_of(pair)]
        if len({row.text(annotator) for row in rows}) < len(rows):
            logger.warning(
                "%s: one annotator labels this more than once, and each label counts. If "
                "they are about different turns, add data.columns.turn=NAME",
                rows[0].place,
            )
            return


def _warn_about_ratings(reading: Reading) -> None:
    def is_rated(column: str) -> bool:
        return set(map(number_in, reading.table.cells(column))) <= set(range(11))

    unlabelled = len(reading.layout.sides) == 1 and not reading.labels
    if rated := unlabelled and list(filter(is_rated, reading.layout.unused(reading.table))):
        logger.warning(
            "%s is read without labels. If they are in %s, name one as data.columns.label, or "
            "list several as data.columns.votes (people) or data.columns.criteria",
            *(reading.table.name, listed(rated)),
        )


def _warn_about_labels(reading: Reading) -> None:
    table, labels = reading.table, [pair.label for pair in reading.items if pair.label]
    if len(labels) >= _ENOUGH_TO_DOUBT and len(set(labels)) == 1 and labels[0] != "tie":
        logger.warning(
            "%s: every label is %r, so kappa will say nothing. To have the sides shuffled, name "
            "the columns with data.columns.chosen=NAME data.columns.rejected=NAME",
            table.name,
            labels[0],
        )
    for column in reading.layout.unused(table) if not labels else ():
        cells = (vote for cell in table.cells(column) for vote in votes_in(cell))
        if known_label(next(cells, None)) and all(map(known_label, cells)):
            logger.warning(
                "%s is read without labels. If %s holds them, add %s",
                table.name,
                quoted(column),
                setting("columns.label", column),
            )
