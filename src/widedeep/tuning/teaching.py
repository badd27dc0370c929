"""The steps that change a judge's prompts: examples, guidelines and roles."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass, replace
from functools import cached_property
from statistics import median
from typing import Any, cast

from widedeep.data.sampling import characters
from widedeep.judges.parsing.replies import spoken
from widedeep.judges.prompting.templates import language_of
from widedeep.judges.roles import list_items, read_roles, whole_lines
from widedeep.judges.session import Guess, Reader, Session, Unreadable
from widedeep.kinds import Kind
from widedeep.kinds.base import differ
from widedeep.models.backend import Backend
from widedeep.models.messages import Reply
from widedeep.records import NOTE, AnyItem, grouped
from widedeep.runs.settings import settings_of
from widedeep.tuning.choosing import THRESHOLD, Candidate, Version
from widedeep.tuning.lesson import Example, rendered
from widedeep.tuning.splitting import FEWEST_QUESTIONS, in_turns

PAID_STEPS = ("examples", "guidelines", "roles", "rubric")
MOST_EXAMPLES, MOST_ERRORS, MOST_GUIDELINES = 6, 8, 4
_EXAMPLES_CHARACTERS, _ERRORS_CHARACTERS = 4000, 8000
_USUAL_ROLES = 3


class NothingToTry(Exception):
    """A step can't be made. The argument says why, for the table of steps."""


@dataclass(frozen=True)
class Teacher:
    """Makes each new version from the last, and from the labels of `items` alone."""

    items: Sequence[AnyItem]
    all_items: Sequence[AnyItem]
    kind: Kind
    untuned: Version
    writer: Backend

    def can_try(self, step: str) -> bool:
        if step == "roles":
            return bool(self.settings.get("roles", "none") != "none")
        return step != "rubric" or "rubric" in self.settings

    async def examples(self, version: Version, session: Session) -> Version:
        """They are not picked for being errors, so the other labels remain a fair sample."""
        shown = self._shown(self.items, MOST_EXAMPLES, _EXAMPLES_CHARACTERS)
        ids = {example.id for example in shown}
        seen = [item for item in self.items if item.id in ids]
        return version.after("examples", seen, examples=shown)

    async def guidelines(self, version: Version, session: Session) -> Version:
        lines = await self._distilled("guidelines", MOST_GUIDELINES, _guidelines_in, session)
        return version.after("guidelines", self.items, guidelines=tuple(lines))

    async def roles(self, version: Version, session: Session) -> Version:
        width = self.settings.get("width") or _USUAL_ROLES
        roles = await self._distilled("roles", width, read_roles, session)
        judge = replace(cast(Any, version.judge.judge), roles=tuple(roles))
        return version.after("roles", self.items, judge=judge)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those of the judge that a step may change."""
        judge = self.untuned.judge.judge
        return settings_of(judge) if is_dataclass(judge) else {}

    @cached_property
    def _errors(self) -> list[AnyItem]:
        """Also those that are left once it is calibrated, which lie on both sides."""
        plain = self.untuned.verdicts(self.items)
        calibrated = Candidate(self.untuned, (THRESHOLD,)).verdicts(self.items, self.items)
        return [
            item
            for item, *verdicts in zip(self.items, plain, calibrated, strict=True)
            if any(differ(self.kind.decision(verdict), item.label) for verdict in verdicts)
        ]

    async def _distilled(
        self, wanted: str, most: int, read_lines: Callable[[str], Sequence[Any]], session: Session
    ) -> list[str]:
        if not self._errors:
            raise NothingToTry("no error to learn from")

        def read(reply: Reply) -> list[str]:
            if not (lines := read_lines(whole_lines(reply))):
                raise Unreadable
            return list(map(str, lines))

        def rehearse(guess: Guess) -> list[str]:
            return [f"{number}: {guess.text[: len(guess.text) // most]}" for number in range(most)]

        errors = self._shown(self._errors, MOST_ERRORS, _ERRORS_CHARACTERS)
        prompt = rendered("distil", language_of(self._errors[0]), errors, wanted=wanted, most=most)
        reader = Reader(read, rehearse, accepts_truncated=True)
        answer = await session.ask(self.writer, prompt, reader)
        if answer.value is None:
            raise NothingToTry(f"the writer failed ({answer.status})")
        return answer.value[:most]

    def _shown(self, items: Sequence[AnyItem], most: int, room: int) -> tuple[Example, ...]:
        """Each label in turn, with those first that have a note, and then the shorter half."""
        usual = median(map(characters, items))
        ranked = sorted(items, key=lambda i: (not i.extra.get(NOTE), characters(i) > usual))
        by_label = grouped(
            ranked, lambda item: round(item.label) if isinstance(item.label, float) else item.label
        )
        shown: list[Example] = []
        for item in in_turns(by_label.values()):
            example = Example.of(item, self.kind, item.question in self._tasks)
            if self.settings.get("reference") is False:
                example = replace(example, reference=None)
            room -= sum(map(len, example.texts()))
            if len(shown) == most or (room < 0 and len(shown) >= len(by_label)):
                break
            shown.append(example)
        return tuple(shown)

    @cached_property
    def _tasks(self) -> set[str]:
        """Such as "Summarise this". A few answers, each with its own context, make no task."""
        groups = Counter(
            question for question, _ in {(i.question, i.cluster) for i in self.all_items}
        )
        return {question for question, times in groups.items() if times >= FEWEST_QUESTIONS}


def _guidelines_in(reply: str) -> list[str]:
    """A model may leave out the numbers."""
    text = spoken(reply)
    return list_items(text) or [line.strip() for line in text.splitlines() if line.strip()]
