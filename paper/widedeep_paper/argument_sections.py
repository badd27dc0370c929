"""The sections that set both studies and the recorded panels side by side."""

from collections.abc import Iterator, Sequence
from statistics import median

from scipy.stats import spearmanr

from widedeep.document import Table
from widedeep_paper import argument_plots
from widedeep_paper.argument_plots import DEEPER, ONE_LAYER, OTHER_MODEL, SINGLE, TUNED, Priced
from widedeep_paper.parts import Row, Section, data_name, facts_of, first_of_each, grouped, score
from widedeep_paper.tracking import TrackedExperiment

_GAINS = ("kappa_over_typical", "kappa_over_best", "auc_over_typical", "auc_over_best")
_AVERAGED = ("mean", "all")
_FEWEST_PANELS = 10
"""For a correlation among the panels of one set and width."""
_TUNED = {
    "nq301": "SmolLM3",
    "nq301_gpt4": "GPT-4, recorded",
    "cold": "SmolLM3",
    "asr_clinical": "SmolLM3",
    "first_single": "SmolLM3, first study",
    "first_study": "Its 4 × 2 network",
    "single": "SmolLM3, second study",
    "generated": "Its generated roles",
}


def gain_by_independence(recorded: TrackedExperiment, *studies: TrackedExperiment) -> Section:
    # Copies of one judge are no network.
    ours = [row for study in studies for row in _analysed(study) if row["effective"] > 1]
    panels, smaller = _analysed(recorded), _analysed(recorded, "smaller_panels")
    same_width = [
        rows
        for of_set in grouped(smaller, "data").values()
        for rows in grouped(of_set, "neurons").values()
        if len(rows) >= _FEWEST_PANELS
    ]
    facts = {
        "ours": ours,
        "panels": {row["data"]: row for row in panels},
        "smaller": len(smaller),
        "overall": {gain: _rank_correlation(ours + panels, gain) for gain in _GAINS},
        "among_ours": {gain: _rank_correlation(ours, gain) for gain in _GAINS},
        "at_one_width": {
            gain: median(_rank_correlation(rows, gain) for rows in same_width) for gain in _GAINS
        },
        "with_spread": _rank_correlation(smaller, "auc_over_best", against="auc_spread"),
    }
    return Section(facts, {"": argument_plots.independence(ours, panels, smaller)})


def agreement_by_cost(
    first: TrackedExperiment,
    english: TrackedExperiment,
    chinese: TrackedExperiment,
    tuning: TrackedExperiment,
    tuning_english: TrackedExperiment,
) -> Section:
    parts = {
        "First study, mixed": (first, tuning),
        "Second study, English": (english, tuning_english),
        "Second study, Chinese": (chinese, None),
    }
    points, lengths = {}, {}
    for name, (study, tuned) in parts.items():
        runs = [
            r for r in study.rows if r["calls"] and (r["aggregation"], r["layers"]) == _AVERAGED
        ]
        title = f"{name}\n{runs[0]['pairs']} pairs"
        points[title] = [*map(_priced, runs), *(_tuned(tuned, runs[0]["data"]) if tuned else ())]
        lengths[title] = runs[0]["longer_kappa"]
    return Section({}, {"": argument_plots.cost(points, lengths)})


def what_labels_buy(
    selection: TrackedExperiment, with_length: TrackedExperiment, *tunings: TrackedExperiment
) -> Section:
    fitted = [row for row in (*with_length.rows, *selection.rows) if not row.get("length")]
    labels = max(row["labels"] for row in fitted)
    panels = {row["data"]: row for row in fitted if row["labels"] == labels}
    tuned = {
        str(run.config["arm"]): _on_average(run.metrics["rows"])
        for tuning in tunings
        for run in tuning.runs
    }
    rows = [
        [
            data_name(name),
            f"{row['judges']} recorded judges",
            *(score(row[key]) for key in ("majority_kappa", "kappa")),
            f"one judge {score(row['best_single_kappa'])}, length {score(row['longer_kappa'])}",
        ]
        for name, row in panels.items()
    ]
    splits = tunings[0].runs[0].config["study"]["splits"]
    for arm, judge in _TUNED.items():
        row = tuned[arm]
        kappas = score(row["before"]), score(row["after"])
        rows.append(
            [data_name(row["data"]), judge, *kappas, f"a step {row['outcome']} of {splits}"]
        )
    header = ["Data", "Judge", "No labels", f"{labels} labels", "Beside it"]
    facts = {
        "labels": labels,
        "panels": panels,
        "with_length": {row["data"]: row for row in with_length.rows if row.get("length")},
        "tuned": tuned,
        "panel_splits": selection.runs[0].config["study"]["splits"],
        "tuning_splits": splits,
    }
    return Section(facts, tables={"kappas": Table(header, first_of_each(rows), align="llrrl")})


def _analysed(tracked: TrackedExperiment, analysis: str = "networks") -> list[Row]:
    """The analysis's rows, each with the name of its data."""
    runs = {row["run"]: row for row in tracked.rows}
    return [{**row, "data": runs[row["run"]]["data"]} for row in tracked.analyses[analysis]]


def _rank_correlation(rows: Sequence[Row], gain: str, against: str = "effective") -> float:
    return float(spearmanr([row[against] for row in rows], [row[gain] for row in rows]).statistic)


def _priced(run: Row) -> Priced:
    if "granite" in run["model"]:
        kind = OTHER_MODEL
    elif run["depth"] > 1:
        kind = DEEPER
    else:
        kind = SINGLE if run["roles"] == "none" else ONE_LAYER
    return Priced(kind, facts_of(run)["tokens"], run["kappa"], run["kappa_low"], run["kappa_high"])


def _tuned(tuning: TrackedExperiment, data: str) -> Iterator[Priced]:
    for rows in (run.metrics["rows"] for run in tuning.runs):
        if rows[0]["data"] == data:
            per_thousand = grouped(rows, "step")["all"][0]["tokens_after"]
            yield Priced(TUNED, per_thousand / 1000, _on_average(rows)["after"])


def _on_average(rows: Sequence[Row]) -> Row:
    """The free steps' means over the splits, with each step's held-out gain in the first split."""
    *steps, _, average = rows
    gains = {
        row["step"]: {"value": row["gain"], "low": row["low"], "high": row["high"]} for row in steps
    }
    return {**average, "steps": gains}
