"""The metrics of what a run took. Its kind gives the rest, and docs/results.md lists them."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from widedeep.models.meter import Meter

OF_THIS_EXECUTION = ("spent_usd", "seconds", "cached_calls", "unanswered_requests")
"""The metrics that a replay does not repeat."""


def spending(meter: Meter, seconds: float) -> dict[str, Any]:
    needed = meter.total()
    return {
        **asdict(needed),
        "served_models": sorted(meter.served_models),
        "changed_models": meter.changed_models,
        "notes": dict(sorted(meter.notes.items())),
        "cached_calls": max(0, needed.calls - meter.fresh_calls),
        "unanswered_requests": meter.unanswered,
        "spent_usd": meter.spent_usd,
        "seconds": round(seconds, 3),
    }


def repeatable(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metrics.items() if name not in OF_THIS_EXECUTION}
