"""What a sweep's answer makes of a network's gain, its time and its labels."""

from dataclasses import replace

import pytest
from sklearn.metrics import cohen_kappa_score

from support.pairs import made_up
from support.reports import erring, write_record, write_run
from widedeep.analysis.answer import answer, headline
from widedeep.analysis.lesson import lesson
from widedeep.runs.run_set import open_runs

PAIRS = made_up(120)
SURE = erring(PAIRS, range(0, 120, 11))


def swept(home, verdicts):
    """`verdicts` has each cell's, by its aggregation and depth."""
    cells = [
        {
            "run": write_run(home / f"{rule}{depth}", PAIRS, of_cell, depth=depth).name,
            "varied": {"aggregation": rule, "judge.depth": str(depth)},
        }
        for (rule, depth), of_cell in verdicts.items()
    ]
    return answer(open_runs(write_record(home / "sweep.json", cells))).sets[0]


def test_a_gain_that_only_breaks_ties_is_called_so(tmp_path):
    tying = ["tie"] * 60 + SURE[60:]
    grid = {("vote", 1): tying, ("vote", 2): SURE, ("mean", 1): SURE, ("mean", 2): SURE}
    of_set = swept(tmp_path, grid)
    labels = [pair.label for pair in PAIRS]
    gain = cohen_kappa_score(labels, SURE) - cohen_kappa_score(labels, tying)
    assert of_set.effects[1].by_aggregation == {"vote": pytest.approx(gain), "mean": 0}
    assert lesson(of_set).startswith("The best network is not shown to beat a single judge")
    assert "Going from depth 1 to 2 shows a gain, mostly through ties." in lesson(of_set)


def test_a_gain_on_untied_pairs_is_a_gain(tmp_path):
    poor = ["tie"] * 5 + erring(PAIRS, range(0, 120, 3))[5:]
    of_set = swept(tmp_path, {("vote", 1): poor, ("vote", 2): SURE})
    assert lesson(of_set).startswith("The best network beats a single judge: ")
    assert of_set.effects[0].outcome == "a gain"


@pytest.mark.parametrize(("cached_calls", "seconds"), [(0, 1.0), (3, None)])
def test_a_lone_run_has_no_time_of_its_own_if_others_read_its_prefixes(
    tmp_path, cached_calls, seconds
):
    shared = {"cached_tokens": 50, "cached_calls": cached_calls}
    run = write_run(tmp_path / "run", PAIRS[:4], usd=0.0, metrics=shared)
    assert answer(open_runs(run)).sets[0].cells[0].seconds == seconds


def test_labels_that_a_judge_was_fitted_on_are_not_called_missing(tmp_path):
    run = write_run(tmp_path / "run", [replace(pair, label=None) for pair in PAIRS[:4]])
    unlabelled = answer(open_runs(run))
    assert "no pair has a label" in headline(unlabelled)
    fitted = replace(unlabelled, sets=[replace(unlabelled.sets[0], is_fitted=True)])
    assert "every label was used to fit a judge" in headline(fitted)
