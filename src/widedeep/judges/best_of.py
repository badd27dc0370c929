"""The best of several responses: by repeated grades, or by a pairwise judge's round robin."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from itertools import combinations

from widedeep.concurrency import together
from widedeep.errors import checked, require
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge, require_fit, require_untuned
from widedeep.judges.grade import Grade
from widedeep.judges.prompting.probes import Prompted
from widedeep.judges.prompting.templates import language_of, with_background
from widedeep.judges.racing import race, require_race
from widedeep.judges.session import Session
from widedeep.models.backend import Backend
from widedeep.records import AnyItem, GradeScale, Item, Pair, Review


@checked
@dataclass(frozen=True)
class BestOf(Prompted):
    """Picks the best of several responses, by repeated grades or by comparing every two.

    Args:
        llm: The model that grades each response, up to `samples` times.
        by: A pairwise judge, with its own model and settings, in place of `llm`.
        early_stop: Grade again only those within `gap` of the leader's total. This can change a
            verdict.
        scale, rubric, reference, temperature, seed, prompts: As for `Grade`.

    Example:
        >>> item = Item("Why?", ("No.", "Because.", "So."))
        >>> evaluate([item], BestOf(by=Longer())).verdicts[0].best
        2
    """

    llm: Backend | None = None
    _: KW_ONLY
    by: Judge | None = None
    samples: int = 3
    early_stop: bool = False
    gap: float = 1.0
    scale: GradeScale = "1-10"
    temperature: float = 0.7

    name = "best_of"
    reads_texts = True

    def __post_init__(self) -> None:
        require((self.llm is None) != (self.by is None), "Give either an llm to grade with, or by.")
        require(not isinstance(self.by, BestOf), "by must be a pairwise judge, such as single.")
        require(not (self.by and self.rubric), "rubric belongs to the judge in by.")
        require_untuned([self.by])
        require_race(self.samples, self.gap)
        _ = self.models  # Builds the grader, so that a bad setting fails now.

    @property
    def models(self) -> tuple[Judge]:
        return (self.by or self._grader,)

    @property
    def aggregation(self) -> str:
        return spec_of(self.by).aggregation if self.by else "vote"

    def probes(self) -> list[Grade]:
        """The judge in `by` has an identity of its own."""
        return [] if self.by else self._grader.probes()

    def require_fit(self, items: Sequence[Item]) -> None:
        require(
            all(len(item.responses) > 1 for item in items),
            "judge=best_of needs several responses to each question. For one, use judge=grade.",
        )
        require_fit(self.models[0], [_game(item, 1, 2) for item in items] if self.by else items)

    async def review(self, item: AnyItem, session: Session) -> list[Review]:
        item = item.as_item()
        if self.by:
            games = (_play(self.by, item, *two, session) for two in combinations(item.numbers, 2))
            return [review for game in await together(games) for review in game]
        gap = self.gap if self.early_stop else None
        grade = partial(self._grade, item, session)
        return await race(item.numbers, grade, self.samples, gap, session)

    @cached_property
    def _grader(self) -> Grade:
        assert self.llm is not None
        return Grade(self.llm, scale=self.scale, **self._shared_settings)

    async def _grade(self, item: Item, session: Session, number: int, sample: int) -> list[Review]:
        return [await self._grader.grade(item, number, session, sample)]


async def _play(judge: Judge, item: Item, a: int, b: int, session: Session) -> list[Review]:
    reviews = await judge.review(_game(item, a, b), session)
    return [replace(review, response=a, against=b) for review in reviews]


def _game(item: Item, a: int, b: int) -> Pair:
    """A pair has no fields for a context or a system prompt, so their blocks open its question."""
    question = with_background(item, language_of(item), item.question)
    return replace(item.as_pair(a, b), question=question)
