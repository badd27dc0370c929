"""The second study's comparisons, to which docs/research.md committed before any result existed."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from widedeep.aggregation import lead_of
from widedeep.config.cell import Cell
from widedeep.records import Outcome, Pair, by_pair
from widedeep.runs.sources import open_run
from widedeep.stats.agreement import confusion_cells, kappa, resampled_confusion
from widedeep.stats.auc import resampled_auc
from widedeep.stats.intervals import Estimate, Floats, Resamples

ENGLISH, CHINESE = EXPERIMENTS = "diversity_english", "diversity_chinese"
_RESAMPLES = 20_000
"""The corrected intervals end far out in the tails."""


class Committed(NamedTuple):
    title: str
    experiment: str
    arm: str
    baseline: str


COMMITTED = (
    Committed("Fixed roles against one judge", ENGLISH, "fixed", "single"),
    Committed("Generated roles against one judge", ENGLISH, "generated", "single"),
    Committed("Two layers against one", ENGLISH, "deep", "generated"),
    Committed("Two models against SmolLM3 alone", ENGLISH, "both_models", "fixed"),
    Committed("Two models against Granite alone", ENGLISH, "both_models", "granite"),
    Committed("Generated roles against one judge", CHINESE, "generated", "single"),
    Committed("Two models against SmolLM3 alone", CHINESE, "both_models", "fixed"),
    Committed("With the reference against without", CHINESE, "generated", "no_reference"),
)


class _Judged(NamedTuple):
    verdict: Outcome
    lead: float


def compared(cells: Sequence[Cell], experiment: str) -> list[dict[str, Any]]:
    """A row for each committed comparison whose two arms these cells have run."""
    arms = {cell.settings.arm: cell for cell in cells}
    return [
        comparison._asdict() | _difference(arms[comparison.arm], arms[comparison.baseline])
        for comparison in COMMITTED
        if comparison.experiment == experiment and {comparison.arm, comparison.baseline} <= {*arms}
    ]


def by_source(cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """Each arm's agreement within each source, where telling the sources apart earns nothing."""
    rows = []
    for cell in cells:
        judged = _judged(cell)
        for source in sorted({str(pair.source) for pair in cell.pairs}):
            pairs = [p for p in cell.pairs if p.source == source and p.label and p.id in judged]
            resamples = Resamples([pair.cluster for pair in pairs], cell.settings.seed)
            figures = _figures(pairs, judged, resamples, stream=0)
            row = {"arm": cell.settings.arm, "source": source, "pairs": len(pairs)}
            rows.append(
                row | {name: asdict(Estimate.of(figure)) for name, figure in figures.items()}
            )
    return rows


def _difference(arm: Cell, baseline: Cell) -> dict[str, Any]:
    """On the pairs that both decided, with intervals corrected for the number of comparisons."""
    both = _judged(arm), _judged(baseline)
    pairs = [pair for pair in arm.pairs if pair.label and all(pair.id in judged for judged in both)]
    resamples = Resamples([pair.cluster for pair in pairs], arm.settings.seed, _RESAMPLES)
    ours, theirs = (
        _figures(pairs, judged, resamples, stream) for stream, judged in enumerate(both)
    )
    gains = {name: Estimate.of(ours[name] - theirs[name], among=len(COMMITTED)) for name in ours}
    return {"pairs": len(pairs)} | {name: asdict(gain) for name, gain in gains.items()}


def _judged(cell: Cell) -> dict[str, _Judged]:
    run, aggregator = open_run(cell.path), cell.settings.aggregation
    reviews = by_pair(run.votes)
    return {
        v.id: _Judged(v.verdict, lead_of(aggregator, reviews[v.id], v.verdict, v.confidence))
        for v in run.verdicts
        if v.verdict
    }


def _figures(
    pairs: Sequence[Pair], judged: dict[str, _Judged], resamples: Resamples, stream: int
) -> dict[str, Floats]:
    labels = [pair.label for pair in pairs if pair.label]
    cells = confusion_cells(labels, [judged[pair.id].verdict for pair in pairs])
    return {
        "auc": resampled_auc(labels, [judged[pair.id].lead for pair in pairs], resamples, stream),
        "kappa": kappa(resampled_confusion(cells, resamples, stream)),
    }
