"""What is judged: pairs, and items with one response or several."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from widedeep.errors import InputError
from widedeep.files import STORED_IF_SET
from widedeep.records.outcomes import MIRRORED, Number, Outcome, require_number, require_outcome

TASKS = (
    "answer",
    "summary",
    "story",
    "data_description",
    "completion",
    "next_turn",
    "conversation",
    "safety",
    "code",
)
"""Task types with a framing of their own. Any other task is framed as an answer."""

TEXTS_MISSING = "texts_missing"
"""The key in an item's `extra` that says that its votes are known, but not its responses."""
ALONE = "_alone"
"""The key in a pair's `extra` that says that it holds one model's answer twice."""

NOTE = "note"
"""The key in an item's `extra` for a labeller's reason."""
SET_REFERENCE = "_set_reference"
"""The key in an item's `extra` that says that its reference is a benchmark's, not the user's."""
ORIGINAL = "_original"
"""The key in an item's `extra` for the rows of a user's file, with their labels."""


class Turn(NamedTuple):
    """An earlier exchange of a conversation, as each of the two assistants answered it."""

    question: str
    response_a: str
    response_b: str


@dataclass(frozen=True, slots=True)
class Pair:
    """Two responses to one question, and what people made of them if that is known.

    Attributes:
        label: "a", "b" or "tie".
        group: Pairs of one group are resampled together. By default, a group has the same
            question after the same earlier turns.
        task, source: How the prompt frames the pair, and what results are broken down by.
        history: Each earlier question with both answers.
        human_votes: Each person's own label, where several labelled the pair.
        extra: Other columns of the row, as JSON values. A judge never shows them to a model.
        contexts: What each side was given, where the two differ. Each is shown with its response.

    Example:
        >>> pair = Pair("2 + 2?", "4", "5", label="a")
    """

    question: str
    response_a: str
    response_b: str
    id: str = ""
    label: Outcome | None = None
    group: str | None = None
    task: str = "answer"
    source: str | None = None
    reference: str | None = None
    model_a: str | None = None
    model_b: str | None = None
    history: tuple[Turn, ...] = ()
    human_votes: tuple[Outcome, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    contexts: tuple[str, ...] = field(default=(), metadata=STORED_IF_SET)

    def __post_init__(self) -> None:
        for name in ("question", "response_a", "response_b", "id"):
            if not isinstance(value := getattr(self, name), str):
                raise InputError(f"A pair's {name} must be text, not {value!r}.")
        require_outcome("A pair's label", self.label)

    @property
    def cluster(self) -> str:
        """Pairs of one cluster are not independent: resample and split them together."""
        # Earlier answers that differ are the contenders' own, and no part of what they were asked.
        earlier = (text for asked, a, b in self.history for text in (asked, a if a == b else ""))
        return self.group or paragraphs(*earlier, self.question) or self.id

    @property
    def responses(self) -> tuple[str, str]:
        return self.response_a, self.response_b

    @property
    def models(self) -> tuple[str | None, str | None]:
        return self.model_a, self.model_b

    @property
    def context(self) -> None:
        """A pair keeps its context and its system prompt inside its question."""

    system = context

    def as_item(self) -> "Item":
        """The pair as a choice between two responses. A tie is no label."""
        if any(a != b for _, a, b in self.history):
            raise InputError(f"Pair {self.id} holds two conversations: use a pairwise judge.")
        if self.contexts:
            raise InputError(f"Pair {self.id} has a context for each side: use a pairwise judge.")
        return Item(
            self.question,
            self.responses,
            label={"a": 1, "b": 2}.get(self.label or ""),
            models=(self.model_a, self.model_b) if self.model_a and self.model_b else (),
            history=tuple((question, answer) for question, answer, _ in self.history),
            **{name: getattr(self, name) for name in _SHARED_FIELDS},
        )

    def mirrored(self) -> Self:
        return replace(
            self,
            response_a=self.response_b,
            response_b=self.response_a,
            model_a=self.model_b,
            model_b=self.model_a,
            label=MIRRORED[self.label] if self.label else None,
            history=tuple(Turn(question, b, a) for question, a, b in self.history),
            human_votes=tuple(MIRRORED[vote] for vote in self.human_votes),
            contexts=self.contexts[::-1],
        )


@dataclass(frozen=True, slots=True)
class Item:
    """One response to grade, or several to pick the best of. Other fields are as in `Pair`.

    Attributes:
        label: Of one response its rating, or 1 or 0 for pass or fail. Of several, the best one's
            number, from 1.
        models: The author of each response, if they are known.
        history: Each earlier question with its answer.
        human_labels: By labeller, where several labelled the item.
        criterion_labels: By criterion, where people rated several apart.

    Example:
        >>> item = Item("2 + 2?", ("5", "4", "22"), label=2)
    """

    question: str
    responses: tuple[str, ...]
    id: str = ""
    label: Number | None = None
    group: str | None = None
    task: str = "answer"
    source: str | None = None
    reference: str | None = None
    context: str | None = None
    system: str | None = None
    models: tuple[str, ...] = ()
    history: tuple[tuple[str, str], ...] = ()
    human_labels: Mapping[str, Number] = field(default_factory=dict, hash=False)
    criterion_labels: Mapping[str, Number] = field(default_factory=dict, hash=False)
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.responses, list | tuple) and self.responses):
            raise InputError(f"An item's responses must be a list of texts: {self.responses!r}.")
        object.__setattr__(self, "responses", tuple(self.responses))
        for value in (self.question, *self.responses, self.id):
            if not isinstance(value, str):
                raise InputError(f"An item's question, responses and id must be text: {value!r}.")
        for label in self.labels():
            require_number("An item's label", label)
        if len(self.numbers) > 1 and self.label not in (None, *self.numbers):
            raise InputError(f"The label must be from 1 to {len(self.numbers)}, not {self.label}.")

    def as_item(self) -> Self:
        return self

    def as_pair(self, a: int, b: int) -> Pair:
        """Two of its responses, by their numbers, without a label."""
        return Pair(
            self.question,
            self.responses[a - 1],
            self.responses[b - 1],
            self.id,
            task=self.task,
            source=self.source,
            reference=self.reference,
            history=tuple(Turn(question, answer, answer) for question, answer in self.history),
            extra=self.extra,
        )

    @property
    def contexts(self) -> tuple[str, ...]:
        """Its responses all have the same context."""
        return ()

    def labels(self) -> list[float]:
        """Every number that people gave it."""
        labels = [self.label, *self.human_labels.values(), *self.criterion_labels.values()]
        return [label for label in labels if label is not None]

    @property
    def numbers(self) -> range:
        return range(1, len(self.responses) + 1)

    @property
    def cluster(self) -> str:
        earlier = (text for turn in self.history for text in turn)
        before = (self.system, self.context, *earlier, self.question)
        return self.group or paragraphs(*before) or self.id


AnyItem = Pair | Item
_SHARED_FIELDS = ("id", "group", "task", "source", "reference", "extra")


def has_texts(item: AnyItem) -> bool:
    return not item.extra.get(TEXTS_MISSING)


def is_alone(pair: Pair) -> bool:
    return pair.extra.get(ALONE) is True


def is_shuffled(item: AnyItem) -> bool:
    """Whether its file had a chosen and a rejected response, so that its sides were drawn."""
    return any(row.get("chosen_first") for row in item.extra.get(ORIGINAL, {}).get("rows", ()))


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text for text in texts if text)


def turns_of(item: AnyItem) -> tuple[tuple[str, ...], ...]:
    """Each question with its responses. The last is the one to judge."""
    return (*item.history, (item.question, *item.responses))
