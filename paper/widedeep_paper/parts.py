"""What an experiment gives the paper, and the wording that its sections share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from widedeep.document import Table
from widedeep.formats import number, with_interval

Row = Mapping[str, Any]

DATA_NAMES = {
    "llmeval2": "LLMEval²",
    "chinese": "LFQA-E (Chinese)",
    "pandalm": "PandaLM",
    "faireval": "FairEval",
    "prd": "PRD",
    "llmbar": "LLMBar",
    "llmbar_llmeval2": "LLMBar’s LLMEval²",
    "judgebench": "JudgeBench",
    "summeval": "SummEval",
    "rewardbench2": "RewardBench 2",
    "nq301": "NQ301",
    "cold": "COLD",
    "asr_clinical": "Clinical transcripts",
}
ABSENT = "–"
LONGER = "Longer response"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "–": "--", "²": r"\textsuperscript{2}", "’": "'", "[": "{[}", "]": "{]}"}
)


def for_typst(table: Table) -> dict[str, Any]:
    rows = [list(map(str, row)) for row in table.rows]
    align = table.align or "l".ljust(len(table.header), "r")
    return {"header": list(table.header), "rows": rows, "align": align}


def as_latex(table: Table) -> str:
    def line(cells: Sequence[object]) -> str:
        return " & ".join(str(cell).translate(_LATEX) for cell in cells) + r" \\"

    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{for_typst(table)['align']}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Section:
    facts: Mapping[str, Any]
    """What the text prints, and what its claims are checked against."""
    figures: Mapping[str, Figure] = field(default_factory=dict)
    """The main one's name is empty."""
    tables: Mapping[str, Table] = field(default_factory=dict)


def data_name(name: str) -> str:
    return DATA_NAMES.get(name, name)


def score(value: float | None, digits: int = 2) -> str:
    return "undefined" if value is None else _minus(number(value, digits))


def estimate(value: float | None, low: float | None, high: float | None, digits: int = 2) -> str:
    return score(value) if value is None else _minus(with_interval(value, low, high, digits))


def kappa_of(metrics: Row) -> str:
    return estimate(metrics["kappa"], metrics["kappa_low"], metrics["kappa_high"])


def estimate_of(metrics: Row, name: str) -> dict[str, float | None]:
    return {"value": metrics[name], "low": metrics[f"{name}_low"], "high": metrics[f"{name}_high"]}


def facts_of(run: Row) -> dict[str, Any]:
    """Of a run on pairs. Calls and tokens are for one pair."""
    return {
        **{name: estimate_of(run, name) for name in ("kappa", "auc")},
        "calls": run["calls"] / run["pairs"],
        "tokens": (run["prompt_tokens"] + run["completion_tokens"]) / run["pairs"],
        "ties": run["verdicts"].get("tie", 0),
        "right_ties": run["confusion"][-1][-1],
        "labelled_ties": sum(run["confusion"][-1]),
        "flags": {finding["check"]: finding["value"] for finding in run["diagnosis"]},
        "by_source": run["by_source"],
    }


def grouped(rows: Iterable[Row], key: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups


def first_of_each(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """The rows, with the first cell blank where it repeats the one above."""
    shown, above = [], None
    for first, *rest in rows:
        shown.append(["" if first == above else first, *rest])
        above = first
    return shown


def _minus(text: str) -> str:
    return text.replace("-", "−")
