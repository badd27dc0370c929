"""One item's way through a WideDeep network: its roles, then its layers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from widedeep.concurrency import together
from widedeep.judges.parsing.readouts import (
    READERS,
    SCHEMA,
    TOP_LOGPROBS,
    Grading,
    Opinion,
    guess_opinion,
    read_digit,
    read_grade,
)
from widedeep.judges.prompting.network import Grader, NetworkPrompts, Peer, Standard
from widedeep.judges.prompting.rubrics import Criterion
from widedeep.judges.prompting.templates import grading_templates, show_item, texts_of
from widedeep.judges.role_maker import made_roles
from widedeep.judges.roles import Role, read_role
from widedeep.judges.session import Answer, Guess, Reader, Session
from widedeep.judges.wiring import wires
from widedeep.models.backend import Backend
from widedeep.models.faults import TRANSIENT
from widedeep.models.messages import Message, Request, digest
from widedeep.records import OK, ORDERS, Order, Review, Seat

if TYPE_CHECKING:
    from widedeep.judges.widedeep import WideDeep


class _Neuron(NamedTuple):
    number: int
    role: Role | None
    llm: Backend
    twins: int
    """How many neurons before it have the same role, and so the same prompt."""

    def seat(self, layer: int) -> Seat:
        return Seat(f"neuron {self.number}", layer)


class Network:
    """For a pair.

    A prompt depends only on the order shown, never on which response the pair calls "a". So a
    mirrored pair sends the same requests, and gets exactly the mirrored verdict.
    """

    def __init__(
        self,
        judge: "WideDeep",
        prompts: NetworkPrompts,
        item: Any,
        criterion: Criterion | None,
        session: Session,
    ):
        self.judge, self.prompts, self.item, self.session = judge, prompts, item, session
        self.criterion, self.reference = criterion, judge.shows_reference(item)
        self.shown = self._show()
        if criterion:
            asked = grading_templates().render("criterion", prompts.language, criterion=criterion)
            self.shown = {order: f"{text}\n\n{asked}" for order, text in self.shown.items()}
        self.neurons: list[_Neuron] = []
        self.sources: dict[Seat, tuple[int, ...]] = {}
        """The numbers of the neurons that each seat of a later layer reads."""
        self.heard: dict[tuple[Seat, Order, Order], Opinion] = {}
        """Opinions by seat, by the order that the seat saw, and by the order of their reader."""

    async def run(self, early_stop: bool) -> list[Review]:
        roles = await self._choose_roles()
        if isinstance(roles, Review):
            return [roles]
        models, depth = self.judge.models, self.judge.depth
        self.neurons = [
            _Neuron(index + 1, role, models[index % len(models)], roles[:index].count(role))
            for index, role in enumerate(roles)
        ]
        self.sources = {
            neuron.seat(layer): wires(self.judge.wiring, neuron.number, len(roles), layer)
            for layer in range(2, depth + 1)
            for neuron in self.neurons
        }
        reviews: list[Review] = []
        for layer in range(1, depth):
            reviews += await self._consult([neuron.seat(layer) for neuron in self.neurons])
            if not self._peers(self.neurons, layer, "ab"):
                return reviews
        last = [neuron.seat(depth) for neuron in self.neurons]
        return reviews + await self.session.in_waves(last, self._consult, early_stop, reviews)

    def _show(self) -> dict[Order, str]:
        return {
            order: self.prompts.templates.show(seen, self.prompts.language, self.reference)
            for order, seen in zip(ORDERS, (self.item, self.item.mirrored()), strict=True)
        }

    async def _choose_roles(self) -> Sequence[Role | None] | Review:
        """The neurons' roles, or the failed review that stands for a network never built."""
        source, width = self.judge.roles, self.judge.width
        if source == "none":
            return [None] * (width or 1)
        if source == "fixed":
            roles = self.prompts.fixed_roles
        elif isinstance(source, Sequence) and not isinstance(source, str):
            roles = [role for line in source if (role := read_role(line))]
        else:
            answer = await self._ask_for_roles(source)
            if answer.value is None:
                return Review(self.item.id, "neuron 1", status=answer.status, usage=answer.usage)
            roles = answer.value
        if width and len(roles) < width:
            self.session.note("narrower_networks")
        return roles[:width]

    async def _ask_for_roles(self, maker: Any) -> Answer[list[Role]]:
        llm, prompts = self.judge.models[0], self.prompts
        if not isinstance(maker, str):
            answer = await made_roles(maker, self.item, llm, self.session, self._guess_roles)
        else:
            examples = prompts.roles_examples if llm.worked_examples else ()
            prompt = Message("user", prompts.roles(min(self.shown.values(), key=digest)))
            reader = Reader(
                prompts.read_roles,
                self._guess_roles,
                prompts.roles_reminder,
                accepts_truncated=True,
                decides_calls=True,
            )
            answer = await self.session.ask(llm, Request((*examples, prompt)), reader)
            # After a passing failure, other roles would only be paid for twice.
            if answer.status not in (OK, *TRANSIENT):
                self.session.note("role_fallbacks")
                return replace(answer, value=prompts.fixed_roles)
        return replace(answer, value=answer.value and answer.value[: prompts.most_roles])

    async def _consult(self, seats: Sequence[Seat]) -> list[Review]:
        layer = seats[0].layer
        asked = [neuron for neuron in self.neurons if neuron.seat(layer) in seats]
        sources = {neuron: self.sources.get(neuron.seat(layer), ()) for neuron in asked}
        chains = []
        for order in self.shown:
            prefixes = {read: self._prefix(read, layer, order) for read in set(sources.values())}
            for llm in dict.fromkeys(self.judge.models):
                asking = {
                    neuron: prefixes[sources[neuron]] for neuron in asked if neuron.llm == llm
                }
                readers = Counter(asking.values())
                jobs = [
                    partial(self._ask, neuron, layer, order, prefix, readers[prefix] > 1)
                    for neuron, prefix in asking.items()
                ]
                chains.append(self.session.lead_then_follow(llm, jobs))
        reviews = [review for chain in await together(chains) for review in chain]
        return sorted(reviews, key=lambda review: (seats.index(review.seat), review.order))

    def _prefix(self, sources: Sequence[int], layer: int, order: Order) -> str:
        neurons = [self.neurons[number - 1] for number in sources]
        peers = self._peers(neurons, layer - 1, order)
        return self.prompts.layer(self.shown[order], peers, texts_of(self.item))

    def _peers(self, sources: list[_Neuron], layer: int, order: Order) -> list[Any]:
        """The neurons that answered in both orders. Half a review would favour a position."""
        other: Order = "ba" if order == "ab" else "ab"
        return [
            Peer(neuron.number, neuron.role, (same, swapped))
            for neuron in sources
            if (same := self.heard.get((neuron.seat(layer), order, order)))
            and (swapped := self.heard.get((neuron.seat(layer), other, order)))
        ]

    def _standard(self) -> Standard:
        if not isinstance(self.judge.roles, str):
            return "own_roles"
        if self.criterion:
            return "rubric"
        return "reference" if self.reference else None

    def _request(self, neuron: _Neuron, layer: int, prefix: str, is_shared: bool) -> Request:
        readout = self.prompts.readout
        examples = self.prompts.review_examples if neuron.llm.worked_examples else ()
        one_token = readout == "logprobs"
        messages = self.prompts.neuron(prefix, neuron.role, neuron.number, layer, self._standard())
        return Request(
            (*examples, *messages),
            temperature=0 if one_token else self.judge.temperature,
            max_tokens=1 if one_token else None,
            top_logprobs=TOP_LOGPROBS if one_token else None,
            schema=SCHEMA if readout == "json" else None,
            seed=self.judge.seed,
            sample=(layer, neuron.twins),
            shared_prefix=len(prefix) if is_shared else 0,
        )

    async def _ask(
        self, neuron: _Neuron, layer: int, order: Order, prefix: str, is_shared: bool
    ) -> Review:
        request = self._request(neuron, layer, prefix, is_shared)
        answer = await self.session.ask(neuron.llm, request, self._reader(order))
        review = Review(
            self.item.id,
            neuron.seat(layer).judge,
            order,
            layer,
            answer.status,
            role=str(neuron.role) if neuron.role else None,
            model=neuron.llm.model,
            text=answer.text,
            usage=answer.usage,
        )
        return review if answer.value is None else self._hear(neuron, review, answer.value)

    def _reader(self, order: Order) -> Reader[Any]:
        readout = self.prompts.readout
        read = partial(READERS[readout], judged=texts_of(self.item))
        rehearse = partial(guess_opinion, readout, order == "ab")
        return Reader(read, rehearse, self.prompts.review_reminder)

    def _hear(self, neuron: _Neuron, review: Review, opinion: Any) -> Review:
        """Keep what the neuron decided for the next layer, and add it to its review."""
        seat, order = review.seat, review.order
        self.heard[seat, order, order] = opinion
        if order == "ba" or review.layer < self.judge.depth:
            self.heard[seat, order, "ba" if order == "ab" else "ab"] = opinion.mirrored()
        opinion = self.heard[seat, order, "ab"]
        return replace(review, vote=opinion.vote, **opinion._asdict())

    def _guess_roles(self, guess: Guess) -> list[Role]:
        count = 1 if guess.fewest else self.prompts.most_roles
        length = max(32, len(guess.text) // self.prompts.most_roles)
        return [Role(f"Role {index}", guess.text[:length]) for index in range(count)]


class GradingNetwork(Network):
    """For an item of one response, which has only one order."""

    @cached_property
    def graders(self) -> dict[Seat, Grader]:
        return {}

    def _show(self) -> dict[Order, str]:
        return {"ab": show_item(self.item, 1, self.prompts.language, self.reference)}

    def _peers(self, sources: list[_Neuron], layer: int, order: Order) -> list[Grader]:
        return [peer for neuron in sources if (peer := self.graders.get(neuron.seat(layer)))]

    def _reader(self, order: Order) -> Reader[Any]:
        scale, one_token = self.judge.scale, self.prompts.readout == "logprobs"
        read = partial(read_digit if one_token else read_grade, scale, judged=texts_of(self.item))
        return Reader(read, partial(_guess_grading, one_token), self.prompts.review_reminder)

    def _hear(self, neuron: _Neuron, review: Review, opinion: Grading) -> Review:
        text, value, grade, probabilities = opinion
        self.graders[review.seat] = Grader(neuron.number, neuron.role, text, value)
        return replace(review, text=text, grade=grade, probabilities=probabilities)


def _guess_grading(one_token: bool, guess: Guess) -> Grading:
    return Grading("" if one_token else guess.text, 1.0, 1.0)
