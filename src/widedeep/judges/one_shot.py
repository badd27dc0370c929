"""What judges share that get each opinion from one prompt: MT-Bench's two, and a debate."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, TypeVar, get_args

from widedeep.judges.prompting.probes import Prompted
from widedeep.judges.prompting.templates import Language, Templates
from widedeep.judges.session import Answer, Guess, Reader, Session
from widedeep.models.backend import Backend
from widedeep.models.messages import Message, Reply, Request
from widedeep.records import Pair

T = TypeVar("T")


class OneShot(Prompted):
    name: ClassVar[str]
    example_keys: ClassVar[tuple[str, str]] = ("texts", "reply")

    @abstractmethod
    def prompt(self, pair: Pair, language: Language) -> str: ...

    async def _ask(
        self,
        llm: Backend,
        prompt: str,
        language: Language,
        session: Session,
        read: Callable[[Reply], T],
        guess: Callable[[Guess], T],
        sample: tuple[int, ...] = (),
    ) -> Answer[T]:
        examples = self._examples[language] if llm.worked_examples else ()
        messages = (*examples, Message("user", prompt))
        request = Request(messages, self.temperature, seed=self.seed, sample=sample)
        reminder = self.templates.render("reminder", language, **self._variables)
        return await session.ask(llm, request, Reader(read, guess, reminder))

    @property
    def _variables(self) -> dict[str, object]:
        """What every template of this judge may use."""
        return {}

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.name, self.prompts)

    @cached_property
    def _examples(self) -> dict[Language, tuple[Message, ...]]:
        def exchange(language: Language, example: Any) -> tuple[str, str]:
            (question, *responses), reply = (example[key] for key in self.example_keys)
            return self.prompt(Pair(question, responses[0], responses[-1]), language), reply

        keys = " and ".join(self.example_keys)
        return {
            code: self.templates.examples(code, keys, partial(exchange, code), **self._variables)
            for code in get_args(Language)
        }


@dataclass(frozen=True)
class MTBenchJudge(OneShot):
    llm: Backend

    aggregation = "swap"
    categories_with_reference = ("math", "reasoning", "coding")

    @property
    def models(self) -> tuple[Backend, ...]:
        return (self.llm,)
