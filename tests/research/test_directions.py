"""Each word of direction in the paper and the README, against the numbers."""

import re
from contextlib import chdir
from dataclasses import replace

import pytest

from support.paper import ROOT, content, copy_paper
from widedeep_paper.build import build_paper
from widedeep_paper.directions import difference, placed, reversed_difference
from widedeep_paper.study_design import COMMITTED, PLANNED_PAIRS
from widedeep_paper.study_parts import Part
from widedeep_paper.study_section import local_study
from widedeep_paper.timings import Timings
from widedeep_paper.tracking import TrackedExperiment

PROSE = (ROOT / "paper/paper.typ").read_text(encoding="utf-8")
DIRECTED = (
    "beats?|beaten|better|worse|higher|lower|above|below|ahead|behind|gains?|loss|loses?|wins?|"
    "improves?|outperforms?|exceeds?|raises?|helps?|hurts?|distinguishable|faster|slower|cheaper"
)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return copy_paper(tmp_path_factory.mktemp("clone"))


@pytest.fixture(scope="module")
def sections(clone):
    with chdir(clone):
        build_paper()
    return content(clone)


@pytest.fixture(scope="module")
def study(clone):
    with chdir(clone):
        return [TrackedExperiment.read(name) for name in PLANNED_PAIRS]


def numbers(text):
    return [float(found) for found in re.findall(r"-?\d+\.\d+", text.replace("−", "-"))]


def directions(node):
    if isinstance(node, dict):
        yield from [node] if "relation" in node else []
        for child in node.values():
            yield from directions(child)


def holds(shows, interval):
    _, low, high = numbers(interval)
    if shows.startswith("no gain above"):
        return low <= 0 and numbers(shows) == [max(0, high)]
    return {"a gain": low > 0, "a loss": high < 0, "the same verdicts": low <= 0 <= high}[shows]


def test_no_result_and_no_word_of_direction_is_typed_into_the_text():
    assert re.findall(r"(?<![\w.-])\d*\.\d+(?![\w.])|\d+%", PROSE) == ["95%"]
    assert re.findall(rf"\b({DIRECTED})\b", PROSE, re.IGNORECASE) == []


def test_each_word_agrees_with_the_numbers_beside_it(sections):
    found = list(directions(sections))
    assert len(found) > 50
    for own in found:
        if "by" in own:
            assert holds(own["shows"], own["by"]), own
            assert (own["relation"] == "higher than") == (own["shows"] == "a gain")
            assert (own["relation"] == "lower than") == (own["shows"] == "a loss")
        elif own["other"] != "unknown":
            (value,), (other,) = numbers(own["value"]), numbers(own["other"])
            truth = {"above": value > other, "below": value < other, "level with": value == other}
            assert truth[own["relation"]], own


def test_the_tally_counts_the_table(sections):
    local = sections["local_study"]
    rows = local["tables"]["committed"]["rows"]
    assert all(holds(row[3], row[2]) for row in rows)
    gains, losses = (sum(row[3] == word for row in rows) for word in ("a gain", "a loss"))
    counts = [int(n.replace("none", "0")) for n in re.findall(r"\d+|none", local["tally"])]
    assert (len(rows), counts) == (18, [gains, losses, 18 - gains - losses])


def test_each_committed_difference_is_its_run_minus_its_baseline(study):
    checked = 0
    for part in (Part(tracked, Timings("", 0, {})) for tracked in study):
        for own in (own for own in COMMITTED if part.tracked.name in own.parts):
            run, baseline = part.sides(own)
            if not (run["failed"] or (baseline and baseline["failed"])):
                expected = run["kappa"] - (baseline["kappa"] if baseline else run["longer_kappa"])
                assert numbers(part.difference(own)["by"])[0] == pytest.approx(expected, abs=0.006)
                checked += 1
    assert checked >= 10


@pytest.mark.parametrize(
    ("call", "kappa", "tally"),
    [
        ("better", (0.2, 0.1, 0.3), "18 show a gain, none shows a loss, and 0 neither"),
        ("worse", (-0.2, -0.3, -0.1), "none shows a gain, 18 show a loss, and 0 neither"),
    ],
)
def test_other_numbers_give_other_words(call, kappa, tally, study, clone):
    other = {"call": call, "kappa": dict(zip(("value", "low", "high"), kappa, strict=True))}
    changed = [
        replace(
            own, analyses=own.analyses | {"comparisons": [row | other for row in own.comparisons]}
        )
        for own in study
    ]
    with chdir(clone):
        assert local_study(*changed).facts["tally"] == tally


def test_a_reversed_difference_turns_its_word_and_its_interval():
    behind = {"call": "worse", "kappa": {"value": -0.2, "low": -0.3, "high": -0.1}}
    assert difference(behind)["relation"] == "lower than"
    assert reversed_difference(behind) == {
        "relation": "higher than",
        "by": "0.20 [0.10, 0.30]",
        "shows": "a gain",
    }


def test_a_narrow_gain_has_the_digits_that_show_it():
    lead = {"value": 0.05, "low": 0.0004, "high": 0.1}
    assert difference({"call": "better", "kappa": lead})["by"] == "0.0500 [0.0004, 0.1000]"
    assert difference({"call": "too_close", "kappa": lead})["by"] == "0.05 [0.00, 0.10]"


def test_means_that_print_alike_are_level():
    assert [placed(0.434, other)["relation"] for other in (0.426, 0.42, None)] == [
        "level with",
        "above",
        "not compared with",
    ]


def test_the_readme_gives_the_papers_figures(sections):
    def line(panel):
        return panel["kappa"], panel["best_single"]["other"], panel["longer"]["other"]

    english, prd = sections["local_study"]["english"], sections["recorded_width"]["prd"]
    racing, ratings = sections["recorded_racing"], sections["panel_ratings"]["summeval"]
    rows = [
        (english["whole"]["kappa"], english["whole"]["baseline"], english["longer_kappa"]),
        (prd["mean"]["kappa"].split()[0], prd["best_kappa"].split()[0], prd["longer"]),
        line(sections["panel_length"]["prd"]),
        line(sections["panel_selection"]["llmbar"]),
    ]
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for figures in [
        *(f"| {' | '.join(row)} |" for row in rows),
        f"{english['pairs']} English pairs",
        sections["local_study"]["tally"],
        f"RMSE {ratings['rmse']}; the best single judge {ratings['best_single']['other']}",
        f"{racing['racing']['strict']} against {racing['many']['strict']}",
    ]:
        assert figures in readme
