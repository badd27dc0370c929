"""Judges that give each response a number on a scale of their own. The higher one wins."""

import inspect
import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any, SupportsFloat

from widedeep.concurrency import call_outside_loop, together
from widedeep.errors import InputError, checked, require
from widedeep.judges.prompting.templates import contexts_of
from widedeep.judges.session import Answer, Session
from widedeep.models.messages import Message
from widedeep.models.secrets import cause_of
from widedeep.records import OK, AnyItem, Item, Review, Usage

SCORER_FAILED = "scorer_failed"


@checked
@dataclass(frozen=True)
class Scorer:
    """A judge made of a function that scores one response. The higher score wins.

    Args:
        function: `function(question, response) -> float`, which may be async, or "module:name".
        name: The judge's name in tables and run folders.

    Example:
        >>> shorter = Scorer(lambda question, response: -len(response))
        >>> evaluate([Pair("2 + 2?", "4", "It is 5.")], shorter).verdicts[0].verdict
        'a'
    """

    function: Callable[[str, str], Any] | str
    _: KW_ONLY
    name: str = "scorer"

    reads_texts = True
    grades_alone = False
    scale = None

    def __post_init__(self) -> None:
        require(self.name.strip(), "name must not be empty.")
        if isinstance(self.function, str):
            try:
                object.__setattr__(self, "function", resolve_name(self.function))
            except Exception as error:  # Importing runs a user's module, which may raise anything.
                raise InputError(f"function cannot be imported: {error}.") from None
        require(callable(self.function), "function must take a question and a response.")

    async def review(self, item: AnyItem, session: Session) -> list[Review]:
        return await review_scores(item, self.name, self._score)

    async def _score(self, conversation: list[Message]) -> Answer[float]:
        assert callable(self.function)
        try:
            score = call_outside_loop(self.function, *as_question_and_response(conversation))
            score = await score if inspect.isawaitable(score) else score
            if not isinstance(score, SupportsFloat) or not math.isfinite(score):
                raise ValueError(f"{score!r:.80} is not a finite number")
            return Answer(float(score), OK, str(float(score)))
        except Exception as error:  # Whatever a user's function raises fails one review.
            return Answer(None, SCORER_FAILED, f"{type(error).__name__}: {cause_of(error)}")


async def review_scores(
    item: AnyItem,
    name: str,
    score: Callable[[list[Message]], Awaitable[Answer[float]]],
    model: str | None = None,
) -> list[Review]:
    return as_reviews(item, name, await together(map(score, _conversations(item))), model)


def as_reviews(
    item: AnyItem, name: str, answers: Sequence[Answer[float]], model: str | None = None
) -> list[Review]:
    """A pair's review has a vote and no `scores`: those run from 1 to 10, and enter a mean."""
    if isinstance(item, Item):
        graded = partial(Review, item.id, name, model=model)
        return [
            graded(status=a.status, text=a.text, usage=a.usage, response=n, grade=a.value)
            for n, a in enumerate(answers, 1)
        ]
    first, second = answers
    a, b = first.value, second.value
    review = Review(
        item.id,
        name,
        status=second.status if first.status == OK else first.status,
        vote=None if a is None or b is None else "tie" if a == b else "a" if a > b else "b",
        model=model,
        text=f"Assistant 1: {first.text}\nAssistant 2: {second.text}",
        usage=Usage.total([first.usage, second.usage]),
    )
    return [review]


def as_question_and_response(conversation: Sequence[Message]) -> tuple[str, str]:
    """After earlier turns, the question is the transcript so far."""
    *asked, response = conversation
    transcript = "\n\n".join(f"{role.title()}: {content}" for role, content in asked)
    return transcript if len(asked) > 1 else asked[0].content, response.content


def _conversations(item: AnyItem) -> list[list[Message]]:
    """As the assistant behind each response held it. A context opens the question."""
    opening = [Message("system", item.system)] if item.system else []
    conversations = []
    for side, (context, response) in enumerate(zip(contexts_of(item), item.responses, strict=True)):
        question = "\n\n".join(filter(None, (context, item.question)))
        # An earlier turn has an answer for each side, or one that all share.
        turns = [(asked, answers[side % len(answers)]) for asked, *answers in item.history]
        messages = list(opening)
        for asked, answer in [*turns, (question, response)]:
            messages += [Message("user", asked), Message("assistant", answer)]
        conversations.append(messages)
    return conversations
