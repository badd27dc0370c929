"""WideDeep (Zhang et al. 2023): a neuron for each role, and layers that read their peers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import Literal, get_args

from widedeep.concurrency import together
from widedeep.errors import checked, require
from widedeep.judge_spec import FORMER_DEFAULT
from widedeep.judges.base import require_scale
from widedeep.judges.criteria import joined
from widedeep.judges.network import GradingNetwork, Network
from widedeep.judges.panel import require_own_keys
from widedeep.judges.parsing.readouts import Readout
from widedeep.judges.prompting.network import GradingPrompts, NetworkPrompts, Variant
from widedeep.judges.prompting.probes import Prompted, copy_for_probing
from widedeep.judges.prompting.rubrics import criteria_of
from widedeep.judges.prompting.templates import Language, Templates, language_of, read_overrides
from widedeep.judges.role_maker import RoleMaker
from widedeep.judges.roles import read_role
from widedeep.judges.session import Session
from widedeep.judges.wiring import Wiring, WiringName
from widedeep.models.backend import Backend
from widedeep.records import AnyItem, GradeScale, Pair, Review


@checked
@dataclass(frozen=True)
class WideDeep(Prompted):
    """A network of reviewers, each with a role, whose layers read the layer before.

    A pair costs 2 x width x depth calls, and one more if its roles are generated. Each criterion
    of a rubric gets a network of its own.

    Args:
        llm: A model, or several.
        width, depth: The neurons in a layer, and the layers.
        roles, max_roles: "generated", "fixed", "none", a list or a `RoleMaker`; how many to make.
        wiring: Whose reviews a neuron reads: "all", "neighbours" or a `Wiring`.
        readout, brief: "text", "json" or "logprobs", and whether written reviews are short.
        early_stop: Skip last-layer neurons that can't change the verdict.
        scale, rubric, reference, temperature, seed, prompts: As for `Grade`.

    Example:
        >>> judge = WideDeep(Model("gpt-6-luna"), roles=["Tone: is it kind", "Facts: is it true"])
    """

    llm: Backend | Sequence[Backend]
    """Several models take the neurons in turn, and the first generates the roles."""
    _: KW_ONLY
    width: int | None = 2
    """None gives every role a neuron."""
    depth: int = 2
    roles: Literal["generated", "fixed", "none"] | Sequence[str] | RoleMaker = "generated"
    """Or your own, each as "name: description"."""
    max_roles: int = 8
    """How many roles to ask for. All widths up to this share one request."""
    wiring: WiringName | Wiring = "all"
    readout: Readout = "text"
    temperature: float = 0.7
    reference: bool | None = field(default=None, metadata={FORMER_DEFAULT: False})
    early_stop: bool = False
    brief: bool = False
    """Ask for written reviews of two or three sentences."""
    scale: GradeScale = "1-10"
    """For single responses."""

    def __post_init__(self) -> None:
        require(self.models, "llm must be a model, or a list of at least one.")
        require_own_keys(self.models)
        for name in ("width", "depth", "max_roles"):
            value = getattr(self, name)
            require(value is None or value >= 1, f"{name} must be at least 1, not {value}.")
        require(self.width or self.roles != "none", "width must be a number with roles=none.")
        require(self.roles not in ([], ()), "roles must list at least one role.")
        for line in () if isinstance(self.roles, str | RoleMaker) else self.roles:
            require(read_role(line), f"roles must read 'name: description', unlike {line!r}.")
        super().__post_init__()

    @property
    def name(self) -> str:
        return "narrow" if self.roles == "none" and self.depth == 1 else "widedeep"

    @property
    def aggregation(self) -> str:
        """A vote would throw away how sure each neuron is, and tie where two differ."""
        return "mean" if self.name == "narrow" or self.readout == "logprobs" else "vote"

    @cached_property
    def models(self) -> tuple[Backend, ...]:
        return tuple(self.llm) if isinstance(self.llm, Sequence) else (self.llm,)

    def probes(self) -> list["WideDeep"]:
        """With every fixed role, and a layer that reads a later one. No plug-in is run."""
        roles = (
            ["Role: described", "Other: too"] if isinstance(self.roles, RoleMaker) else self.roles
        )
        width = 2 if self.roles in ("generated", "none") else None
        sizes = {"width": width, "depth": 3, "wiring": "all", "early_stop": False}
        return [copy_for_probing(self, WideDeep, roles=roles, **sizes)]

    @cached_property
    def templates(self) -> Templates:
        return Templates("widedeep", self.prompts, self._variant)

    def require_fit(self, items: Sequence[AnyItem]) -> None:
        require_scale(self.scale, items)
        super().require_fit(items)

    async def review(self, item: AnyItem, session: Session) -> list[Review]:
        language = language_of(item)
        criteria = criteria_of(self._rubric, item, language)
        if isinstance(item, Pair):
            network = partial(Network, self, self._prompts[language], item)
            return await self._run([network(c, session) for c in criteria], self.early_stop)

        async def grade(number: int) -> list[Review]:
            """Every grade moves a mean, so none is skipped."""
            alone = replace(item, responses=(item.responses[number - 1],), label=None)
            network = partial(GradingNetwork, self, self._grading_prompts[language], alone)
            reviews = await self._run([network(c, session) for c in criteria], early_stop=False)
            return [replace(review, response=number) for review in reviews]

        return [review for graded in await together(map(grade, item.numbers)) for review in graded]

    async def _run(self, networks: Sequence[Network], early_stop: bool) -> list[Review]:
        """Join each seat's reviews under all the criteria. A seat that lacks one has no say."""
        runs = await together(net.run(early_stop and len(networks) == 1) for net in networks)
        criteria = [network.criterion for network in networks]
        by_place = [{(review.seat, review.order): review for review in run} for run in runs]
        return [
            joined(criteria, [reviews[place] for reviews in by_place], self.scale)
            for place in by_place[0]
            if all(place in reviews for reviews in by_place)
        ]

    @cached_property
    def _prompts(self) -> dict[Language, NetworkPrompts]:
        return self._worded_by(NetworkPrompts, self.readout)

    @cached_property
    def _grading_prompts(self) -> dict[Language, NetworkPrompts]:
        """A single grade needs no JSON, so that read-out is written."""
        return self._worded_by(GradingPrompts, "text" if self.readout == "json" else self.readout)

    def _worded_by(
        self, prompts: type[NetworkPrompts], readout: Readout
    ) -> dict[Language, NetworkPrompts]:
        most, variant = max(self.max_roles, self.width or 0), self._variant
        begins = variant == "choice" and all(llm.continues_replies for llm in self.models)
        return {
            code: prompts(self.templates, code, readout, most, variant, begins, self.scale)
            for code in get_args(Language)
        }

    @cached_property
    def _variant(self) -> Variant:
        if self.readout != "logprobs":
            return "brief" if self.brief else ""
        replaced = {name.partition(".")[0] for name in read_overrides(self.prompts)}
        if not replaced & {"layer", "neuron"} or replaced & {"choice_layer", "choice_neuron"}:
            return "choice"
        require(
            {"layer", "neuron"} <= replaced,
            "With judge.readout=logprobs, a prompts folder must replace both layer and neuron, or "
            "else choice_layer or choice_neuron.",
        )
        return ""
