"""The state of a labelling job, in one file that needs neither the run nor the sheets."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from widedeep.errors import InputError, require
from widedeep.files import write_text
from widedeep.formats import listed
from widedeep.labelling.guarantee import Answers, Goal, Triage
from widedeep.labelling.rehearsal import Rates
from widedeep.labelling.sheets import FilledRow, person
from widedeep.records import MIRRORED, Outcome, Pair, majority
from widedeep.stats.win_rates import Case

log = logging.getLogger(__name__)

FORMAT = 1
FILE = "queue.json"
LABELS = "labels.jsonl"

Giver = Literal["person", "model"]


class GivenLabel(NamedTuple):
    """An answer as it came in, turned back to the pair's own order. None is a skip."""

    pair_id: str
    label: Outcome | None
    labeller: str
    sheet: str

    @property
    def ballot(self) -> tuple[str, str]:
        """A person has one for each pair."""
        return self.pair_id, person(self.labeller)


@dataclass
class Queue:
    source: str
    fingerprint: str
    """Of the cases. It also decides each row's key and which response is shown first."""
    goal: Goal
    judge_usd: float | None
    cases: list[Case]
    rates: Rates = field(default_factory=Rates)
    sheets: dict[str, list[str]] = field(default_factory=dict)
    """The ids on each sheet that was written, by file name."""
    entries: list[GivenLabel] = field(default_factory=list)
    """Only ever added to, so a replaced answer can be found again."""

    @cached_property
    def rows(self) -> dict[str, tuple[Pair, bool]]:
        """By key, in a shuffled order: each pair, and whether its responses are swapped."""
        rows = {}
        for pair, _, _ in self.cases:
            digest = sha256(json.dumps([self.fingerprint, pair.id]).encode()).digest()
            # A leading letter keeps a spreadsheet from reading the key as a number.
            rows[f"k{digest[:6].hex()}"] = pair, bool(digest[-1] % 2)
        return dict(sorted(rows.items()))

    def shown(self) -> dict[str, Pair]:
        return {key: pair.mirrored() if swap else pair for key, (pair, swap) in self.rows.items()}

    def take(self, sheet: str, marks: Sequence[FilledRow]) -> int:
        """Record what is new since this sheet was last read, and say how much that was."""
        known = {e.ballot: e.label for e in self.entries if e.sheet == sheet}
        earlier = {e.ballot: e.label for e in self.entries}
        entries = [self._entry(mark, sheet) for mark in marks]
        new = [entry for entry in entries if known.get(entry.ballot, "unread") != entry.label]
        self.entries += new
        if changed := sum(earlier.get(entry.ballot, entry.label) != entry.label for entry in new):
            log.warning(
                "%s replaces %d earlier answer(s). If they are another person's, fill in the "
                "labeller column, and both count.",
                sheet,
                changed,
            )
        self._warn_of_second_opinions(sheet, [e for e in new if e.ballot not in earlier])
        return len(new)

    def votes(self) -> dict[str, dict[str, Outcome]]:
        """Each person's latest label by pair id, under the first spelling of their name.

        A pair that was only skipped has none.
        """
        # Someone who adds their name to a sheet later is still one person.
        signed = {(entry.pair_id, entry.sheet) for entry in self.entries if entry.labeller}
        names: dict[str, str] = {}
        votes: dict[str, dict[str, Outcome]] = defaultdict(dict)
        for pair_id, label, labeller, sheet in self.entries:
            if labeller or (pair_id, sheet) not in signed:
                name = names.setdefault(person(labeller), labeller)
                votes[pair_id].pop(name, None)
                votes[pair_id].update({name: label} if label else {})
        return dict(votes)

    def answers(self) -> Answers:
        return {pair_id: majority([*cast.values()]) for pair_id, cast in self.votes().items()}

    def final_labels(self, routed: Triage) -> Iterator[tuple[Outcome | None, Giver | None]]:
        """Each case's label and its giver. A person's wins. A queued or skipped pair has none."""
        answers = self.answers()
        for pair, verdict, _ in self.cases:
            if label := pair.label or answers.get(pair.id):
                yield label, "person"
            else:
                yield (verdict, "model") if routed.routes[pair.id] == "accepted" else (None, None)

    def _entry(self, mark: FilledRow, sheet: str) -> GivenLabel:
        pair, swapped = self.rows[mark.key]
        label = MIRRORED[mark.choice] if mark.choice and swapped else mark.choice
        return GivenLabel(pair.id, label, mark.labeller, sheet)

    def _warn_of_second_opinions(self, sheet: str, new: Sequence[GivenLabel]) -> None:
        """One person under two names would turn each of their corrections into a tie."""
        votes = self.votes()
        shared = [cast for pair_id in {e.pair_id for e in new} if len(cast := votes[pair_id]) > 1]
        if shared:
            names = sorted({name for cast in shared for name in cast})
            log.warning(
                "%s: %s answered the same %d pair(s), differ on %d, and count as different people. "
                "If they are one person, change the outdated sheet's answers to skip.",
                sheet,
                listed(repr(name) if name else "someone unnamed" for name in names),
                len(shared),
                sum(len(set(cast.values())) > 1 for cast in shared),
            )


def fingerprint(cases: Sequence[Case]) -> str:
    rows = [
        (pair.id, pair.question, pair.response_a, pair.response_b, pair.label, verdict, confidence)
        for pair, verdict, confidence in cases
    ]
    return sha256(json.dumps(rows).encode()).hexdigest()[:16]


def load(folder: Path) -> Queue:
    file = folder / FILE
    try:
        stored = dict(json.loads(file.read_bytes()))
        number = stored.pop("format", None)
        require(
            number == FORMAT,
            f"{file} has queue format {number}, and this version reads {FORMAT}. Upgrade widedeep.",
        )
        return TypeAdapter(Queue).validate_python(stored)
    except InputError:
        raise
    except (ValidationError, ValueError, TypeError):
        raise InputError(
            f"{file} is damaged. Move it aside and start again with the same source and settings: "
            "the filled sheets will still fit."
        ) from None


def save(queue: Queue, folder: Path) -> None:
    stored = {"format": FORMAT, **TypeAdapter(Queue).dump_python(queue)}
    write_text(folder / FILE, json.dumps(stored, ensure_ascii=False))
