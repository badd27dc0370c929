"""MT-Bench's pairwise judge (Zheng et al. 2023): one model compares two responses, both ways."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial

from widedeep.concurrency import together
from widedeep.errors import checked
from widedeep.judges.base import Extras
from widedeep.judges.bench_results import Game, is_match, pair_file, results
from widedeep.judges.criteria import by_criterion, joined
from widedeep.judges.one_shot import MTBenchJudge
from widedeep.judges.parsing.names import swap_names
from widedeep.judges.parsing.readouts import guess_opinion, read_text
from widedeep.judges.prompting.probes import copy_for_probing
from widedeep.judges.prompting.rubrics import Criterion, Perturbation, criteria_of
from widedeep.judges.prompting.templates import Language, language_of, texts_of
from widedeep.judges.session import Session
from widedeep.records import ORDERS, Order, Pair, Review, Verdict, by_pair


@checked
@dataclass(frozen=True)
class Single(MTBenchJudge):
    """One model scores a pair in each order: two calls, and two reviews named after the model.

    Args:
        llm, rubric, reference, temperature, seed, prompts: As for `Grade`.
        perturbation: Damage the rubric's levels, to test whether verdicts depend on them.

    Example:
        >>> judge = Single(Model("gpt-6-luna"), rubric="helpfulness")
    """

    _: KW_ONLY
    perturbation: Perturbation | None = None

    name = "single"

    def probes(self) -> list["Single"]:
        return [copy_for_probing(self, Single, perturbation=None)]

    async def review(self, pair: Pair, session: Session) -> list[Review]:
        return await together(self._review(pair, order, session) for order in ORDERS)

    def prompt(
        self, pair: Pair, language: Language | None = None, criterion: Criterion | None = None
    ) -> str:
        """The request to compare the responses, with response a shown first."""
        language, reference = language or language_of(pair), self.shows_reference(pair)
        shown = self.templates.show(pair, language, reference)
        rubric = criterion.text if criterion else self._rubric and self._rubric.text(language)
        return self.templates.render(
            "compare", language, pair=shown, reference=reference, rubric=rubric
        )

    def extras(
        self, pairs: Sequence[Pair], reviews: Sequence[Review], verdicts: Sequence[Verdict]
    ) -> Extras:
        standings = results(pairs, verdicts, (), self.seed)
        if (apart := by_criterion(pairs, reviews)).files:
            return apart | standings
        of_pair = by_pair(reviews)
        matches = (
            (pair, [self._game(pair, review) for review in of_pair[pair.id]])
            for pair in filter(is_match, pairs)
        )
        return Extras(files=pair_file(self.llm.model, matches)) | standings

    def _game(self, pair: Pair, review: Review) -> Game:
        criterion = criteria_of(self._rubric, pair, language_of(pair))[0]
        if review.order == "ab":
            return Game(review.vote, self.prompt(pair, None, criterion), review.text)
        as_written = swap_names(review.text) if review.ok else review.text
        return Game(review.vote, self.prompt(pair.mirrored(), None, criterion), as_written)

    async def _review(self, pair: Pair, order: Order, session: Session) -> Review:
        criteria = criteria_of(self._rubric, pair, language_of(pair))
        jobs = (self._compare(pair, order, criterion, session) for criterion in criteria)
        return joined(criteria, await together(jobs))

    async def _compare(
        self, pair: Pair, order: Order, criterion: Criterion | None, session: Session
    ) -> Review:
        seen, language = pair if order == "ab" else pair.mirrored(), language_of(pair)
        guess = partial(guess_opinion, "text", order == "ab")
        read = partial(read_text, judged=texts_of(pair))
        prompt = self.prompt(seen, language, criterion)
        answer = await self._ask(self.llm, prompt, language, session, read, guess)
        model = self.llm.model
        review = partial(
            Review, pair.id, model, order, status=answer.status, model=model, usage=answer.usage
        )
        if answer.value is None:
            return review(text=answer.text)
        opinion = answer.value if order == "ab" else answer.value.mirrored()
        return review(vote=opinion.vote, scores=opinion.scores, text=opinion.text)
