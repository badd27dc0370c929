"""One part of the frozen study, as the paper looks its runs up."""

from dataclasses import dataclass

from widedeep_paper.directions import Direction, difference
from widedeep_paper.parts import Row
from widedeep_paper.study_design import CHINESE, ENGLISH, WRITTEN, Committed, Factors, run_with
from widedeep_paper.timings import Timings
from widedeep_paper.tracking import TrackedExperiment

_TITLES = {ENGLISH: "English", CHINESE: "Chinese", WRITTEN: "Written"}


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

    def sides(self, committed: Committed) -> tuple[Row | None, Row | None]:
        """Its run and its baseline. The longer response is no run."""
        baseline = None if committed.baseline is None else self.run(committed.baseline)
        return self.run(committed.run), baseline

    def difference(self, committed: Committed) -> Direction:
        run = self.run(committed.run)
        return difference(self.tracked.comparison(run["run"], committed.factor) if run else None)

    def costs(self, run: Row) -> dict[str, float | None]:
        """For a pair."""
        tokens = run["prompt_tokens"], run["completion_tokens"]
        return {
            "calls": run["calls"] / run["pairs"],
            "tokens": None if None in tokens else sum(tokens) / run["pairs"],
            "time": self.timings.seconds.get(Timings.key(self.tracked.name, run)),
        }
