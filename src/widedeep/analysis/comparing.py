"""`compare`: which of its four questions is being asked, and of what."""

from pathlib import Path

from widedeep.analysis import comparison
from widedeep.analysis.answer import SweepAnswer, answer
from widedeep.analysis.meta_evaluation import MetaEvaluation, meta_evaluate
from widedeep.analysis.shared import told_apart
from widedeep.analysis.version_comparison import VersionComparison, compare_versions
from widedeep.analysis.versions import are_versions
from widedeep.errors import checked, require
from widedeep.runs.run_set import FinishedSweep, flattened, holds_runs, open_runs
from widedeep.runs.sources import RunLike, open_run, read_pairs, read_source

Compared = RunLike | FinishedSweep


@checked
def compare(
    *runs: Compared | list[RunLike], reference: RunLike | None = None, seed: int = 0
) -> comparison.Comparison | VersionComparison | SweepAnswer | MetaEvaluation:
    """Tell which judge is better, or which version under one judge. No model is called.

    Args:
        runs: Results or run folders, singly or as a list. Or a sweep, its record or a folder.
        reference: A run whose verdicts take the place of the labels.
        seed: Of the intervals.

    Returns:
        Each run against the first, a sweep's answer, or each run's agreement with `reference`.

    Example:
        >>> run = evaluate("demo", Longer())
        >>> compare(run, run).differences[0].call
        'same_verdicts'
    """
    given = flattened(runs)
    require(given, "Give two runs or more, a sweep's record, or a folder of runs.")
    require(seed >= 0, "seed must be 0 or more.")
    lone = [run for run in given if isinstance(run, RunLike) and not holds_runs(run)]
    # A JSON file by itself has nothing to be compared with, so it is meant as a sweep's record.
    is_record = len(given) == 1 and reference is None and _is_json(given[0])
    if is_record or len(lone) < len(given):
        require(reference is None, "A reference scores single runs, not a sweep or a folder.")
        return answer(open_runs(*given), seed)
    if reference is not None:
        return meta_evaluate(map(read_pairs, [open_run(reference), *lone]), seed)
    sources = told_apart(map(read_source, lone))
    return compare_versions(sources) if are_versions(sources) else comparison.compare(sources, seed)


def _is_json(run: Compared) -> bool:
    return isinstance(run, str | Path) and Path(run).suffix == ".json"
