"""What a judge may do while it reviews one pair: ask a model, and ask whom to consult next."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

from widedeep.aggregation import NextWave
from widedeep.concurrency import together
from widedeep.models.backend import Backend
from widedeep.models.client import Client, in_batches
from widedeep.models.faults import TRANSIENT, TRUNCATED
from widedeep.models.messages import Message, Reply, Request
from widedeep.models.meter import Meter
from widedeep.records import OK, Review, Seat, Usage

T = TypeVar("T")

UNREADABLE = "unreadable"
MOST_ATTEMPTS = 3


class Unreadable(Exception):
    """A reply that says nothing usable. The argument becomes the review's status."""

    def __init__(self, reason: str = UNREADABLE) -> None:
        self.reason = reason


class Guess(NamedTuple):
    """What `widedeep plan` offers in place of a reply that is not cached."""

    text: str
    """Filler of a reply's length that no other request gets."""
    fewest: bool
    """Whether to give the value that leads to the fewest further calls, or to the most."""


@dataclass(frozen=True, slots=True)
class Reader(Generic[T]):
    """How to turn a reply into a value."""

    read: Callable[[Reply], T]
    rehearse: Callable[[Guess], T]
    """A plausible value, for a plan to carry on with. It never reaches a result."""
    reminder: str = ""
    """Added to the prompt when asking again. Without one, an unreadable reply is final."""
    accepts_truncated: bool = False
    decides_calls: bool = False
    """Whether the number of further calls depends on the value."""


@dataclass(frozen=True, slots=True)
class Answer(Generic[T]):
    value: T | None
    status: str
    text: str
    usage: Usage = field(default_factory=Usage)


def _reader_of(function: Callable[[str], T | None]) -> Reader[Any]:
    def value_of(text: str) -> T | None:
        with suppress(ValueError):
            return function(text)
        return None

    def read(reply: Reply) -> T:
        if (value := value_of(reply.text)) is None:
            raise Unreadable
        return value

    return Reader(read, lambda guess: value_of(guess.text))


class Session:
    """How a judge calls models, through the cache and the budget. `Judge.review` is given one.

    Example:
        >>> async def review(self, pair, session):
        ...     answer = await session.ask(self.llm, f"Is a or b better? {pair.responses}")
        ...     vote = answer.value if answer.value in ("a", "b") else None
        ...     return [Review(pair.id, self.name, vote=vote, usage=answer.usage)]
    """

    def __init__(self, client: Client, meter: Meter, next_wave: NextWave) -> None:
        self._client = client
        self._meter = meter
        self._next_wave = next_wave

    async def ask(
        self,
        llm: Backend,
        request: Request | str,
        reader: Reader[T] | Callable[[str], T | None] = str,  # type: ignore[assignment]
    ) -> Answer[T]:
        """Ask, and ask again if the reply is unreadable. A failure has no value, only a status.

        Text is sent as one message. A plain function reads the reply's text, and gives None or
        raises `ValueError` if it cannot.
        """
        request = Request((Message("user", request),)) if isinstance(request, str) else request
        reader = reader if isinstance(reader, Reader) else _reader_of(reader)
        answer, replies = await self._ask(llm, request, reader, recent=False)
        if self._client.retry_failed and answer.status not in (OK, *TRANSIENT):
            answer, replies = await self._ask(llm, request, reader, recent=True)
        if not replies:
            return answer
        usages = [self._meter.use(llm, key, reply) for key, reply in replies.items()]
        usage = usages[0] if len(usages) == 1 else Usage.total(usages)
        return Answer(answer.value, answer.status, answer.text, usage)

    async def _ask(
        self, llm: Backend, request: Request, reader: Reader[T], recent: bool
    ) -> tuple[Answer[T], dict[str, Reply]]:
        """The answer, and the replies that it took by their keys."""
        replies: dict[str, Reply] = {}
        while True:
            asked = reminded(request, reader.reminder, len(replies))
            attempt = asked.unrepeated()
            key = self._client.weights.key(llm, attempt)
            # Older caches hold a reply for each repeat, and later prompts quote its last digits.
            reply = None if attempt is asked else self._cached(llm, asked, recent)
            reply = reply or self._client.cached(llm, attempt, key, recent)
            if reply is None and (guessed := self._guess(llm, attempt, key, reader)):
                return guessed, replies
            reply = replies[key] = reply or await self._client.fetch(llm, attempt, key, self._meter)
            if reply.status != OK and not (reply.status == TRUNCATED and reader.accepts_truncated):
                return Answer(None, reply.status, reply.text), replies
            try:
                return Answer(reader.read(reply), OK, reply.text), replies
            except Unreadable as error:
                if not reader.reminder or len(replies) == MOST_ATTEMPTS:
                    return Answer(None, error.reason, reply.text), replies

    def _cached(self, llm: Backend, request: Request, recent: bool) -> Reply | None:
        return self._client.cached(llm, request, self._client.weights.key(llm, request), recent)

    async def lead_then_follow(
        self, llm: Backend, jobs: Sequence[Callable[[], Awaitable[T]]]
    ) -> list[T]:
        """Run calls that share a prefix. The first goes alone, to put it in the provider's cache.

        In a batch none does, since it would take a whole wave.
        """
        leaders = 0 if in_batches(llm) else 1
        first = [await job() for job in jobs[:leaders]]
        return first + await together(job() for job in jobs[leaders:])

    async def in_waves(
        self,
        seats: Sequence[Seat],
        consult: Callable[[Sequence[Seat]], Awaitable[list[Review]]],
        early_stop: bool,
        earlier: Sequence[Review] = (),
    ) -> list[Review]:
        """Consult the seats that the aggregator wants, a wave at a time, and skip the rest."""
        reviews: list[Review] = []
        waiting = list(seats)
        while waiting and (
            wave := self._next_wave([*earlier, *reviews], waiting, early_stop and self.may_stop)
        ):
            reviews += await consult(wave)
            waiting = [seat for seat in waiting if seat not in wave]
        if waiting:
            self.note("skipped_seats", len(waiting))
        return reviews

    @property
    def may_stop(self) -> bool:
        """Whether to take a shortcut, such as an early stop. A plan's worst case takes none."""
        return True

    def note(self, event: str, times: int = 1) -> None:
        """Count an event for the run's summary."""
        self._meter.notes[event] += times

    def count_recorded(self, review: Review, sample: int = 0) -> None:
        """Count the calls behind a review that was made elsewhere."""
        call = review.pair_id, review.seat, review.order, review.response, sample
        self._meter.need(call, review.usage)

    def _guess(
        self, llm: Backend, request: Request, key: str, reader: Reader[T]
    ) -> Answer[T] | None:
        """A plan's stand-in for a reply that is not cached. A real run has none."""
        return None


def reminded(request: Request, reminder: str, attempt: int) -> Request:
    if not attempt:
        return request
    *opening, last = request.messages
    last = last._replace(content=f"{last.content}\n\n{reminder}")
    return replace(request, messages=(*opening, last), attempt=attempt)
