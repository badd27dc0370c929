"""Choose, run and trust an LLM judge. The names in `__all__` are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from widedeep.aggregation import Aggregator, Mean, Vote
    from widedeep.data.loading import load
    from widedeep.errors import InputError, RunStopped, WideDeepError
    from widedeep.evaluation import evaluate
    from widedeep.judges.base import Judge
    from widedeep.judges.best_of import BestOf
    from widedeep.judges.debate import Debate
    from widedeep.judges.grade import Grade
    from widedeep.judges.longer import Longer
    from widedeep.judges.overlap import Overlap
    from widedeep.judges.panel import Panel
    from widedeep.judges.reward import Reward
    from widedeep.judges.scorer import Scorer
    from widedeep.judges.session import Session
    from widedeep.judges.single import Single
    from widedeep.judges.widedeep import WideDeep
    from widedeep.labelling.gate import gate
    from widedeep.labelling.job import label
    from widedeep.models.backend import Backend
    from widedeep.models.faults import Fault, Remedy
    from widedeep.models.hosted import Model
    from widedeep.models.local import LocalModel, TransformersModel
    from widedeep.models.messages import Message, Reply, Request
    from widedeep.panels.calibrated import Calibrated
    from widedeep.panels.recommendation import recommend
    from widedeep.records import Item, Pair, Review, Usage, Verdict
    from widedeep.reporting.bias_report import bias
    from widedeep.reporting.reports import report
    from widedeep.runs.leaderboard import rank
    from widedeep.runs.result import Result
    from widedeep.sweeps.comparing import compare
    from widedeep.sweeps.planning import plan
    from widedeep.sweeps.running import sweep

__all__ = [
    "Aggregator",
    "Backend",
    "BestOf",
    "Calibrated",
    "Debate",
    "Fault",
    "Grade",
    "InputError",
    "Item",
    "Judge",
    "LocalModel",
    "Longer",
    "Mean",
    "Message",
    "Model",
    "Overlap",
    "Pair",
    "Panel",
    "Remedy",
    "Reply",
    "Request",
    "Result",
    "Review",
    "Reward",
    "RunStopped",
    "Scorer",
    "Session",
    "Single",
    "TransformersModel",
    "Usage",
    "Verdict",
    "Vote",
    "WideDeep",
    "WideDeepError",
    "bias",
    "compare",
    "evaluate",
    "gate",
    "label",
    "load",
    "plan",
    "rank",
    "recommend",
    "report",
    "sweep",
]

# Imported on first use, so that `widedeep --help` stays instant.
_HOMES = {
    "aggregation": ("Aggregator", "Mean", "Vote"),
    "data.loading": ("load",),
    "errors": ("InputError", "RunStopped", "WideDeepError"),
    "evaluation": ("evaluate",),
    "judges.base": ("Judge",),
    "judges.best_of": ("BestOf",),
    "judges.debate": ("Debate",),
    "judges.grade": ("Grade",),
    "judges.longer": ("Longer",),
    "judges.overlap": ("Overlap",),
    "judges.panel": ("Panel",),
    "judges.reward": ("Reward",),
    "judges.scorer": ("Scorer",),
    "judges.session": ("Session",),
    "judges.single": ("Single",),
    "judges.widedeep": ("WideDeep",),
    "labelling.gate": ("gate",),
    "labelling.job": ("label",),
    "models.backend": ("Backend",),
    "models.faults": ("Fault", "Remedy"),
    "models.hosted": ("Model",),
    "models.local": ("LocalModel", "TransformersModel"),
    "models.messages": ("Message", "Reply", "Request"),
    "panels.calibrated": ("Calibrated",),
    "panels.recommendation": ("recommend",),
    "records": ("Item", "Pair", "Review", "Usage", "Verdict"),
    "reporting.bias_report": ("bias",),
    "reporting.reports": ("report",),
    "runs.leaderboard": ("rank",),
    "runs.result": ("Result",),
    "sweeps.comparing": ("compare",),
    "sweeps.planning": ("plan",),
    "sweeps.running": ("sweep",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"widedeep.{module}"), name)
    raise AttributeError(f"module 'widedeep' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
