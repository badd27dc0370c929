"""One part of the first study, as the paper looks its runs up."""

from dataclasses import dataclass

from widedeep_paper.parts import Row
from widedeep_paper.study_design import CHINESE, ENGLISH, WRITTEN, Committed, Factors, run_with
from widedeep_paper.timings import Timings
from widedeep_paper.tracking import TrackedExperiment

# Despite its experiment's name, a fifth of the first part is in other languages.
_TITLES = {ENGLISH: "Mixed", CHINESE: "Chinese", WRITTEN: "Written"}


@dataclass(frozen=True)
class Part:
    tracked: TrackedExperiment
    timings: Timings

    @property
    def title(self) -> str:
        return _TITLES[self.tracked.name]

    @property
    def fullest(self) -> Row:
        return max(self.tracked.rows, key=lambda run: run["scored"])

    def run(self, changes: Factors) -> Row | None:
        """The main network but for these changes."""
        runs = {row["run"]: row for row in self.tracked.rows}
        return runs.get(run_with(changes, runs))

    def has(self, committed: Committed) -> bool:
        return self.tracked.name in committed.parts

    def comparison(self, committed: Committed) -> Row:
        by_factor = {row["factor"]: row for row in self.tracked.comparisons}
        return by_factor[committed.factor]

    def seconds(self, run: Row) -> float | None:
        """For a pair, when the network runs alone."""
        return self.timings.seconds.get(Timings.key(self.tracked.name, run))
