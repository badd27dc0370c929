"""The comparisons to which docs/research.md committed before any result existed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from widedeep.judges.longer import Longer

Factors = Mapping[str, Any]

ENGLISH, CHINESE, WRITTEN = "study_english", "study_chinese", "study_written"
PLANNED_PAIRS = {ENGLISH: 300, CHINESE: 100, WRITTEN: 100}
MAIN: Factors = {
    "roles": "generated",
    "width": 2,
    "depth": 2,
    "aggregation": "vote",
    "layers": "all",
}
"""The network from which every comparison departs."""
ONE_LAYER: Factors = {"roles": "none", "depth": 1}

_BOTH = (ENGLISH, CHINESE)
_MEAN: Factors = {"aggregation": "mean"}


class Committed(NamedTuple):
    key: str
    title: str
    parts: tuple[str, ...]
    run: Factors
    baseline: Factors | None
    """None is the longer response."""

    @property
    def factor(self) -> str:
        """Its name among the tracked comparisons."""
        return f"committed {self.key}"

    def under_mean(self) -> Self:
        """The same with both sides averaged, which leaves no ties to break. It is exploratory."""
        baseline = None if self.baseline is None else {**self.baseline, **_MEAN}
        return self._replace(key=f"{self.key}_mean", run={**self.run, **_MEAN}, baseline=baseline)


COMMITTED = (
    Committed("width", "Width 4 against 1", (ENGLISH,), {"width": 4}, {"width": 1}),
    Committed("width", "Width 2 against 1", (CHINESE,), {}, {"width": 1}),
    Committed("depth", "Depth 2 against 1", _BOTH, {}, {"depth": 1}),
    Committed("third_layer", "Depth 3 against 2", (ENGLISH,), {"depth": 3}, {}),
    Committed("roles", "Generated roles against none", (ENGLISH,), {}, {"roles": "none"}),
    Committed("generation", "Generated roles against fixed", _BOTH, {}, {"roles": "fixed"}),
    Committed("mean", "Mean against vote", _BOTH, {"aggregation": "mean"}, {}),
    Committed("swap", "Swap against vote", _BOTH, {"aggregation": "swap"}, {}),
    Committed("last_layer", "The last layer against all", _BOTH, {"layers": "last"}, {}),
    Committed("whole", "Width 4 against one role-less layer", (ENGLISH,), {"width": 4}, ONE_LAYER),
    Committed("longer", "Width 4 against the longer response", (ENGLISH,), {"width": 4}, None),
    Committed("longer", "Width 2 against the longer response", (CHINESE,), {}, None),
    Committed(
        "sampling",
        "The network against plain sampling",
        (WRITTEN,),
        {"roles": "fixed"},
        {**ONE_LAYER, "width": 4, "aggregation": "mean"},
    ),
)
UNDER_MEAN = tuple(row.under_mean() for row in COMMITTED if "aggregation" not in row.run)


def run_with(changes: Factors, runs: Mapping[str, Factors]) -> str | None:
    """The name of the run that is the main network but for these changes."""
    wanted = {**MAIN, **changes}.items()
    return next((name for name, factors in runs.items() if wanted <= factors.items()), None)


def committed_in(
    experiment: str, runs: Mapping[str, Factors], comparisons: Sequence[Committed] = COMMITTED
) -> Iterator[tuple[str, str, str]]:
    """The run, the baseline and the factor of each comparison that these runs allow."""
    for comparison in comparisons:
        run = run_with(comparison.run, runs)
        baseline = (
            Longer.name if comparison.baseline is None else run_with(comparison.baseline, runs)
        )
        if experiment in comparison.parts and run and baseline:
            yield run, baseline, comparison.factor
