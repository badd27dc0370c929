"""What a tuned judge reads before every item: guidelines, and a few labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

from widedeep.judges.prompting.templates import Language, Templates
from widedeep.judges.session import Answer, Session
from widedeep.kinds import Kind
from widedeep.models.backend import Backend
from widedeep.models.messages import Message, Request
from widedeep.panels.saved_panel import keys_of
from widedeep.records import NOTE, AnyItem, turns_of
from widedeep.runs.fingerprint import short_hash

_LONGEST_TEXT = 1200


@dataclass(frozen=True)
class Example:
    """A labelled item, cut down to what a prompt shows of it."""

    id: str
    question: str
    responses: tuple[str, ...]
    label: str
    """As a prompt words it: "a", "b", "tie", "pass", "fail" or a rating."""
    note: str | None = None
    reference: str | None = None
    context: str | None = None
    hidden_from: tuple[str, ...] = ()
    """Hashes of its texts, its group and its question. An item that shares one never sees it."""

    @classmethod
    def of(cls, item: AnyItem, kind: Kind, question_is_shared: bool = False) -> Self:
        """A question that many groups share is a task, and gives no label away."""
        *earlier, _ = turns_of(item)
        question = "\n\n".join([*(text for turn in earlier for text in turn[:2]), item.question])
        note, reference, context = (
            _shortened(str(text)) if text else None
            for text in (item.extra.get(NOTE), item.reference, item.context)
        )
        *keys, by_question = _keys(item)
        return cls(
            item.id,
            _shortened(question),
            tuple(map(_shortened, item.responses)),
            str(kind.in_words(item.label)),
            note,
            reference,
            context,
            hidden_from=tuple(keys if question_is_shared else [*keys, by_question]),
        )

    def texts(self) -> list[str]:
        material = filter(None, [self.note, self.reference, self.context])
        return [self.question, *self.responses, *material]


def shown_for(item: AnyItem, examples: Sequence[Example]) -> list[Example]:
    keys = set(_keys(item))
    return [example for example in examples if keys.isdisjoint(example.hidden_from)]


class Prefaced:
    """Stands in for a `Session`, and starts every prompt with the same text.

    So any judge can be taught, and all items share the lesson in the model's prefix cache.
    """

    def __init__(self, session: Session, preface: str) -> None:
        self._session, self.preface = session, f"{preface}\n\n"

    async def ask(self, llm: Backend, request: Request | str, *reader: Any) -> Answer[Any]:
        request = Request((Message("user", request),)) if isinstance(request, str) else request
        messages = list(request.messages)
        last = max(at for at, message in enumerate(messages) if message.role == "user")
        messages[last] = Message("user", self.preface + messages[last].content)
        shared = request.shared_prefix + len(self.preface)
        prefaced = replace(request, messages=tuple(messages), shared_prefix=shared)
        return await self._session.ask(llm, prefaced, *reader)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)


def rendered(name: str, language: Language, examples: Sequence[Example], **values: object) -> str:
    """One of the prompts of tuning, all of which quote examples."""
    mark = _templates().mark(text for example in examples for text in example.texts())
    return _templates().render(name, language, examples=examples, mark=mark, **values)


def prompts_hash() -> str:
    return _templates().bytes_hash()


@cache
def _templates() -> Templates:
    return Templates("tuning")


def _keys(item: AnyItem) -> list[str]:
    return [keys_of(item)[0], short_hash(item.cluster), short_hash(item.question)]


def _shortened(text: str) -> str:
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} […] {text[-half:]}"
