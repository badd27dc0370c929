"""`aggregation=calibrated`: a saved panel, applied to new items."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from widedeep.aggregation import TOO_FEW_REVIEWS, Aggregator
from widedeep.errors import InputError, checked, require
from widedeep.formats import listed
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge
from widedeep.kinds import Kind, kind_for
from widedeep.panels.fitted_panel import FittedPanel, member_name
from widedeep.panels.saved_panel import SavedPanel, is_among, read_panel
from widedeep.panels.vote_matrix import LENGTH, length_review, margins_of, signs
from widedeep.records import DECIMALS, AnyItem, Review, Seat, Verdict, outcome_of
from widedeep.runs.migrations import TraitsThenAndNow
from widedeep.stats.intervals import Floats

_MOST_LISTED = 6
_READ_BY_LATER_LAYERS = ("width", "wiring")

log = logging.getLogger(__name__)


@checked
@dataclass(frozen=True)
class Calibrated:
    """An aggregator that asks only a saved panel's members, and combines their votes as fitted.

    Args:
        path: The file that `recommend(...).save(path)` wrote.
        width: The judge's own width, if it has one. A pair with few roles may have fewer neurons.
        allow_other_judges: Only warn of other models, prompts or rubrics than it was fitted on.

    Example:
        >>> aggregation = Calibrated(recommend("llmbar", labels=100).save("panel.json"))
    """

    path: str | Path | None = field(default=None, compare=False)
    width: int | None = field(default=None, compare=False)
    allow_other_judges: bool = field(default=False, compare=False)

    fitted: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require(self.path, "aggregation=calibrated needs a panel: add aggregation.path=panel.json.")
        _ = self.panel  # A bad file must stop the run before any call is paid for.

    @property
    def panel(self) -> FittedPanel:
        return self._saved.panel

    def content_hash(self) -> str:
        return self._saved.content_hash()

    def was_fitted_on(self, item: AnyItem) -> bool | None:
        """None for a panel of an earlier format, which kept no record."""
        return is_among(item, self._saved.fitted_on) if self._saved.fitted_on else None

    def prepare(self, judge: Judge, items: Sequence[AnyItem]) -> Aggregator:
        kind = kind_for(items[0], spec_of(judge).scale)
        pairs, norms = kind.pairs_in(items), self.panel.norms
        tasks = [item.task for item in items if len(item.responses) == 1]
        require(
            len(tasks if norms else pairs) == len(items),
            f"The panel in {self.path} was fitted on {'single responses' if norms else 'pairs'}, "
            "and can judge nothing else.",
        )
        if differences := "; ".join(self._differences(judge, kind)):
            mismatch = f"The panel in {self.path} was fitted on other judges: {differences}."
            remedy = "Fit it again, or set aggregation.allow_other_judges=true."
            require(self.allow_other_judges, f"{mismatch} {remedy}")
            self._warn_once(f"{mismatch} Its weights and confidence may not hold.")
        if norms and len(norms.means) > 1 and (new := sorted({*tasks} - {*norms.means})):
            self._warn_once(f"The panel has no offset for {listed(new)}, and uses the mean.")
        if LENGTH not in self.panel.members:
            return self
        lengths = {pair.id: length_review(pair) for pair in pairs}
        if not all(review.ok for review in lengths.values()):
            self._warn_once("Some pairs have no texts, so the panel does without their length.")
        return _WithLength(self, lengths)

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        """Only the panel's members. With early stop, one at a time until the lead is enough."""
        self._require_members({*waiting, *(review.seat for review in reviews)})
        pending = [seat for seat in self.panel.members if seat in waiting]
        if not (pending and early_stop and self.panel.stop_at):
            return pending
        asked = self.panel.members.index(pending[0])
        return pending[:1] if self._settled_lead(self._margins(reviews), asked) is None else []

    def decide(
        self, pair_id: str, reviews: Sequence[Review], item: AnyItem | None = None
    ) -> Verdict:
        panel, margins = self.panel, self._margins(reviews)
        heard = {review.seat for review in reviews}
        if panel.members[-1] not in heard:
            asked = max((n for n, seat in enumerate(panel.members, 1) if seat in heard), default=0)
            if (lead := self._settled_lead(margins, asked)) is not None:
                return self._verdict(pair_id, lead)
        if reviews and all(review.ok for review in reviews):  # Failures may cut a pair short.
            self._require_members(heard)
        expected = float(panel.expected(margins, [item.task if item else ""])[0])
        if np.isnan(expected):
            return Verdict(pair_id, status=TOO_FEW_REVIEWS)
        if not panel.norms:
            return self._verdict(pair_id, float(panel.scores(margins)[0]))
        rating = round(expected, DECIMALS)
        if panel.norms.pass_fail:  # The likelier outcome, with its chance.
            return Verdict(pair_id, score=int(rating > 0.5), confidence=max(rating, 1 - rating))
        return Verdict(pair_id, score=rating)

    @cached_property
    def _saved(self) -> SavedPanel:
        return read_panel(str(self.path))

    def _differences(self, judge: Judge, kind: Kind) -> list[str]:
        """Each with the members that it concerns, unless that is all of them."""
        concerned, compared = defaultdict(list), TraitsThenAndNow(self._saved.judges, judge, kind)
        norms, scale = self.panel.norms, spec_of(judge).scale
        for seat in self.panel.judges:
            then, now = compared.of(seat.judge)
            if norms and scale and not ("scale" in then and "scale" in now):
                then, now = {**then, "scale": norms.likely_scale}, {**now, "scale": scale}
            for name, was in then.items():
                is_read = seat.layer > 1 or name not in _READ_BY_LATER_LAYERS
                if is_read and now.get(name, was) != was:
                    change = f"{name} was {was}, and is {now[name]}"
                    concerned["the requests differ" if name == "requests" else change].append(seat)
        return [
            change if len(seats) == len(self.panel.judges) else f"{change} for {_listed(seats)}"
            for change, seats in concerned.items()
        ]

    def _margins(self, reviews: Sequence[Review]) -> Floats:
        return np.array([margins_of(reviews, self.panel.members)])

    def _settled_lead(self, margins: Floats, asked: int) -> float | None:
        leads = self.panel.leads(margins)[0, :asked]
        return next(iter(leads[self.panel.settles(leads)].tolist()), None)

    def _verdict(self, pair_id: str, score: float) -> Verdict:
        scores = np.array([score])
        side = float(signs(scores, self.panel.tie_band)[0])
        expected = float(self.panel.model.calibrate(scores)[0])
        confidence = round((1 + side * expected) / 2, DECIMALS)
        return Verdict(pair_id, outcome_of(side), confidence=confidence)

    def _require_members(self, seats: Collection[Seat]) -> None:
        absent = [s for s in self.panel.judges if s not in seats and not self._lacks_role(s, seats)]
        if absent:
            raise InputError(
                f"The panel in {self.path} needs {_listed(absent)}, and this run has only "
                f"{_listed(seats)}. Use the judge, width and depth that it was fitted on."
            )

    def _lacks_role(self, seat: Seat, seats: Collection[Seat]) -> bool:
        neuron = re.fullmatch(r"neuron (\d+)", seat.judge)
        if not neuron or Seat("neuron 1", seat.layer) not in seats:
            return False
        if self.width is not None and int(neuron[1]) > self.width:
            return False
        self._warn_once(f"Some pairs have no {_listed([seat])}, so the panel does without it.")
        return True

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)

    @cached_property
    def _warned(self) -> set[str]:
        return set()


@dataclass(frozen=True)
class _WithLength:
    """Hears each pair's length beside whichever judge reviewed it."""

    calibrated: Calibrated
    lengths: Mapping[str, Review]

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        return self.calibrated.next_wave(self._with_length(reviews), waiting, early_stop)

    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        return self.calibrated.decide(pair_id, self._with_length(reviews))

    def _with_length(self, reviews: Sequence[Review]) -> list[Review]:
        return [self.lengths[reviews[0].pair_id], *reviews] if reviews else []


def _listed(seats: Collection[Seat]) -> str:
    names = [repr(member_name(seat)) for seat in sorted(seats) if seat != LENGTH]
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
