"""Roles that a user's own code makes for each item."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from widedeep.aggregation import unlabelled
from widedeep.errors import InputError, blaming, require
from widedeep.judges.parsing.replies import spoken
from widedeep.judges.roles import Role, read_role, whole_lines
from widedeep.judges.session import Answer, Guess, Reader, Session, Unreadable
from widedeep.models.backend import Backend
from widedeep.models.messages import Reply, Request
from widedeep.records import OK, AnyItem

NO_ROLES = "no_roles"

Ask = Callable[[Request | str], Awaitable[str]]


@runtime_checkable
class RoleMaker(Protocol):
    """Makes the roles of a `WideDeep` network. Any object with `make_roles` is one.

    Example:
        >>> class ByTask:
        ...     async def make_roles(self, item, ask):
        ...         return ["Facts: is it true", f"Fit: is it a good {item.task}"]
        >>> judge = WideDeep(Model("gpt-6-luna"), roles=ByTask())
    """

    async def make_roles(self, item: Any, ask: Ask) -> Sequence[str]:
        """The roles, the most important first. `await ask(prompt)` gives the model's reply."""


async def made_roles(
    maker: RoleMaker,
    item: AnyItem,
    llm: Backend,
    session: Session,
    rehearse: Callable[[Guess], list[Role]],
) -> Answer[list[Role]]:
    """The maker's roles. It need handle neither a failed call nor a plan's filler."""
    instead: list[Answer[Any]] = []

    def read(reply: Reply) -> str:
        return spoken(whole_lines(reply))

    def fill_in(guess: Guess) -> str:
        instead.append(Answer(rehearse(guess), OK, guess.text))
        return guess.text

    async def ask(prompt: Request | str) -> str:
        reader = Reader(read, fill_in, accepts_truncated=True, decides_calls=True)
        answer = await session.ask(llm, prompt, reader)
        if answer.value is None:
            instead.append(answer)
            raise Unreadable(answer.status)
        return answer.value

    try:
        roles = await _checked_roles(maker, item, ask)
    except InputError:
        if not instead:
            raise
    return instead[0] if instead else Answer(roles or None, OK if roles else NO_ROLES, "")


async def _checked_roles(maker: RoleMaker, item: AnyItem, ask: Ask) -> list[Role]:
    with blaming(maker.make_roles) as culprit:
        made: Any = maker.make_roles(unlabelled(item), ask)
        lines = await made if inspect.isawaitable(made) else made
    require(
        isinstance(lines, list | tuple) and all(isinstance(line, str) for line in lines),
        f"{culprit} must return a list of texts, such as ['Tone: is it kind']. For item {item.id} "
        f"it returned {lines!r:.80}.",
    )
    return [read_role(line) or Role(line.strip()) for line in lines if line.strip()]
