"""What is said about a finished run: its figures, what went wrong, and what to doubt."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from widedeep.display import Block, Printable, Table
from widedeep.judges.longer import Longer
from widedeep.judges.reward import Reward
from widedeep.models.faults import CONTEXT_OVERFLOW, TRANSIENT
from widedeep.records import Kind
from widedeep.runs.item_metrics import ALT_TEST_MARGINS
from widedeep.runs.metrics import Metrics, kind_of, noun_of
from widedeep.runs.naming import data_name
from widedeep.stats.formats import (
    count,
    counted,
    dollars,
    duration,
    listed,
    number,
    percent,
    too_few_questions,
    with_interval,
)

if TYPE_CHECKING:
    from widedeep.runs.result import Run

_NO_BETTER_THAN_CHANCE = ("SmolLM2-135M", "SmolLM2-360M")
_TRY_AGAIN = "run the command again to retry them"
_REMEDIES = {
    "truncated": "raise llm.max_tokens",
    "context_overflow": "raise llm.context, or lower llm.max_tokens, judge.width or data.max_chars",
    "content_filter": "the provider's filter blocked them; try another llm",
    "refusal": "the model declined; try another llm",
    "empty_reply": "a reasoning model may need a higher llm.max_tokens",
    "unreadable": "try a stronger llm, llm.worked_examples=true, or WideDeep's judge.readout=json",
    "low_probability": "the model did not answer with a digit; try judge.readout=text",
    "no_logprobs": "try judge.readout=text",
    "over_token_limit": "they exceed the account's tokens per minute; lower llm.max_tokens",
    "rejected": "the endpoint refused these requests alone",
    "timeout": f"raise llm.timeout, and {_TRY_AGAIN}",
    "server_error": _TRY_AGAIN,
    "connection_error": _TRY_AGAIN,
    "malformed_reply": _TRY_AGAIN,
}
_REWARD_REMEDIES = {CONTEXT_OVERFLOW: "add judge.truncate=true, or lower data.max_chars"}
_NOTES = {
    "no_usage": "{} replies came without token counts, so their cost is unknown.",
    "prompt_cut": "{} replies report far fewer prompt tokens than were sent, so the server is "
    "cutting prompts. Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set "
    "llm.context to it.",
    "role_fallbacks": "No role was readable for {} of the pairs, so the fixed roles were used.",
    "narrower_networks": "{} of the pairs had fewer roles than judge.width, and so fewer neurons.",
    "skipped_seats": "{} neurons or judges were not needed, and were not called.",
}
FIGURES: dict[Kind, dict[str, str]] = {
    "pairs": {"kappa": "Kappa", "accuracy": "Accuracy", "macro_f1": "Macro-F1"},
    "rating": {
        "mean_score": "Mean score",
        "pearson": "Pearson",
        "spearman": "Spearman",
        "rmse": "RMSE",
        "weighted_kappa": "Weighted kappa",
    },
    "pass_fail": {
        "pass_rate": "Pass rate",
        "corrected_pass_rate": "Corrected pass rate",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "kappa": "Kappa",
    },
    "best_of": {
        "accuracy": "Accuracy, ties wrong",
        "accuracy_shared": "Accuracy, ties shared",
    },
}
"""The title of each metric that is shown."""
_NEED_NO_LABELS = ("mean_score", "pass_rate")


@dataclass(frozen=True)
class Summary(Printable):
    run: "Run"

    def blocks(self) -> Iterator[Block]:
        metrics: Mapping[str, Any] = self.run.metrics
        if "study" in metrics:
            yield Table.of(metrics["rows"], metrics["study"])
        else:
            yield from _tables(cast(Metrics, metrics))
            yield from (f"Diagnosis: {found['text']}" for found in metrics.get("diagnosis", ()))
        if self.run.path:
            yield f"Run folder: {self.run.path}"

    def remarks(self) -> list[str]:
        metrics = self.run.metrics
        return [] if "study" in metrics else list(remarks({**metrics, "data": data_name(self.run)}))

    def to_dict(self) -> dict[str, Any]:
        return {"run": self.run.path and str(self.run.path), **self.run.metrics}


def _tables(metrics: Metrics) -> Iterator[Table]:
    models = f" ({', '.join(metrics['models'])})" if metrics["models"] else ""
    yield Table(["", ""], _figures(metrics), f"{metrics['judge']}{models} on {metrics['data']}")
    if kind_of(metrics) != "pairs":
        yield from _parts(metrics)
    elif len(metrics["by_source"]) > 1 and metrics["scored"]:
        rows = [
            [name, count(part["scored"]), number(part["kappa"]), number(part["accuracy"])]
            for name, part in metrics["by_source"].items()
        ]
        yield Table(["source", "scored", "kappa", "accuracy"], rows)
    for title, table in metrics["tables"].items():
        yield Table.of(table, title)


def kappa_of(metrics: Mapping[str, Any], name: str = "kappa") -> str:
    return with_interval(metrics[name], metrics[f"{name}_low"], metrics[f"{name}_high"])


def _parts(metrics: Mapping[str, Any]) -> Iterator[Table]:
    titles, seen = FIGURES[kind_of(metrics)], []
    for part in ("criterion", "task", "source"):
        parts = metrics.get(f"by_{part}", {})
        shown = [name for name in titles if any(own[name] is not None for own in parts.values())]
        if len(parts) > 1 and shown and parts not in seen:
            seen.append(parts)
            rows = [
                [name, count(own["pairs"]), *(number(own[figure]) for figure in shown)]
                for name, own in parts.items()
            ]
            yield Table([part, "items", *(titles[name] for name in shown)], rows)


def _judged(metrics: Mapping[str, Any]) -> str:
    judged, kind = f"{metrics['judged']:,} of {metrics['pairs']:,}", kind_of(metrics)
    if kind == "best_of":
        return f"{judged} items ({metrics['tied']:,} with a tied top)"
    if kind != "pairs":
        return f"{judged} responses ({metrics['scored']:,} with a label)"
    verdicts = ", ".join(f"{n:,} {outcome}" for outcome, n in metrics["verdicts"].items())
    graded_alone = "scores" in metrics and "win_rates" not in metrics
    return judged if graded_alone else f"{judged} pairs ({verdicts or 'none'})"


def _against_labels(metrics: Mapping[str, Any]) -> Iterator[list[str]]:
    if metrics.get("auc") is not None:
        yield ["AUC, without people's ties", kappa_of(metrics, "auc")]
    if metrics["scored"] < metrics["labelled"] and "accuracy_worst" in metrics:
        worst, best = number(metrics["accuracy_worst"]), number(metrics["accuracy_best"])
        yield [f"Accuracy on all {noun_of(kind_of(metrics))}s", f"between {worst} and {best}"]
    if metrics.get("longer_accuracy") is not None and metrics["judge"] != Longer.name:
        accuracy = f"accuracy {number(metrics['longer_accuracy'])}"
        if "longer_kappa" in metrics:
            yield ["Longer response", f"kappa {number(metrics['longer_kappa'])}, {accuracy}"]
        else:
            yield ["Longest response", f"{accuracy}, ties shared"]


def _alt_test(test: Mapping[str, Any]) -> Iterator[list[str]]:
    if margin := test["strictest_margin"]:
        outcome = f"passed at a margin of {margin}, the one for {ALT_TEST_MARGINS[margin]}"
    else:
        outcome = f"failed: it can replace {test['beaten']} of {test['people']} people"
    yield ["Alt-test", outcome]
    yield ["As good as a person", f"on {kappa_of(test, 'advantage')} of the items"]


def _figures(metrics: Mapping[str, Any]) -> list[list[str]]:
    rows = [["Judged", _judged(metrics)]]
    for name, title in FIGURES[kind_of(metrics)].items():
        if metrics["scored"] or name in _NEED_NO_LABELS:
            rows.append([title, kappa_of(metrics, name)])
    if metrics["scored"]:
        rows += _against_labels(metrics)
    if metrics.get("alt_test"):
        rows += _alt_test(metrics["alt_test"])
    if metrics.get("order_consistency") is not None:
        rows.append(["Same vote in both orders", percent(metrics["order_consistency"])])
    if metrics.get("grades") and "responses" in metrics:
        each = number(metrics["grades"] / metrics["responses"], 2)
        rows.append(["Grades", f"{metrics['grades']:,} ({each} for each response)"])
    if metrics["calls"]:
        tokens = f"{count(metrics['prompt_tokens'])} in, {count(metrics['completion_tokens'])} out"
        rows += [
            ["Calls", f"{metrics['calls']:,} ({metrics['cached_calls']:,} already stored)"],
            ["Tokens", tokens],
            ["Cost", f"{dollars(metrics['cost_usd'])} ({dollars(metrics['spent_usd'])} spent now)"],
        ]
    return [*rows, ["Time", duration(metrics["seconds"])]]


def remarks(metrics: Mapping[str, Any]) -> Iterator[str]:
    """What went wrong or deserves doubt, each with the setting that would help."""
    remedies = _REWARD_REMEDIES if metrics["judge"] == Reward.name else _REMEDIES
    for reason, times in metrics["failed_reviews"].items():
        remedy = f": {remedies[reason]}" if reason in remedies and metrics["models"] else ""
        yield f"{times:,} of {metrics['reviews']:,} reviews failed ({reason}){remedy}."
    if metrics["models"] and metrics["failed_reviews"].keys() - TRANSIENT:
        yield "Failed replies are cached: retry_failed=true asks again for those alone."
    for reason, times in metrics["failed_pairs"].items():
        remedy = ": `widedeep label` queues them for people" if reason == "no_consensus" else ""
        yield f"No verdict for {counted(times, noun_of(kind_of(metrics)))} ({reason}){remedy}."
    for note, times in metrics["notes"].items():
        if note.startswith("without_"):
            yield f"{times:,} calls went without '{note[8:]}', which the model rejects."
        elif note in _NOTES:
            yield _NOTES[note].format(f"{times:,}")
    if unanswered := metrics["unanswered_requests"]:
        yield f"{unanswered:,} requests got no answer, and the provider may have billed them."
    yield from doubts(metrics)


def doubts(metrics: Mapping[str, Any]) -> Iterator[str]:
    """Why the figures of a run that went well may still mean little."""
    if metrics["scored"]:
        yield from too_few_questions(metrics["data"], metrics.get("questions", metrics["scored"]))
    if metrics.get("scale") == "1-10" and 0 < (metrics.get("highest_label") or 0) <= 5:
        yield "No label is above 5. If the labels are from 1 to 5, set judge.scale=1-5."
    yield from _changes_of_model(metrics)
    if metrics["data"] == "demo":
        yield "The demo's labels were written by a model, not by people."
    if any(weak in model for model in metrics["models"] for weak in _NO_BETTER_THAN_CHANCE):
        yield (
            "This tiny model judges no better than chance: the run shows that everything works, "
            "and its verdicts mean nothing. For a strong judge, set OPENAI_API_KEY and run:\n"
            "  widedeep run llm=openai"
        )


def _changes_of_model(metrics: Mapping[str, Any]) -> Iterator[str]:
    served = metrics.get("served_models", ())
    if "changed_models" not in metrics and len(served) > len(metrics["models"]) > 0:
        # Version 0.1.0 kept only the names.
        yield f"{listed(metrics['models'])} was served as {listed(served)}, which the verdicts mix."
    for model, calls in metrics.get("changed_models", {}).items():
        names = listed(f"{name} ({counted(times, 'call')})" for name, times in calls.items())
        yield f"{model} was served as {names}, which the verdicts mix."
