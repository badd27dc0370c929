"""Reading what earlier releases stored. Nothing else knows their formats."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from widedeep.concurrency import run_to_end
from widedeep.formats import listed
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge
from widedeep.judges.panel import Panel
from widedeep.judges.prompting.probes import Prompted, hash_requests
from widedeep.judges.prompting.rubrics import BUNDLED_RUBRICS
from widedeep.judges.prompting.templates import BUILT_IN
from widedeep.kinds import PAIRS, Kind
from widedeep.kinds.counts import Row, review_counts, tally, verdict_counts
from widedeep.kinds.pairs import counted_confusion, order_consistency
from widedeep.records import Pair, Review, Verdict
from widedeep.runs.fingerprint import Behaviour, hash_of_pairs, run_fingerprint, short_hash
from widedeep.runs.identity import (
    EVERY_SEAT,
    Identity,
    Traits,
    identity_of,
    rubric_trait,
    seated,
    settings_traits,
    traits_of,
)

Figures = Mapping[str, Any]

_MOVED_IN_0_2 = {
    "widedeep.analysis.aggregation": "widedeep.aggregation",
    "widedeep.analysis.calibration.aggregator": "widedeep.panels.calibrated",
    "widedeep.analysis.consensus": "widedeep.judges.consensus",
    "widedeep.judges.judgments": "widedeep.mtbench.recorded_judgments",
}


# Run folders of 0.1.


def current_metrics(metrics: Figures, config: Callable[[], Figures]) -> Figures:
    """With what a later run records, as far as the config tells it."""
    if "judged_by" in metrics or "study" in metrics:
        return metrics
    settings, models = config().get("judge", {}), metrics.get("models") or []
    traits = {}
    if models and metrics.get("judge") != Panel.name:
        traits["model"] = ", ".join(models)
    if models and settings.get("rubric", "") in (None, *BUNDLED_RUBRICS):
        traits["rubric"] = rubric_trait(settings["rubric"])
    served = metrics.get("served_models", ())
    is_mixed = len(served) > len(models) > 0
    return {
        "judged_by": {EVERY_SEAT: traits},
        "fitted": str(config().get("aggregation", {}).get("_target_")).endswith(".Calibrated"),
        "changed_models": {listed(models): dict.fromkeys(served)} if is_mixed else {},
        **metrics,
    }


def current_config(node: Any) -> Any:
    """A stored judge or aggregator, as it is built today."""
    if isinstance(node, list):
        return list(map(current_config, node))
    if not isinstance(node, dict):
        return node
    current = {key: current_config(value) for key, value in node.items()}
    module, _, name = str(node.get("_target_")).rpartition(".")
    if module in _MOVED_IN_0_2:
        current["_target_"] = f"{_MOVED_IN_0_2[module]}.{name}"
    if name == "WideDeep":
        current.pop("prompt_version", None)
    return current


def matches_its_metrics(
    metrics: Figures,
    pairs: Sequence[Pair] | None = None,
    verdicts: Sequence[Verdict] | None = None,
    reviews: Sequence[Review] | None = None,
    is_hashed: bool = False,
) -> bool:
    """Without checksums, the records are counted again. `is_hashed` is False for a public set."""
    counts: dict[str, Any] = {}
    if reviews is not None:
        counts |= review_counts(reviews) | {"order_consistency": order_consistency(reviews)}
    if verdicts is not None:
        counts |= verdict_counts(verdicts)
        counts["verdicts"] = tally(verdict.verdict for verdict in verdicts if verdict.verdict)
    if pairs is not None:
        counts |= {"pairs": len(pairs)} | ({"data_hash": hash_of_pairs(pairs)} if is_hashed else {})
    if pairs is not None and verdicts is not None:
        if [pair.id for pair in pairs] != [verdict.id for verdict in verdicts]:
            return False
        counts["labelled"] = sum(pair.label is not None for pair in pairs)
        counts["confusion"] = counted_confusion(list(map(Row, pairs, verdicts)))
    counts.pop("coverage", None)
    return all(metrics.get(name, value) == value for name, value in counts.items())


# Sweep records of 0.1.


def current_cell(cell: Figures, record: Figures) -> dict[str, Any]:
    """They told a stop by its message, and held only the whole sweep's line."""
    current = {"stopped": str(cell["error"]).startswith("Stopped at budget_usd"), **cell}
    if not cell.get("command") and record["command"]:
        swept = {key.lstrip("+") for other in record["cells"] for key in other["varied"]}
        words = shlex.split(record["command"])
        kept = [word for word in words if word.partition("=")[0].lstrip("+") not in swept]
        fixed = [f"{key}={value}" for key, value in cell["varied"].items()]
        current["command"] = shlex.join([*kept, *fixed])
    return current


# Fitted panels and tracked runs of 0.1 and 0.2, which know a judge by the bytes of its templates.
# Each carries over if the judge makes the same requests as it did with the templates of 0.2.


@dataclass(frozen=True)
class TraitsThenAndNow:
    """A seat's stored traits, beside those of today's judge in the same terms."""

    stored: Identity
    judge: Judge
    kind: Kind

    def of(self, name: str) -> tuple[Traits, Traits]:
        then = traits_of(self.stored, name)
        if "requests" in then:
            return then, traits_of(identity_of(self.judge, self.kind), name)
        usual = {"scale": "1-10"} if then else {}  # It went unrecorded.
        return {**usual, **then}, traits_of(self._by_bytes, name)

    @cached_property
    def _by_bytes(self) -> Identity:
        """A panel's models were recorded as judges of pairs, whatever they judged."""
        identity, judging = {}, seated(self.judge, self.kind)
        for name, member in seated(self.judge, PAIRS).items():
            hashed = short_hash(_content_hash(member, judging[name], self.kind))
            key = "prompts" if spec_of(member).models else "content"
            identity[name] = settings_traits(member, _behaviour_by_bytes(self.kind)) | {key: hashed}
        return identity


def fingerprint_by_bytes(
    judge: Judge, aggregator: object, seed: int, data_hash: str, kind: Kind
) -> str:
    return run_fingerprint(judge, aggregator, seed, data_hash, _behaviour_by_bytes(kind))


def _behaviour_by_bytes(kind: Kind) -> Behaviour:
    return lambda value: (
        {"content_hash": _content_hash(value, value, kind)}
        if hasattr(value, "content_hash")
        else {}
    )


def _content_hash(hashed: Any, judging: Any, kind: Kind) -> Any:
    if not isinstance(hashed, Prompted):
        return hashed.content_hash() if hasattr(hashed, "content_hash") else None
    with _templates_of_0_2():
        earlier = run_to_end(hash_requests(judging.probes()))
        templates = [probe.templates.bytes_hash() for probe in hashed.probes()[:1]]
    if earlier[kind.orders] != judging.requests_hashes[kind.orders]:
        return "other requests"
    return "".join([*templates, spec_of(hashed).content_hash()])


@contextmanager
def _templates_of_0_2() -> Iterator[None]:
    token = BUILT_IN.set(_folder_of_0_2)
    try:
        yield
    finally:
        BUILT_IN.reset(token)


@cache
def _folder_of_0_2(folder: str) -> dict[str, str]:
    stored = json.loads(files(__package__).joinpath("templates_of_0.2.json").read_bytes())
    return dict(stored.get(folder, {}))
