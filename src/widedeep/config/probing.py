"""The judge of a finished run, built again to be tuned, or probed with new pairs."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, cast

import yaml

from widedeep.aggregation import Aggregator
from widedeep.config.building import Builder
from widedeep.config.roster import whole_model, with_prices
from widedeep.errors import InputError, require
from widedeep.evaluation import aggregator_for, evaluate
from widedeep.files import BUNDLED
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge
from widedeep.models.backend import Backend
from widedeep.models.secrets import REDACTED, redact, secrets_in
from widedeep.records import Pair, Usage
from widedeep.runs.fingerprint import run_fingerprint
from widedeep.runs.migrations import current_config
from widedeep.runs.result import Result
from widedeep.runs.settings import TARGET, config_of

_OF_THE_EXECUTION = ("budget_usd", "replay", "cache_dir")
OVERRIDABLE = (*_OF_THE_EXECUTION, "llm.base_url", "llm.headers", "llm.extra")

log = logging.getLogger(__name__)


def judge_of(run: Result, overrides: Mapping[str, Any]) -> tuple[Judge, Aggregator]:
    config = current_config(dict(run.config))
    try:
        require(
            not _is_made_by(config["judge"], "Tuned"),
            "A run doesn't hold what a judge has learnt. Save it, and run it with judge=saved.",
        )
        judge = Builder().build(_with_secrets(config["judge"], overrides), "judge")
        if _is_made_by(config["aggregation"], "Corrected"):  # Its weights are in the judge's file.
            aggregation = aggregator_for(None, judge)
        else:
            aggregation = Builder().build(config["aggregation"], "aggregation")
        if _is_made_by(config["judge"], "load_judge"):
            require(is_run_of(run, judge, aggregation), f"{config['judge']['path']} has changed.")
        return judge, aggregation
    except InputError as error:
        cause = redact(str(error), secrets_in(overrides))
        raise InputError(f"The judge of {run.name} can't be built again. {cause}") from None


def is_run_of(run: Result, judge: Judge, aggregation: Aggregator) -> bool:
    seed, data_hash = run.config.get("seed", 0), run.metrics["data_hash"]
    return bool(run.metrics["fingerprint"] == run_fingerprint(judge, aggregation, seed, data_hash))


def model_beside(run: Result, entry: str, overrides: Mapping[str, Any]) -> Backend:
    """Another model where the run's is: a name, or keys of `llm` in braces, as in `models`."""
    llm = run.config.get("llm") or run.config["judge"].get("llm")
    if _is_made_by(run.config["judge"], "load_judge"):  # It brings its models, and ignores llm.
        llm = next(map(config_of, spec_of(judge_of(run, overrides)[0]).models), None)
    llm = _with_secrets(llm, overrides)
    require(isinstance(llm, dict), f"{run.name} has no single model to take the settings of.")
    node = whole_model(_value_of("--writer", entry) if "{" in entry else entry, llm, "--writer")
    prices = yaml.safe_load((BUNDLED / "conf/prices.yaml").read_bytes())
    return cast(Backend, Builder().build(with_prices(node, prices), "--writer"))


def probe(run: Result, pairs: Sequence[Pair], overrides: Mapping[str, Any]) -> Result:
    config, (judge, aggregation) = {**run.config, **overrides}, judge_of(run, overrides)
    settings = {key: config[key] for key in (*_OF_THE_EXECUTION, "seed")}
    if models := dict.fromkeys(f"{llm.model} ({llm.served_by})" for llm in spec_of(judge).models):
        budget = settings["budget_usd"]
        cap = "no budget_usd" if budget is None else f"budget_usd={budget}"
        action = "Replaying the replies to" if settings["replay"] else f"Sending, with {cap},"
        log.info(
            "%s %d probe pairs. The judge is %s.", action, len(pairs), redact(", ".join(models))
        )
    return evaluate(pairs, judge, aggregation=aggregation, **settings)


def likely_usage(source: Result, pairs: int) -> tuple[int, float | None]:
    """The calls and dollars that this many new pairs would take, at the run's own rate."""
    # The reviews leave out calls for roles, and the metrics count a shared call only once.
    reviewed, metrics = Usage.total(r.usage for r in source.votes), source.metrics
    share = pairs / len(source.pairs)
    calls = round(share * max(reviewed.calls, metrics["calls"]))
    if reviewed.cost_usd is None or metrics["cost_usd"] is None:
        return calls, None
    return calls, share * max(reviewed.cost_usd, metrics["cost_usd"])


def read_overrides(words: Sequence[str]) -> dict[str, Any]:
    overrides = {}
    for word in words:
        key, equals, value = word.partition("=")
        require(
            equals and key in OVERRIDABLE,
            f"'{redact(word)}' can't be set: the run's own judge is used. "
            f"You can set {', '.join(OVERRIDABLE)}, each as KEY=VALUE.",
        )
        is_path = key == "cache_dir" and value != "null"
        overrides[key] = value if is_path else _value_of(key, value)
    return overrides


def _is_made_by(node: Mapping[str, Any], name: str) -> bool:
    """Whether a config names this class or function of tuning, which imports this module."""
    module, _, target = str(node.get(TARGET)).rpartition(".")
    return module.startswith("widedeep.tuning.") and target == name


def _value_of(key: str, text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise InputError(f"Cannot read the value of {key}.") from None


def _with_secrets(node: Any, overrides: Mapping[str, Any]) -> Any:
    """A stored config, with the `llm.` overrides wherever storing it took a secret out."""
    if isinstance(node, list):
        return [_with_secrets(item, overrides) for item in node]
    if not isinstance(node, dict):
        return node
    lost = [key for key in node if f"llm.{key}" in overrides and REDACTED in str(node[key])]
    whole = {key: _with_secrets(value, overrides) for key, value in node.items()}
    return whole | {key: overrides[f"llm.{key}"] for key in lost}
