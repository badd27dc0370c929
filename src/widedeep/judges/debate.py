"""ScaleEval (Chern et al. 2024): models vote alone, then talk in turn until they agree."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from widedeep.concurrency import together
from widedeep.data.recorded import DEBATE
from widedeep.data.sampling import draw
from widedeep.errors import checked, require
from widedeep.judge_spec import FORMER_DEFAULT
from widedeep.judges.base import Extras
from widedeep.judges.debate_results import debate_results
from widedeep.judges.one_shot import OneShot
from widedeep.judges.panel import members_of
from widedeep.judges.parsing.grammar import VOTE, read_verdict
from widedeep.judges.parsing.names import swap_names
from widedeep.judges.parsing.replies import spoken
from widedeep.judges.prompting.probes import copy_for_probing
from widedeep.judges.prompting.rubrics import Given, Perturbation, Rubric
from widedeep.judges.prompting.templates import Language, language_of, texts_of
from widedeep.judges.session import Guess, Session, Unreadable
from widedeep.models.backend import Backend
from widedeep.models.faults import TRANSIENT
from widedeep.models.messages import Reply
from widedeep.records import MIRRORED, ORDERS, Outcome, Pair, Review, Verdict

_END_OF_QUOTE = re.compile(r"</(?:speech|assistant_[12])\w*>")


class Speech(NamedTuple):
    """What a speaker said, in the order that the debate was shown."""

    text: str
    vote: Outcome | None
    """None only in a plan, for a speech that has yet to be made."""


class Heard(NamedTuple):
    speaker: int
    round: int
    """The opening is round 0."""
    speech: Speech


@checked
@dataclass(frozen=True)
class Debate(OneShot):
    """Models vote alone, then discuss until they agree. Each round costs a call for each model.

    Args:
        models: The speakers.
        rounds: The most rounds of discussion after the opening vote.
        rubric: One criterion, or one for each task: a bundled rubric's name, a file or a sentence.
        perturbation, reference, temperature, seed, prompts: As for `Single`.

    Example:
        >>> judge = Debate([Model("gpt-6-luna"), Model("gpt-6-sol")], rounds=1)
    """

    models: Sequence[Backend]
    _: KW_ONLY
    rounds: int = 2
    rubric: Given = field(default="helpfulness", compare=False)
    perturbation: Perturbation | None = None
    temperature: float = 0.5
    reference: bool | None = field(default=None, metadata={FORMER_DEFAULT: False})

    name = "debate"
    aggregation = "consensus"
    example_keys = ("pair", "speech")

    def __post_init__(self) -> None:
        members_of(self.models)
        require(self.rounds >= 0, f"rounds must be 0 or more, not {self.rounds}.")
        super().__post_init__()
        _ = self.templates  # A bad prompt fails now.

    def probes(self) -> list["Debate"]:
        return [copy_for_probing(self, Debate, rounds=2, perturbation=None)]

    def require_fit(self, pairs: Sequence[Pair]) -> None:
        self._rubric.require_fit(pairs, self.shows_reference, "A debate")

    async def review(self, pair: Pair, session: Session) -> list[Review]:
        return await _Sitting(self, pair, session).run()

    def extras(
        self, pairs: Sequence[Pair], reviews: Sequence[Review], verdicts: Sequence[Verdict]
    ) -> Extras:
        return debate_results(pairs, reviews, self._rubric)

    @cached_property
    def _rubric(self) -> Rubric:
        return Rubric.of(self.rubric, self.perturbation, self.seed)

    def prompt(
        self, pair: Pair, language: Language, speaker: int = 0, heard: Sequence[Heard] = ()
    ) -> str:
        """The opening names no speaker, so that a new seating or a longer debate reuses replies."""
        return self.templates.render(
            "turn",
            language,
            pair=self.templates.show(pair, language, self.shows_reference(pair)),
            rubric=self._criterion(pair, language),
            speaker=speaker,
            heard=heard,
            mark=self.templates.mark([*texts_of(pair), *(turn.speech.text for turn in heard)]),
        )

    def _criterion(self, pair: Pair, language: Language) -> str:
        """A worked example has no id, and no task that a rubric need know."""
        rubric = self._rubric
        return rubric.criteria(pair, language)[0].text if pair.id else rubric.text(language)


class _Sitting:
    """One pair's debate.

    The order and the seating are drawn from the seed and the pair's texts alone. So they are the
    same in any sample and under any rubric, and a mirrored pair gets the mirrored debate.
    """

    def __init__(self, judge: Debate, pair: Pair, session: Session):
        self.judge, self.language, self.session = judge, language_of(pair), session
        self.order, self.shown = min(
            zip(ORDERS, (pair, pair.mirrored()), strict=True),
            key=lambda view: draw(judge.seed, "order", texts_of(view[1])),
        )
        texts = texts_of(self.shown)
        seated = sorted(members_of(judge.models), key=lambda m: draw(judge.seed, m.name, texts))
        self.speakers = dict(enumerate(seated, 1))
        self.speeches: dict[tuple[int, int], Speech] = {}
        """By round and speaker. A speech that failed is not here, and nobody hears it."""

    async def run(self) -> list[Review]:
        opening = self.judge.prompt(self.shown, self.language)
        reviews = await together(self._speak(speaker, 0, opening) for speaker in self.speakers)
        for number in range(1, self.judge.rounds + 1):
            # After a passing failure, the run that repairs it would pay for other speeches.
            interrupted = any(review.status in TRANSIENT for review in reviews)
            if interrupted or not self._heard_in(number - 1) or self._is_over(number - 1):
                break
            for speaker in self.speakers:
                heard = [*self._heard_in(number - 1), *self._heard_in(number)]
                prompt = self.judge.prompt(self.shown, self.language, speaker, heard)
                reviews.append(await self._speak(speaker, number, prompt))
        return reviews

    def _heard_in(self, number: int) -> list[Heard]:
        return [
            Heard(speaker, number, speech)
            for speaker in self.speakers
            if (speech := self.speeches.get((number, speaker)))
        ]

    def _is_over(self, number: int) -> bool:
        votes = [heard.speech.vote for heard in self._heard_in(number)]
        unanimous = len(votes) == len(self.speakers) and len(set(votes) - {None}) <= 1
        return unanimous and self.session.may_stop

    async def _speak(self, speaker: int, number: int, prompt: str) -> Review:
        member = self.speakers[speaker]
        read, sample = partial(read_speech, judged=texts_of(self.shown)), (number, member.twins)
        answer = await self.judge._ask(
            member.voter, prompt, self.language, self.session, read, _guess_speech, sample
        )
        if answer.value:
            self.speeches[number, speaker] = answer.value
        text, vote = answer.value or (answer.text, None)
        if self.order == "ba":
            text, vote = swap_names(text), vote and MIRRORED[vote]
        return Review(
            self.shown.id,
            f"speaker {speaker}",
            self.order,
            layer=number + 1,
            status=answer.status,
            vote=vote,
            role=DEBATE,
            model=member.voter.model,
            text=text,
            usage=answer.usage,
        )


def _guess_speech(guess: Guess) -> Speech:
    return Speech(guess.text, None)


def read_speech(reply: Reply, judged: Sequence[str] = ()) -> Speech:
    text = spoken(reply.text, judged)
    # Weak models echo the prompt, with others' votes in it. Our tags are in no judged text.
    ours = [tag for tag in _END_OF_QUOTE.finditer(text) if tag[0] not in "".join(judged)]
    after_quote = text[ours[-1].end() :] if ours else text
    if not (vote := read_verdict(VOTE, after_quote, judged)):
        raise Unreadable
    return Speech(text, vote[0])
