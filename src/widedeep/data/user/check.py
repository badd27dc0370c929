"""What `data check` says of a user's table."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import median_low
from typing import Any

from widedeep import document
from widedeep.data.sets.reading import shown_texts
from widedeep.data.tables.table import quoted
from widedeep.data.user.layout import UNSEEN, by_role
from widedeep.data.user.reading import Reading, row_of
from widedeep.errors import require
from widedeep.records import OUTCOMES, AnyItem, Turn

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_REPEATS = (
    "{pairs:,} repeat another's texts, first {first[0]} and {first[1]}; "
    "{mirrored:,} mirrored, {conflicting:,} with another label"
)


class Check(document.Printable):
    """Its attributes are the keys of its JSON, where `pairs` counts items of any kind.

    Counts are of the whole table. `selected` is what a run with these settings would judge, and
    `show` puts the first of those into a prompt's words.
    """

    def __init__(self, reading: Reading, selected: Sequence[AnyItem], show: Callable[[Any], str]):
        require(selected, "These settings leave no row to judge.")
        table, layout, items, first = reading.table, reading.layout, reading.items, selected[0]
        self.file, self.file_format = table.name, table.format
        self.encoding, self.delimiter = table.encoding, table.delimiter
        self.rows, self.pairs, self.responses = len(table.rows), len(items), len(layout.sides)
        self.selected, self.left_out = len(selected), items.reasons()
        self.columns = by_role(items.columns)
        self.other_columns = self.columns.pop("note", []) + self.columns.pop(UNSEEN, [])
        self.shuffled = layout.chosen_first

        counts = Counter(_named(item.label) for item in items)
        known = OUTCOMES if layout.is_pair else sorted({item.label for item in items} - {None})
        self.labels = {name: counts[name] for name in map(_named, (*known, None))}
        self.label_spellings = by_role({text: _named(to) for text, to in reading.labels.items()})
        self.criteria = dict(Counter(c for i in items for c in getattr(i, "criterion_labels", ())))
        people = "human_votes" if layout.is_pair else "human_labels"
        self.several_annotators = sum(len(getattr(item, people)) > 1 for item in items)

        self.multi_turn = sum(bool(item.history) for item in items)
        self.identical_responses = sum(len({*i.responses}) < len(i.responses) for i in items)
        self.duplicates = _duplicates(reading)
        texts = Turn._fields if layout.is_pair else ("question", "responses", "context", "system")
        present = [name for name in texts if any(getattr(item, name) is not None for item in items)]
        self.lengths = {name: _lengths(getattr(item, name) for item in items) for name in present}
        self.sample = {n: getattr(first, n) for n in ("id", *texts, "label", "task", "reference")}
        self.sample |= {"history": list(map(list, first.history)), "shown": show(first)}

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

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
            **{f"Left out ({reason})": count for reason, count in self.left_out.items()},
            "Several annotators": self.several_annotators,
            "Earlier turns": self.multi_turn,
            "Identical responses": self.identical_responses,
            **{f"Labelled for {name}": count for name, count in self.criteria.items()},
        }
        yield from ((title, f"{n:,} {self._noun}(s)") for title, n in notable.items() if n)
        duplicates = self.duplicates
        yield "Duplicates", _REPEATS.format_map(duplicates) if duplicates["pairs"] else "none"


def _named(label: str | float | None) -> str:
    return "unlabelled" if label is None else label if isinstance(label, str) else f"{label:.3g}"


def _lengths(cells: Iterable[str | Sequence[str] | None]) -> dict[str, int]:
    texts = [t for cell in cells for t in ([cell] if isinstance(cell, str) else cell or ())]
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
        orders = (item, item.mirrored()) if reading.layout.is_pair else (item,)
        if known := next((shown for shown in orders if (*shown_texts(shown),) in earlier), None):
            repeats.append((earlier[(*shown_texts(known),)], known, known is not item))
        else:
            earlier[(*shown_texts(item),)] = item
    return {
        "pairs": len(repeats),
        "mirrored": sum(mirrored for _, _, mirrored in repeats),
        "conflicting": sum(len({a.label, b.label} - {None}) == 2 for a, b, _ in repeats),
        "first": [row_of(i, reading.table).spot for i in repeats[0][:2]] if repeats else None,
    }
