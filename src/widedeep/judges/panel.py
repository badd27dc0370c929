"""A panel: several voters, each of which compares or grades the responses alone."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlsplit

from widedeep.concurrency import together
from widedeep.errors import InputError, checked, require
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge, require_fit, require_scale, require_untuned
from widedeep.judges.grade import Grade
from widedeep.judges.prompting.probes import Prompted
from widedeep.judges.prompting.rubrics import Perturbation
from widedeep.judges.session import Session
from widedeep.judges.single import Single
from widedeep.kinds import Kind, kind_for
from widedeep.models.backend import Backend
from widedeep.models.hosted.model import Model
from widedeep.records import SCALES, AnyItem, GradeScale, Item, Review, Seat, by_seat

Voter = TypeVar("Voter", bound=Backend | Judge)

# A model that sits twice samples with another seed, far from those of neighbouring runs.
_SEED_STRIDE = 1_000_003
OFF_SCALE = "off_scale"


@checked
@dataclass(frozen=True)
class Panel(Prompted):
    """Members judge alone. A model sits as `Single` or `Grade` does, and shares its cache.

    Args:
        models: Models, or judges, which keep their own settings.
        early_stop: Ask in order, and skip those who can't change the verdict. Put cheap ones first.
        rubric, perturbation, reference, scale, temperature, seed, prompts: As for `Single` and
            `Grade`.

    Example:
        >>> judge = Panel([Longer(), Model("gpt-6-luna"), Model("gpt-6-sol")], early_stop=True)
    """

    models: Sequence[Backend | Judge]
    _: KW_ONLY
    early_stop: bool = False
    perturbation: Perturbation | None = None
    scale: GradeScale = "1-10"

    name = "panel"
    aggregation = "vote"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_untuned(self.models)
        has_models = bool(self._prompted(self.members))
        require(has_models or not self.rubric, "rubric needs a model on the panel to apply it.")

    def criterion_names(self, item: AnyItem) -> list[str]:
        specs = map(spec_of, self.members_for(kind_for(item)).values())
        return list(dict.fromkeys(name for spec in specs for name in spec.criterion_names(item)))

    def probes(self) -> list[Single | Grade]:
        members = [*self._prompted(self.members), *self._prompted(self._graders)]
        return [_with_prompts_that_fit(probe) for member in members for probe in member.probes()]

    def require_fit(self, items: Sequence[AnyItem]) -> None:
        require_scale(self.scale, items)
        for seat, member in self.members_for(kind_for(items[0])).items():
            require_fit(member, items)
            scale = spec_of(member).scale or self.scale
            require(
                scale == self.scale, f"{seat.judge} grades {scale}, and the panel {self.scale}."
            )

    async def review(self, item: AnyItem, session: Session) -> list[Review]:
        members: Mapping[Seat, Any] = self.members_for(kind_for(item))

        async def vote(seat: Seat) -> list[Review]:
            reviews = list(map(self._on_scale, await members[seat].review(item, session)))
            require(
                len(by_seat(reviews)) == 1,
                f"{seat.judge} cannot sit on a panel, where each member has exactly one vote.",
            )
            return [replace(review, judge=seat.judge, layer=seat.layer) for review in reviews]

        async def consult(seats: Sequence[Seat]) -> list[Review]:
            return [review for votes in await together(map(vote, seats)) for review in votes]

        return await session.in_waves(list(self.members), consult, self.early_stop)

    @cached_property
    def members(self) -> Mapping[Seat, Judge]:
        return self._seated(Single)

    @cached_property
    def _graders(self) -> Mapping[Seat, Judge]:
        return self._seated(partial(Grade, scale=self.scale))

    def members_for(self, kind: Kind) -> Mapping[Seat, Judge]:
        return self._graders if kind.item_type is Item else self.members

    def _prompted(self, members: Mapping[Seat, Any]) -> list[Any]:
        """The members that were given as models, and so use the panel's prompts."""
        seated = zip(self.models, members.values(), strict=True)
        return [member for voter, member in seated if isinstance(voter, Backend)]

    def _on_scale(self, review: Review) -> Review:
        """A function's number means nothing in a mean of grades on another scale."""
        lowest, highest = SCALES[self.scale]
        if review.grade is None or lowest <= review.grade <= highest:
            return review
        return replace(review, status=OFF_SCALE, grade=None)

    def _seated(self, method: Callable[..., Judge]) -> Mapping[Seat, Judge]:
        def seated(llm: Backend, twins: int) -> Judge:
            seed = self.seed + twins * _SEED_STRIDE
            return method(llm, **self._shared_settings | {"rubric": self._rubric, "seed": seed})

        return {
            Seat(name, 1): seated(voter, twins) if isinstance(voter, Backend) else voter
            for name, voter, twins in members_of(self.models)
        }


def _with_prompts_that_fit(probe: Single | Grade) -> Single | Grade:
    """A prompts folder is either for comparing or for grading."""
    try:
        _ = probe.templates
    except InputError:
        return replace(probe, prompts=None)
    return probe


class Member(NamedTuple, Generic[Voter]):
    name: str
    voter: Voter
    twins: int
    """How many members before it have the same name."""


def members_of(voters: Sequence[Voter]) -> list[Member[Voter]]:
    """Each is named after its model if it has one, and a repeated name gets a number."""
    require(len(voters) >= 2, "models must list at least two. For one, use judge=single.")
    models = [(v,) if isinstance(v, Backend) else spec_of(v).models for v in voters]
    require_own_keys([llm for used in models for llm in used])
    names = [
        voter.name if isinstance(voter, Judge) and len(used) != 1 else used[0].model
        for voter, used in zip(voters, models, strict=True)
    ]
    twins = [names[:index].count(name) for index, name in enumerate(names)]
    return [
        Member(f"{name} #{earlier + 1}" if earlier else name, voter, earlier)
        for name, voter, earlier in zip(names, voters, twins, strict=True)
    ]


def require_own_keys(models: Sequence[Backend]) -> None:
    """A `Model` that names no key takes OpenAI's, which must not reach a second host that way."""
    default = Model.api_key_env or ""
    takers = [llm for llm in models if isinstance(llm, Model) and llm.api_key_env == default]
    hosts = sorted({urlsplit(llm.served_by).netloc for llm in takers})
    require(
        len(hosts) < 2 or not os.environ.get(default),
        f"{default} would be sent to {' and '.join(hosts)}. "
        "Give each host an api_key_env of its own, or none.",
    )
