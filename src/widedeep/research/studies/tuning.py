"""What a budget of labels buys, step by step."""

from dataclasses import asdict, dataclass
from functools import partial
from statistics import fmean, pstdev
from typing import Any

from widedeep.config.probing import judge_of
from widedeep.errors import require
from widedeep.runs.result import Result
from widedeep.runs.sources import source_hash
from widedeep.tuning.lesson import prompts_hash
from widedeep.tuning.outcome import Tuning
from widedeep.tuning.search import tune

Row = dict[str, Any]


@dataclass(frozen=True)
class TuningStudy:
    """Its rows name examples by id, and hold no text of the data."""

    name: str = "tuning"
    source: str | None = None
    labels: int = 100
    steps: tuple[str, ...] = ("free", "examples", "guidelines")
    splits: int = 20
    """The free steps call no model, so they are also averaged over this many splits."""
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.splits >= 1, "splits must be at least 1.")

    def content_hash(self) -> str:
        return source_hash(self.source) + prompts_hash()

    def run(self) -> list[Row]:
        run = Result.load(str(self.source))
        judge, aggregation = judge_of(run, {})
        settings = {"labels": self.labels, "replay": run.config.get("replay", False)}
        tuned = partial(tune, run, judge, aggregation=aggregation, **settings)
        whole = tuned(steps=self.steps, test_every_step=True, seed=self.seed)
        free = [tuned(steps=["free"], seed=self.seed + split) for split in range(self.splits)]
        steps = [
            {"step": step.name, "outcome": step.outcome, "validated": step.validated}
            | dict(zip(("gain", "low", "high"), asdict(step.held_out).values(), strict=True))
            for step in whole.steps
        ]
        about = {"data": run.metrics["data"], "judge": judge.name}
        return [about | row for row in (*steps, _in_all(whole), _on_average(free))]


def _in_all(tuning: Tuning) -> Row:
    figures = tuning.to_dict()
    return {
        "step": "all",
        "outcome": ", ".join(tuning.kept) or "nothing helped",
        **{name: figures[name] for name in ("before", "after", "gain", "low", "high", "tested")},
        "tokens_before": tuning.cost_before.tokens,
        "tokens_after": tuning.cost_after.tokens,
        "examples": " ".join(tuning.examples),
        "spent_usd": tuning.spent_usd,
    }


def _on_average(tunings: list[Tuning]) -> Row:
    figures = [tuning.to_dict() for tuning in tunings]
    columns = {name: [row[name] for row in figures] for name in ("before", "after", "gain")}
    is_known = not any(None in column for column in columns.values())
    return {
        "step": f"free, over {len(tunings)} splits",
        "outcome": f"kept in {sum(bool(tuning.kept) for tuning in tunings)}",
        **{name: fmean(column) if is_known else None for name, column in columns.items()},
        "spread": pstdev(columns["gain"]) if is_known else None,
    }
