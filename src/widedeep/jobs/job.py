"""A labelling job: a folder that needs neither the run nor the sheets."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from widedeep.errors import InputError, require
from widedeep.files import json_line, stored_fields, write_text
from widedeep.intake import Intake, LeftOut
from widedeep.jobs.answer_log import AnswerLog, Entry
from widedeep.jobs.form import Card, Case, Form, Label, criterion_labels, has_label
from widedeep.jobs.guarantee import Answers, Goal, Triage, triage
from widedeep.records import NOTE, AnyItem, Number
from widedeep.stats.labellers import outvoted

FORMAT = 2
FILE = "queue.json"
LABELS = "labels.jsonl"
RUN = ".run"
"""In a job's folder, a copy of the run that it was made from."""
POINTER = ".labelling"
"""In a run's folder, the way to its job."""


@dataclass(frozen=True)
class Rates:
    """What one person's label takes. None is unknown."""

    minutes: float | None = None
    price_usd: float | None = None

    def __post_init__(self) -> None:
        for value in (self.minutes, self.price_usd):
            require(
                value is None or 0 < value < 1e9, "A label's minutes and price must be above 0."
            )


class FinalLabel(NamedTuple):
    label: Label
    criteria: dict[str, Number]
    giver: Literal["person", "model"] | None
    changed_after_judge: bool = False


@dataclass
class Job:
    folder: Path
    source: str
    fingerprint: str
    """Of the cases. It also decides each card's key and the order of its responses."""
    goal: Goal
    judge_usd: float | None
    cases: list[Case]
    form: Form = field(default_factory=Form)
    rates: Rates = field(default_factory=Rates)
    overlap: float = 0.2
    """The share of items that the page gives to everyone. Each other item goes to one person."""
    ignored: list[str] | None = None
    """The labellers whose answers don't count. None leaves out those who are outvoted."""
    is_fitted: bool = False
    """Whether the judge may have been fitted on the stored labels."""
    left_out: list[tuple[Any, str]] = field(default_factory=list)
    sheets: dict[str, list[str]] = field(default_factory=dict)
    """The ids on each sheet that was written, by file name."""
    entries: list[tuple[str, str | None, str, str]] = field(default_factory=list)
    """Format 1 kept answers here, each with its item, label, labeller and sheet."""

    @cached_property
    def cards(self) -> dict[str, Card]:
        """By key, and so in an order that owes nothing to the items' own or to their routes."""
        cards = (Card.of(case, self.fingerprint) for case in self.cases)
        return dict(sorted((card.key, card) for card in cards))

    @cached_property
    def case_of(self) -> dict[str, Case]:
        return {case.item.id: case for case in self.cases}

    @cached_property
    def has_verdicts(self) -> bool:
        return any(case.decision is not None for case in self.cases)

    @cached_property
    def log(self) -> AnswerLog:
        earlier = (
            Entry(item, "answer" if label else "skip", labeller, label, sheet=sheet)
            for item, label, labeller, sheet in self.entries
        )
        return AnswerLog(self.folder, self.fingerprint, earlier)

    @cached_property
    def uncounted(self) -> set[str]:
        """The ignored, or else whoever is no better than chance against people who agree."""
        if self.ignored is not None or len(self.log.names) < 3:
            return set(self.ignored or ())
        rows = [
            {who: self.form.as_shown(card, label) for who, label in labels.items()}
            for card in self.cards.values()
            if len(labels := self.log.labels(card.id)) > 1
        ]
        return set(outvoted(rows))

    def recount(self) -> None:
        """Decide anew whose answers count, which is too slow to do at every answer."""
        earlier = vars(self).pop("uncounted", None)
        if earlier is not None and earlier != self.uncounted:
            self.log.changed.update(entry.item for entry in self.log.entries.values())

    @property
    def answers(self) -> Answers:
        """Blind ones only. Just the items with new entries are worked out again."""
        while self.log.changed:
            item_id = self.log.changed.pop()
            require(item_id in self.case_of, f"{self.log.path} names an unknown item, {item_id}.")
            self._answers.pop(item_id, None)
            votes = self.log.votes(item_id).items()
            if counted := [vote for who, vote in votes if who not in self.uncounted]:
                self._answers[item_id] = self._labelled(item_id, counted)
        return self._answers

    def routed(self) -> Triage:
        return triage(self.cases, self.answers, self.goal)

    def labels_by_person(self, item_id: str) -> dict[str, Label]:
        """The blind ones that were given in this job, and count."""
        labels = self.log.labels(item_id).items()
        return {self.log.names[who]: label for who, label in labels if who not in self.uncounted}

    def note(self, item: AnyItem) -> str | None:
        given = self.log.notes.get(item.id, {}).items()
        notes = [item.extra.get(NOTE), *(note for who, note in given if who not in self.uncounted)]
        return "\n".join(dict.fromkeys(str(note) for note in notes if note)) or None

    def sampled_items(self) -> Intake[Any]:
        """Every item with its notes. Only stored labels and the random sample's are on them."""
        sample = self.routed().random_sample(self.answers)
        return Intake(self._items(sample), map(LeftOut._make, self.left_out))

    def blind_labels(self) -> list[tuple[Any, str]]:
        """Every item with its blind labels and notes, and its stratum.

        A stratum's labelled items are a random sample of it, and say nothing of another's.
        """
        routed = self.routed()
        due, routes = routed.for_people(), {*routed.routes.values()}
        strata: dict[str, str]
        if {"accepted", "hard"} <= routes and due <= self.answers.keys():
            # The sample chose the threshold, so it flatters the judge above it, and stays apart.
            labelled, strata = due, {"audit": "accepted"}
        else:
            labelled = routed.random_sample(self.answers).union(routed.ids("no_verdict"))
            strata = dict.fromkeys(routes - {"stored", "no_verdict"}, "all")
        return [
            (item, strata.get(route := routed.routes[item.id], route))
            for item in self._items(labelled)
        ]

    def final_label(self, case: Case, is_accepted: bool = False) -> FinalLabel:
        """A correction in review wins, then people's blind label, then an accepted verdict."""
        item = self.answers.get(case.item.id, case.item)
        blind = item.label, criterion_labels(item)
        corrections = self.log.corrections.get(item.id, ())
        for last in [entry for entry in corrections if entry.person not in self.uncounted][-1:]:
            if (last.label, last.criteria) != blind:
                return FinalLabel(last.label, last.criteria, "person", changed_after_judge=True)
        if has_label(item):
            return FinalLabel(*blind, "person")
        if is_accepted:
            return FinalLabel(case.decision, dict(case.criteria), "model")
        return FinalLabel(None, {}, None)

    def save(self) -> None:
        fields = {name: value for name, value in stored_fields(self).items() if name != "folder"}
        text, file = json_line({"format": FORMAT, **fields}), self.folder / FILE
        # A page that is being served reads the file again whenever it is replaced.
        if not file.is_file() or file.read_bytes() != text.encode(errors="backslashreplace"):
            write_text(file, text)

    def link_from(self, run_folder: Path) -> None:
        with suppress(OSError, ValueError):  # The job's own folder serves for a read-only run.
            way = os.path.relpath(self.folder.resolve(), run_folder.resolve())
            write_text(run_folder / POINTER, way)

    @cached_property
    def _answers(self) -> dict[str, AnyItem]:
        return {}

    def _items(self, to_label: set[str]) -> Iterator[Any]:
        for item_id, case in self.case_of.items():
            item = self.answers.get(item_id, case.item) if item_id in to_label else case.item
            note = self.note(item)
            yield replace(item, extra={**item.extra, NOTE: note}) if note else item

    def _labelled(self, item_id: str, votes: Sequence[Entry]) -> Any:
        kind, grades = self.form.kind, defaultdict(list)
        for vote in votes:
            for name, grade in vote.criteria.items():
                grades[name].append(grade)
        agreed = {name: kind.consensus(given) for name, given in grades.items()}
        return kind.labelled(
            self.case_of[item_id].item,
            {name or "unnamed": label for name, label in self.labels_by_person(item_id).items()},
            {name: grade for name, grade in agreed.items() if grade is not None},
        )


def fingerprint(cases: Sequence[Case]) -> str:
    rows = [
        (item.id, item.question, *item.responses, item.label, decision, confidence)
        for item, decision, confidence, *_ in cases
    ]
    return sha256(json.dumps(rows, default=float).encode()).hexdigest()[:16]


def is_job(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path, FILE).is_file()


def job_at(path: str | os.PathLike[str] | None) -> Job | None:
    """The job in this folder, or that of the run in this folder."""
    if path and (pointer := Path(path, POINTER)).is_file():
        path = Path(os.path.normpath(Path(path).resolve() / pointer.read_text(encoding="utf-8")))
    return load_job(path) if path and is_job(path) else None


def load_job(folder: str | os.PathLike[str]) -> Job:
    file = Path(folder, FILE)
    try:
        stored = dict(json.loads(file.read_bytes()))
        number = stored.pop("format", None)
        require(
            number in (1, FORMAT),
            f"{file} has queue format {number}, and this version reads {FORMAT}. Upgrade widedeep.",
        )
        job = TypeAdapter(Job).validate_python({**stored, "folder": folder})
        decoded = TypeAdapter(job.form.kind.item_type).validate_python
        job.cases = [case._replace(item=decoded(case.item)) for case in job.cases]
        job.left_out = [(decoded(item), reason) for item, reason in job.left_out]
        return job
    except InputError:
        raise
    except (ValueError, TypeError, KeyError):
        raise InputError(
            f"{file} is damaged. Move it aside and start again with the same source and settings: "
            "the answers and the filled sheets will still fit."
        ) from None
