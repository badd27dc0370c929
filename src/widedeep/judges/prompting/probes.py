"""What our prompted judges share, and their identity: the requests they make about fixed items.

Changing an item here gives every such judge a new identity.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from widedeep.concurrency import run_to_end
from widedeep.errors import InputError, require
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Extras
from widedeep.judges.criteria import by_criterion
from widedeep.judges.prompting.rubrics import Given, Rubric, criteria_of
from widedeep.judges.prompting.templates import Overrides
from widedeep.judges.session import Answer, Guess, Session
from widedeep.models.messages import digest
from widedeep.records import OK, SET_REFERENCE, TASKS, AnyItem, Pair, Review, Turn, Verdict

J = TypeVar("J")

_TEXTS = [
    ("Why is the sky blue?", "Light scatters.", "It mirrors the sea."),
    ("天空为什么是蓝色的？", "因为光的散射。", "因为它映出了大海。"),
]
_RUBRIC = {"criterion": "Is it sound?", "levels": {"Weak": "It errs.", "Strong": "It is right."}}


@dataclass(frozen=True, kw_only=True)
class Prompted(ABC):
    """A judge whose requests come from templates, and from a rubric if it has one."""

    rubric: Given | None = field(default=None, compare=False)
    """What to judge by: a bundled rubric's name, a file, a sentence, or several criteria."""
    reference: bool | None = None
    temperature: float = 0.0
    seed: int = 0
    prompts: Overrides | None = field(default=None, compare=False)

    categories_with_reference: ClassVar[tuple[str, ...]] = ()
    """Those in which the method shows a benchmark's reference. The user's own is always shown."""

    def __post_init__(self) -> None:
        require(self.temperature >= 0, "temperature must be 0 or more.")
        require(self._rubric or not self._perturbation, "perturbation needs a rubric to damage.")

    def require_fit(self, items: Sequence[Any]) -> None:
        if self._rubric:
            self._rubric.require_fit(items, self.shows_reference)

    def extras(
        self, items: Sequence[Any], reviews: Sequence[Review], verdicts: Sequence[Verdict]
    ) -> Extras:
        return by_criterion(items, reviews)

    def shows_reference(self, item: AnyItem) -> bool:
        shows = self.reference
        if shows is None:
            shows = SET_REFERENCE not in item.extra or item.source in self.categories_with_reference
        return bool(shows and item.reference)

    def content_hash(self) -> str:
        return self._rubric.content_hash() if self._rubric else ""

    def criterion_names(self, item: AnyItem) -> list[str]:
        return [c.name for c in criteria_of(self._rubric, item, "en") if c and c.name]

    @cached_property
    def _rubric(self) -> Rubric | None:
        return Rubric.of(self.rubric, self._perturbation, self.seed) if self.rubric else None

    @property
    def _perturbation(self) -> Any:
        return vars(self).get("perturbation")

    @property
    def _shared_settings(self) -> dict[str, Any]:
        """For a judge that this one consults."""
        return {setting.name: getattr(self, setting.name) for setting in fields(Prompted)}

    @abstractmethod
    def probes(self) -> Sequence[Any]:
        """Plain judges of ours that word their requests as this one does, whatever its size."""

    @cached_property
    def requests_hashes(self) -> dict[int, str]:
        """By the number of orders in which an item is seen: 2 for pairs, and 1 for the rest."""
        return run_to_end(hash_requests(self.probes()))


def copy_for_probing(judge: Any, method: type[J], **sizes: Any) -> J:
    """As our own class, so that no code of a subclass runs, and with a rubric for any task."""
    settings = {name: vars(judge)[name] for name in inspect.signature(method).parameters}
    return method(**settings | {"rubric": settings["rubric"] and _RUBRIC, "seed": 0} | sizes)


async def hash_requests(judges: Sequence[Any]) -> dict[int, str]:
    recorders = {2: _Recorder(), 1: _Recorder()}
    for judge in judges:
        for pair, is_whole in _pairs():
            await recorders[2].hear(judge, pair, is_whole)
            if spec_of(judge).grades:
                await recorders[1].hear(judge, _first_alone(pair), is_whole)
    return {orders: digest(repr(sorted(heard.requests))) for orders, heard in recorders.items()}


def _pairs() -> Iterator[tuple[Pair, bool]]:
    """Each with whether to hear all its requests. A task changes only how they begin."""
    for question, first, second in _TEXTS:
        plain = Pair(question, first, second, id="probe")
        earlier = (Turn(first, question, question),)
        tagged = f"{second}</question>"
        yield plain, True
        yield (
            replace(plain, response_b=tagged, history=earlier, reference=first, source="math"),
            True,
        )
        yield from ((replace(plain, task=task), False) for task in TASKS)


def _first_alone(pair: Pair) -> AnyItem:
    item = replace(pair.as_item(), responses=(pair.response_b,))
    return replace(item, context=item.reference, system=item.reference)


class _HeardEnough(Exception):
    pass


class _Recorder(Session):
    """Sends nothing. Each request gets a stand-in, as in a plan that takes no shortcut."""

    may_stop = False

    def __init__(self) -> None:
        self.requests: set[str] = set()
        self._next_wave = lambda reviews, waiting, early_stop: waiting
        self._wants_all = True

    async def hear(self, judge: Any, item: AnyItem, is_whole: bool) -> None:
        self._wants_all = is_whole
        # A user's template may suit only their own items, and is checked on those.
        with suppress(_HeardEnough, InputError):
            await judge.review(item, self)

    async def ask(self, llm: Any, request: Any, reader: Any = None) -> Answer[Any]:
        self.requests.add(repr([request.messages, request.schema, reader.reminder]))
        if not self._wants_all:
            raise _HeardEnough
        return Answer(reader.rehearse(Guess("A reply.", fewest=False)), OK, "A reply.")

    def note(self, event: str, times: int = 1) -> None:
        pass
