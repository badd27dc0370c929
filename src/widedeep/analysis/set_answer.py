"""A sweep's answer on each data set: what each swept key does, and which cell to use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from widedeep.kinds import KINDS, PAIRS
from widedeep.runs.diagnosis.findings import Finding
from widedeep.runs.naming import Settings
from widedeep.stats.intervals import Estimate

WRITTEN_TOKEN_WORK = 4
"""Writing a token takes about as long as reading this many."""
EXPENSES = {"cost_usd": "cost", "work": "work in tokens", "calls": "calls"}
"""The fields of `Standing` by which a cell can be cheap, and their names."""


@dataclass(frozen=True)
class Standing:
    """One cell. Its calls, model time and cost are those of running it alone, with no cache."""

    name: str
    run: str
    command: str | None
    scored: int
    kappa: Estimate
    calls: int
    reviews: int
    seconds: float | None
    """Unknown if runs shared a local model's prefixes, whose time fell to the first to run."""
    cost_usd: float | None
    competes: bool = True
    """Whether it decided enough pairs to be picked."""
    contender: bool = False
    """Whether it competes, and can't be told from the best."""
    behind_best: Estimate = field(default_factory=Estimate)
    figures: dict[str, Any] = field(default_factory=dict)
    """The run's metrics that are shown beside its kappa."""
    work: int | None = None
    """The tokens read, and those written at `WRITTEN_TOKEN_WORK` each."""
    auc: float | None = None
    diagnosis: list[Finding] = field(default_factory=list)

    def values_of(self, check: str) -> list[float]:
        return [note["value"] for note in self.diagnosis if note["check"] == check]


@dataclass(frozen=True)
class Effect:
    """What changing a key from `start` to `end` adds, averaged over the other keys.

    The intervals of all of a sweep's effects hold at once.
    """

    data: str
    key: str
    start: str
    end: str
    kappa: Estimate
    calls: float | None
    seconds: float | None
    cost_usd: float | None
    work: float | None
    is_from_ties: bool
    """Whether a gain or a loss is under half as large on the pairs that neither cell ties."""
    by_aggregation: dict[str, float | None]
    """The change under each, if it is averaged over several: they may disagree."""

    @property
    def outcome(self) -> str:
        if not self.kappa.sign:
            return "not tested" if self.kappa.high is None else "nothing found"
        direction = "a gain" if self.kappa.sign > 0 else "a loss"
        return f"{direction}, mostly through ties" if self.is_from_ties else direction


class Step(NamedTuple):
    """A rung of a ladder, with what it adds to the first."""

    value: str
    cell: Standing
    also: Settings
    change: Effect | None


@dataclass(frozen=True)
class SetAnswer:
    data: str
    labelled: int
    questions: int | None
    """Those with a label. None if no run kept its pairs, as when the runs came through git."""
    cells: list[Standing]
    """From the highest kappa down."""
    effects: list[Effect] = field(default_factory=list)
    best: Standing | None = None
    best_kappa: Estimate = field(default_factory=Estimate)
    """Corrected for the luck of having been picked."""
    recommended: Standing | None = None
    longer: Estimate = field(default_factory=Estimate)
    """The kappa of always picking the longer response."""
    lead_over_longer: Estimate = field(default_factory=Estimate)
    """Of the recommended cell, or else of the best. Unknown if that always picks the longer one."""
    kind: str = PAIRS.name
    is_fitted: bool = False
    """Whether labels are left out, since a cell was fitted on them."""
    ladders: dict[str, list[Step]] = field(default_factory=dict)
    """For each key, one cell for each of its values."""
    single: Standing | None = None
    network: Standing | None = None
    over_single: Effect | None = None
    """What the best network adds to the best single judge."""

    @property
    def measure(self) -> str:
        """What every `kappa` here is called."""
        return KINDS[self.kind].measure

    @property
    def expense(self) -> str:
        """The field of `Standing` by which a cell is cheap."""
        for name in ("cost_usd", "work"):
            if known_for_all(self.cells, name) and any(getattr(c, name) for c in self.cells):
                return name
        return "calls"

    @property
    def noun(self) -> str:
        return KINDS[self.kind].noun


def known_for_all(standings: Sequence[Standing], name: str) -> bool:
    return all(getattr(cell, name) is not None for cell in standings if cell.competes)
