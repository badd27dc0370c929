"""The items, verdicts and reviews that the page carries, as blocks of JSON for page.js.

A pair is stored once for all runs, and so is a text that several runs share. The browser unpacks
a block of reviews only when a pair in it is opened. What does not fit is left out, and counted.
"""

import gzip
import json
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, groupby
from statistics import fmean
from typing import Any, NamedTuple

from widedeep.errors import require
from widedeep.judges.prompting.templates import language_of
from widedeep.judges.recorded import Recorded
from widedeep.kinds import Decision, Kind
from widedeep.kinds.base import differ
from widedeep.records import AnyItem, Review, Verdict, ballot, turns_of
from widedeep.reporting.runs_on_data import NamedRun, RunsOnData

ROOM = 22_000_000
"""Bytes for the blocks, which leaves enough of a 25 MB page for its figures and tables."""
BLOCK_SIZE = 200_000
"""Characters of JSON. A block that reaches this is compressed."""

_LANGUAGES = {"en": "English or other", "zh": "Chinese"}
_NO_CHANCE = ", not the chance that it is right."
_TALLIES = ("vote", "mean", "swap")
_CONFIDENCE = {
    "consensus": f"the share of all rounds' votes that agree with it{_NO_CHANCE}",
    "calibrated": "the fitted panel's estimate of the chance that a label agrees with it.",
}


class Packet(NamedTuple):
    id: str
    encoding: str
    content: str
    """Safe inside a script element: it holds no "<"."""

    @classmethod
    def of(cls, name: str, text: str) -> "Packet":
        data = text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.
        if len(text) < BLOCK_SIZE:
            return cls(name, "json", data.decode().replace("<", "\\u003c"))
        return cls(name, "gzip", b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode())


class PageData(NamedTuple):
    blocks: list[Packet]
    left_out: list[str]


@dataclass
class _Shelf:
    """Values packed into blocks until the room is used. A value's place is BLOCK/POSITION."""

    name: str
    room: int
    blocks: list[Packet] = field(default_factory=list)
    uses: Counter[str | None] = field(default_factory=Counter)
    """By block, how many values lie in it. Those that came too late are under None."""
    _open: list[str] = field(default_factory=list)
    _open_size: int = 0
    _full: bool = False

    def put(self, value: Any) -> str | None:
        block = None if self._full else f"{self.name}-{len(self.blocks)}"
        self.uses[block] += 1
        if block is None:
            return None
        self._open.append(_json(value))
        self._open_size += len(self._open[-1])
        place = f"{block}/{len(self._open) - 1}"
        if self._open_size >= BLOCK_SIZE:
            self._seal()
        return place

    def close(self, room: int) -> int:
        """Keep the first blocks that fit, and return the room that is left."""
        self._seal()
        while self.blocks and _size(self.blocks) > room:
            self.blocks.pop()
        return room - _size(self.blocks)

    @property
    def missing(self) -> int:
        return self.uses.total() - sum(self.uses[block.id] for block in self.blocks)

    def _seal(self) -> None:
        if self._open:
            self.blocks.append(
                Packet.of(f"{self.name}-{len(self.blocks)}", f"[{','.join(self._open)}]")
            )
        self._open, self._open_size, self._full = [], 0, _size(self.blocks) > self.room


class _PackedSet:
    """One data set. Pairs where the featured run errs or abstains get their room first."""

    def __init__(self, data: RunsOnData, name: str, room: int) -> None:
        self.data, self.name = data, name
        verdicts = [named.verdicts() for named in data.runs]
        pairs = data.items or [data.kind.blank(item_id) for item_id in verdicts[0]]
        self._doubtful = {
            pair.id
            for pair in pairs
            if _is_doubtful(pair, _decision(verdicts[0].get(pair.id), data.kind))
        }
        self._contents = _Shelf(f"{name}-pairs", room // 2)
        self._seats = _Shelf(f"{name}-votes", room // 4)
        self._texts = _Shelf(f"{name}-first", room), _Shelf(f"{name}-other", room)
        self._text_places: dict[int, str | None] = {}

        in_turn = sorted(pairs, key=lambda pair: pair.id not in self._doubtful)
        places = {pair.id: self._contents.put(_content(pair, data.kind)) for pair in in_turn}
        languages = [_LANGUAGES[language_of(pair)] if data.items else None for pair in pairs]
        self.languages = sorted(set(filter(None, languages)))
        listing = {
            "pairs": [
                (
                    *(pair.id, data.kind.in_words(pair.label), pair.source, language),
                    places[pair.id],
                    _is_split({_decision(of_run.get(pair.id), data.kind) for of_run in verdicts}),
                )
                for pair, language in zip(pairs, languages, strict=True)
            ],
            "verdicts": [
                [_verdict(pair, of_run.get(pair.id), data.kind) for pair in pairs]
                for of_run in verdicts
            ],
            "seats": [
                [seats.get(p.id) for p in pairs] for seats in map(self._put_reviews, data.runs)
            ],
        }
        self.blocks = [Packet.of(name, _json(listing))]
        room -= _size(self.blocks)
        for shelf in (self._contents, self._seats, *self._texts):
            room = shelf.close(room)
            self.blocks += shelf.blocks

    def left_out(self) -> Iterator[str]:
        for what, shelves in (
            (f"{self.data.kind.noun}s' questions and responses", [self._contents]),
            (f"sets of votes (a run has one for each {self.data.kind.noun})", [self._seats]),
            ("distinct review texts", self._texts),
        ):
            if missing := sum(shelf.missing for shelf in shelves):
                total = sum(shelf.uses.total() for shelf in shelves)
                yield f"On {self.data.name}, {missing:,} of {total:,} {what} were left out."

    def summary(self) -> dict[str, Any]:
        runs = [
            {
                "label": named.name,
                "folder": named.run.name,
                "kind": self.data.kind.name,
                "recorded": named.run.metrics["judge"] == Recorded.name,
                "reviews": named.run.store.has("reviews"),
                "confidence": _confidence(named),
            }
            for named in self.data.runs
        ]
        return {
            "name": self.data.name,
            "block": self.name,
            "noun": self.data.kind.noun,
            "languages": self.languages,
            "runs": runs,
        }

    def _put_reviews(self, named: NamedRun) -> dict[str, str | None]:
        """A run stores each pair's reviews together, so it is read one pair at a time."""
        reviews = named.run.store.stream_reviews() if named.run.store.has("reviews") else ()
        places: dict[str, str | None] = {}
        for pair_id, of_pair in groupby(reviews, key=lambda review: review.pair_id):
            require(
                pair_id not in places,
                f"reviews.jsonl of {named.run.name} was reordered. Repeat the run.",
            )
            seats = defaultdict(list)
            for review in of_pair:
                seats[review.response, review.against, review.seat].append(review)
            places[pair_id] = self._seats.put(
                [self._seat(one, self.data.kind) for one in seats.values()]
            )
        return places

    def _seat(self, reviews: Sequence[Review], kind: Kind) -> list[Any]:
        first = reviews[0]
        opinions = [
            (
                *(r.order, r.status, r.vote or kind.in_words(r.grade)),
                *(_rounded(r.scores), _rounded(r.probabilities), self._text(r), r.criteria),
            )
            for r in reviews
        ]
        who = first.judge, first.role, first.model, first.layer
        return [*who, kind.in_words(_vote(reviews)), opinions, first.response, first.against]

    def _text(self, review: Review) -> str | None:
        key = hash(review.text)  # Keeping the texts themselves would hold the whole run in memory.
        if review.text and key not in self._text_places:
            first, other = self._texts
            shelf = first if review.pair_id in self._doubtful else other
            self._text_places[key] = shelf.put(review.text)
        return review.text and self._text_places[key]


def pack(sets: Sequence[RunsOnData]) -> PageData:
    shown = [data for data in sets if data.items or data.featured.run.store.has("verdicts")]
    packed = [_PackedSet(data, f"set{at}", ROOM // len(shown)) for at, data in enumerate(shown)]
    index = Packet.of("index", _json([data.summary() for data in packed]))
    blocks = [index, *(block for data in packed for block in data.blocks)] if packed else []
    return PageData(blocks, [sentence for data in packed for sentence in data.left_out()])


def _confidence(named: NamedRun) -> str:
    """What the run's confidence means."""
    if named.aggregation in _TALLIES:
        return named.run.kind.confidence + _NO_CHANCE
    return _CONFIDENCE.get(named.aggregation or "", "the aggregator's own measure.")


def _vote(reviews: Sequence[Review]) -> Decision:
    """One seat's ballot, or its mean grade."""
    if grades := [review.grade for review in reviews if review.grade is not None]:
        return fmean(grades)
    cast = ballot(reviews)
    return cast.vote if cast else None


def _verdict(item: AnyItem, verdict: Verdict | None, kind: Kind) -> tuple[Any, ...] | None:
    if not verdict:
        return None
    decision = kind.decision(verdict)
    row = kind.in_words(decision), verdict.status, verdict.confidence, differ(item.label, decision)
    parts: dict[str, float | None] = {f"Response {n}": s for n, s in enumerate(verdict.scores, 1)}
    parts |= verdict.criteria
    return (*row, [(name, kind.in_words(score)) for name, score in parts.items()])


def _decision(verdict: Verdict | None, kind: Kind) -> Decision:
    return kind.decision(verdict) if verdict else None


def _is_doubtful(item: AnyItem, decision: Decision) -> bool:
    return decision is None or differ(item.label, decision)


def _is_split(decisions: set[Decision]) -> bool:
    return any(differ(*two) for two in combinations(decisions, 2))


def _content(item: AnyItem, kind: Kind) -> dict[str, Any]:
    shown = {name: getattr(item, name) for name in ("reference", "models", "context", "system")}
    given = {name: value for name, value in shown.items() if value is not None}
    return {"turns": turns_of(item), **kind.labels_shown(item), **given}


def _rounded(values: Sequence[float] | None) -> list[float] | None:
    return [round(value, 3) for value in values] if values else None


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _size(blocks: Sequence[Packet]) -> int:
    return sum(len(b.content) if b.content.isascii() else len(b.content.encode()) for b in blocks)
