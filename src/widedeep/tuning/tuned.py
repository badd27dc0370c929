"""A judge together with what it has learnt from labels."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, cast, get_args

from widedeep.aggregation import Aggregator, verdict_of, waves_of
from widedeep.errors import require
from widedeep.evaluation import aggregator_for
from widedeep.formats import listed
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Extras, HasExtras, Judge
from widedeep.judges.prompting.templates import Language, language_of
from widedeep.judges.session import Session
from widedeep.kinds import kind_for
from widedeep.models.messages import digest
from widedeep.panels.saved_panel import is_among
from widedeep.records import AnyItem, Review, Seat, Verdict
from widedeep.tuning.calibration import Calibration
from widedeep.tuning.lesson import Example, Prefaced, rendered, shown_for


@dataclass(frozen=True)
class Tuned:
    """What `tune` makes of a judge. It can do whatever that judge can."""

    judge: Judge
    _: KW_ONLY
    guidelines: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    untuned_aggregation: Aggregator | None = None
    """Defaults to the judge's own."""
    calibration: Calibration | None = None
    calibrated_for: tuple[str, ...] = field(default=(), compare=False)
    """What `basis_of` the judge was then. A file's reader may since have changed it."""
    kept: tuple[str, ...] = field(default=(), compare=False)
    """The steps of tuning that made it."""
    fitted_on: frozenset[str] = frozenset()
    """A hash of each item whose label it has seen."""

    name = "tuned"

    def __post_init__(self) -> None:
        basis = basis_of(self.judge)
        require(
            not self.calibration or self.calibrated_for in ((), basis),
            f"The calibration was fitted for {listed(self.calibrated_for)}, and does not hold for "
            f"{listed(basis)}. Tune again, or set calibration to null.",
        )

    async def review(self, item: Any, session: Session) -> list[Review]:
        preface = self._lesson(language_of(item), shown_for(item, self.examples))
        taught = cast(Session, Prefaced(session, preface)) if preface else session
        return await self.judge.review(item, taught)

    @property
    def aggregation(self) -> Aggregator:
        untuned = aggregator_for(self.untuned_aggregation, self.judge)
        return Corrected(untuned, self.calibration) if self.calibration else untuned

    def was_fitted_on(self, item: AnyItem) -> bool:
        return is_among(item, self.fitted_on)

    def content_hash(self) -> str:
        return digest("".join(self._lesson(one, self.examples) for one in get_args(Language)))

    def extras(
        self, items: Sequence[Any], reviews: Sequence[Review], verdicts: Sequence[Verdict]
    ) -> Extras:
        if isinstance(self.judge, HasExtras):
            return self.judge.extras(items, reviews, verdicts)
        return Extras()

    def _lesson(self, language: Language, examples: Sequence[Example]) -> str:
        if not (self.guidelines or examples):
            return ""
        return rendered("lesson", language, examples, guidelines=self.guidelines)

    def __getattr__(self, name: str) -> Any:
        """Its models, its scale and all else that `JudgeSpec` tells are those of its judge."""
        if name.startswith("_") or not (wrapped := vars(self).get("judge")):
            raise AttributeError(name)
        return getattr(wrapped, name)


def basis_of(judge: Judge) -> tuple[str, ...]:
    """Its models and its scale. A calibration means nothing for others."""
    spec = spec_of(judge)
    return tuple(filter(None, [*(llm.model for llm in spec.models), spec.scale]))


@dataclass(frozen=True)
class Corrected:
    """A tuned judge's aggregator: the untuned one, and then the calibration."""

    untuned: Aggregator
    calibration: Calibration

    def prepare(self, judge: Judge, items: Sequence[AnyItem]) -> Aggregator:
        responses = 1 if self.calibration.panel.norms else 2
        kind = kind_for(items[0], spec_of(judge).scale)
        require(
            kind.orders == len(items[0].responses) == responses,
            f"This judge was tuned on {'pairs' if responses > 1 else 'single responses'}, "
            "and can judge nothing else.",
        )
        return replace(self, untuned=kind.aggregator(self.untuned, judge, items))

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        return waves_of(self.untuned)(reviews, waiting, early_stop)

    def decide(self, pair_id: str, reviews: Sequence[Review], item: AnyItem) -> Verdict:
        return self.calibration.corrected(verdict_of(self.untuned, item, reviews), item, reviews)
