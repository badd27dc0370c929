"""Grading, as in MT-Bench (Zheng et al. 2023): each response is rated by itself."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

from widedeep.concurrency import together
from widedeep.data.fastchat.bench import turn_of
from widedeep.errors import checked
from widedeep.intake import Intake
from widedeep.judges.base import Extras, require_scale
from widedeep.judges.bench_results import Rating, results, single_file
from widedeep.judges.criteria import by_criterion, joined
from widedeep.judges.one_shot import MTBenchJudge
from widedeep.judges.parsing.readouts import Grading, read_grade
from widedeep.judges.prompting.probes import copy_for_probing
from widedeep.judges.prompting.rubrics import Criterion, criteria_of
from widedeep.judges.prompting.templates import (
    Language,
    Templates,
    contexts_of,
    language_of,
    texts_of,
    with_background,
)
from widedeep.judges.session import Answer, Guess, Session
from widedeep.records import (
    OK,
    SCALES,
    SET_REFERENCE,
    AnyItem,
    GradeScale,
    Item,
    Pair,
    Review,
    Usage,
    Verdict,
    is_alone,
    outcome_of,
)


@checked
@dataclass(frozen=True)
class Grade(MTBenchJudge):
    """One model grades each response alone, so an answer is paid for once in all its pairs.

    Args:
        llm: The model.
        scale: "1-10", "1-5" or "pass_fail".
        rubric: What to judge by: a bundled rubric's name, a file, a sentence, or several criteria.
        reference: Show the reference answer. Defaults to True, but for a public set's.
        temperature, seed: Of the model's sampling.
        prompts: A folder of templates that replace the bundled ones.

    Example:
        >>> judge = Grade(Model("gpt-6-luna"), scale="pass_fail", rubric="The reply is polite.")
    """

    _: KW_ONLY
    scale: GradeScale = "1-10"

    name = "grade"
    grades_alone = True

    def require_fit(self, items: Sequence[AnyItem]) -> None:
        require_scale(self.scale, items)
        if self._rubric:
            takes_one = "On pairs, judge=grade" if isinstance(items[0], Pair) else ""
            self._rubric.require_fit(items, self.shows_reference, takes_one)

    def probes(self) -> list["Grade"]:
        return [copy_for_probing(self, Grade)]

    async def review(self, item: AnyItem, session: Session) -> list[Review]:
        if isinstance(item, Pair):
            return await self._compare(item, session)
        return await together(self.grade(item, number, session) for number in item.numbers)

    async def grade(self, item: Item, number: int, session: Session, sample: int = 0) -> Review:
        """One response's grade. Each `sample` is drawn afresh."""
        model, criteria = self.llm.model, criteria_of(self._rubric, item, language_of(item))
        seat = f"{model} #{sample + 1}" if sample else model
        answers = await together(self._grade(item, number, c, session, sample) for c in criteria)
        review = partial(Review, item.id, seat, model=model, response=number)
        reviews = [
            review(status=a.status, grade=a.value, text=a.text, usage=a.usage) for a in answers
        ]
        return joined(criteria, reviews, self.scale)

    async def _compare(self, pair: Pair, session: Session) -> list[Review]:
        answers = await together(self._rate(_answer_alone(side), session) for side in _sides(pair))
        texts = [answer.text for answer in answers]
        if len(texts) > 1:
            texts = [f"Assistant {number}\n{text}" for number, text in enumerate(texts, 1)]
        review = Review(
            pair.id,
            self.llm.model,
            status=next((answer.status for answer in answers if answer.status != OK), OK),
            model=self.llm.model,
            text="\n\n".join(texts),
            usage=Usage.total(answer.usage for answer in answers),
            workings=answers,  # A review that lost one of its two ratings keeps neither.
        )
        first, second = answers[0].value, answers[-1].value
        if first is None or second is None:
            return [review]
        return [replace(review, vote=outcome_of(first - second), scores=(first, second))]

    def prompt(self, pair: Pair, language: Language | None = None) -> str:
        """The request to rate response a."""
        alone = _answer_alone(pair)
        language = language or language_of(alone)
        # A worked example has no task, and shows no criterion.
        criterion = criteria_of(self._rubric, alone, language)[0] if pair.id else None
        return self._prompt(alone, 1, language, criterion)

    def extras(
        self, items: Sequence[AnyItem], reviews: Sequence[Review], verdicts: Sequence[Verdict]
    ) -> Extras:
        if not isinstance(items[0], Pair):
            return by_criterion(items, reviews)
        pairs = Intake[Any].of(items)
        by_side = {
            (_place(side), _answer_alone(side)): (side, answer)
            for pair, review in zip(pairs, reviews, strict=True)
            for side, answer in zip(_sides(pair), review.workings, strict=True)
        }
        ratings = [
            Rating(side, answer.value, self.prompt(side), answer.text)
            for side, answer in by_side.values()
        ]
        files = single_file(self.llm.model, ratings)
        rated = {place for place, _ in by_side}
        left_out = {
            _place(side): side for row in pairs.missing for side in _sides(cast(Pair, row.item))
        }
        ratings += [Rating(side, None) for place, side in left_out.items() if place not in rated]
        return replace(results(pairs, verdicts, ratings, self.seed), files=files)

    async def _rate(self, alone: Item, session: Session) -> Answer[float]:
        criterion = criteria_of(self._rubric, alone, language_of(alone))[0]
        return await self._grade(alone, 1, criterion, session)

    async def _grade(
        self,
        item: Item,
        number: int,
        criterion: Criterion | None,
        session: Session,
        sample: int = 0,
    ) -> Answer[float]:
        def guess(guess: Guess) -> Grading:
            """A clear leader ends a race soonest."""
            lowest, highest = SCALES[self.scale]
            grade = highest if guess.fewest and number == 1 else lowest
            return Grading(guess.text, grade, grade)

        language = language_of(item)
        alone = replace(item, responses=item.responses[number - 1 : number], label=None)
        read = partial(read_grade, self.scale, judged=texts_of(alone))
        prompt = self._prompt(item, number, language, criterion)
        again = (sample,) if sample else ()
        answer = await self._ask(self.llm, prompt, language, session, read, guess, again)
        text, _, grade, _ = answer.value or (answer.text, None, None, None)
        return Answer(grade, answer.status, text, answer.usage)

    def _prompt(
        self, item: Item, number: int, language: Language, criterion: Criterion | None
    ) -> str:
        values = self.templates.answer(item, number, self.shows_reference(item))
        values |= {"criterion": criterion, **self._variables}
        prompt = self.templates.render("grade", language, **values)
        return with_background(item, language, prompt, self.templates)

    @property
    def _variables(self) -> dict[str, object]:
        return {"scale": self.scale}

    @cached_property
    def templates(self) -> Templates:
        is_mt_bench = self.scale == "1-10" and not self.rubric
        return Templates("grade" if is_mt_bench else "grading", self.prompts)


def _sides(pair: Pair) -> list[Pair]:
    """The pair once for each answer, with that answer as response a and under a name."""
    named = replace(
        pair, model_a=pair.model_a or "response_a", model_b=pair.model_b or "response_b"
    )
    return [named] if is_alone(pair) else [named, named.mirrored()]


def _place(side: Pair) -> tuple[str | None, str, int]:
    """Which model answered which question, at which turn."""
    return side.model_a, side.cluster, turn_of(side)


def _answer_alone(pair: Pair) -> Item:
    """Only what may shape the rating of response a."""
    return Item(
        pair.question,
        (pair.response_a,),
        task=pair.task,
        source=pair.source,
        reference=pair.reference,
        context=contexts_of(pair)[0],
        history=tuple((question, answer) for question, answer, _ in pair.history),
        extra={SET_REFERENCE: True} if SET_REFERENCE in pair.extra else {},
    )
