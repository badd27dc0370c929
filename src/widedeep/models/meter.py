"""What one run needs on its own, and what this execution of it paid."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from widedeep.models.backend import Backend
from widedeep.models.messages import Reply
from widedeep.records import Usage


@dataclass
class Meter:
    notes: Counter[str] = field(default_factory=Counter)
    fresh_calls: int = 0
    spent_usd: float | None = 0.0
    unanswered: int = 0
    """Requests that got no usable answer, and that the provider may have billed."""
    _needed: dict[object, Usage] = field(default_factory=dict)
    _served: dict[tuple[str, str], Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )

    def need(self, key: object, usage: Usage) -> None:
        """Count a call, cached or not. A request that occurs twice is needed once."""
        self._needed.setdefault(key, usage)

    def use(self, llm: Backend, key: str, reply: Reply) -> Usage:
        """Count a call together with what its reply tells of the model."""
        if key not in self._needed:
            self._needed[key] = llm.usage(reply)
            if reply.notes:
                self.notes.update(reply.notes)
            if reply.served_model:
                self._served[llm.model, llm.served_by][llm.redact(reply.served_model)] += 1
        return self._needed[key]

    def pay(self, cost: float | None) -> None:
        self.spent_usd = None if cost is None or self.spent_usd is None else self.spent_usd + cost

    @property
    def served_models(self) -> set[str]:
        return {name for names in self._served.values() for name in names}

    @property
    def changed_models(self) -> dict[str, dict[str, int]]:
        """For each model that answered under several names, the calls that each name served."""
        return {
            model: dict(sorted(names.items()))
            for (model, _), names in sorted(self._served.items())
            if len(names) > 1
        }

    @property
    def keys(self) -> Iterable[object]:
        return self._needed.keys()

    def total(self) -> Usage:
        return Usage.total(self._needed.values())
