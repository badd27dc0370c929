"""The second study is frozen too: see docs/research.md."""

import json
from dataclasses import replace

import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from support.frozen_study import PAIRS, Scripted, record_keys, sample_digest
from support.public_data import use_public_data
from widedeep import evaluate, load
from widedeep.models.messages import digest
from widedeep.sweeps.running import run_sweep
from widedeep.sweeps.sweep import Sweep
from widedeep_paper.diversity import CHINESE, COMMITTED, ENGLISH, EXPERIMENTS, compared

REQUESTS = {
    ENGLISH: "171d0a5104fcfff6fc62fcca7872a12a",
    CHINESE: "75911ae973aef4179a9cd905bf855647",
}
SAMPLES = {ENGLISH: "5fa40f3bbb491734e7a212d5087f7a22", CHINESE: "2741aa2458de67a9a55c935391348047"}
PLANNED_PAIRS = {ENGLISH: 500, CHINESE: 200}
FIRST_STUDY = {ENGLISH: ["study_english", "study_written"], CHINESE: ["study_chinese"]}


def cells(experiment):
    return Sweep.parse([f"experiments={experiment}"]).cells


def networks(experiment):
    return [cell.settings.judge for cell in cells(experiment) if cell.settings.judge.models]


@pytest.mark.parametrize("experiment", REQUESTS)
def test_it_sends_the_requests_that_it_was_frozen_with(experiment, tmp_path, monkeypatch):
    pairs = [replace(pair, reference="Scattering.") for pair in PAIRS]
    keys = record_keys(monkeypatch)
    for judge in networks(experiment):
        scripted = [Scripted(**vars(model)) for model in judge.models]
        evaluate(pairs, replace(judge, llm=scripted), cache_dir=tmp_path)
    assert digest(" ".join(sorted(keys))) == REQUESTS[experiment]


@pytest.mark.parametrize("experiment", SAMPLES)
def test_it_judges_the_pairs_that_it_was_frozen_with(experiment, monkeypatch):
    use_public_data(monkeypatch, "llmeval2", "chinese")
    pairs = cells(experiment)[0].pairs
    assert (len(pairs), sample_digest(pairs)) == (PLANNED_PAIRS[experiment], SAMPLES[experiment])


@pytest.mark.parametrize("experiment", SAMPLES)
def test_it_shares_no_question_with_the_first_study_or_the_choice_of_prompts(
    experiment, monkeypatch
):
    use_public_data(monkeypatch, "llmeval2", "chinese")
    cell = cells(experiment)[0]
    data = cell.settings.data
    chosen_on = data.apart_from[-1].select(load(data.name))
    first = [pair for part in FIRST_STUDY[experiment] for pair in cells(part)[0].pairs]
    assert len(chosen_on) == 80
    assert not {pair.cluster for pair in cell.pairs} & {p.cluster for p in chosen_on + first}
    assert not {pair.cluster for pair in chosen_on} & {pair.cluster for pair in first}


def test_at_most_eight_comparisons_are_committed_and_each_has_its_arms():
    assert len(COMMITTED) == 8
    parts = {part: {c.settings.arm: c.settings for c in cells(part)} for part in EXPERIMENTS}
    for comparison in COMMITTED:
        arms = parts[comparison.experiment]
        assert arms[comparison.arm].aggregation == arms[comparison.baseline].aggregation


def test_a_committed_comparison_is_the_difference_in_auc_and_kappa(tmp_path):
    """The right response holds the reference, and is the longer one in three pairs of four."""
    rows = []
    for number in range(40):
        right, wrong = "blue light scatters", "no idea" if number % 4 else "no idea at all " * 3
        a, b, label = (right, wrong, "a") if number % 3 else (wrong, right, "b")
        texts = {"question": f"Why {number}?", "response_a": a, "response_b": b}
        rows.append(texts | {"reference": "blue light scatters", "label": label})
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments" / "mine.yaml").write_text(
        "# @package _global_\n"
        "defaults: [{override /data: file}]\n"
        f"data: {{path: {tmp_path / 'pairs.jsonl'}}}\n"
        "arms: {single: judge=longer, fixed: judge=overlap}\n"
        "hydra: {mode: MULTIRUN}\n"
    )
    sweep = Sweep.parse(["experiments=mine", f"runs_dir={tmp_path}"], config_dir=tmp_path)
    run_sweep(sweep)

    (row,) = compared(sweep.cells, ENGLISH)

    labels = [row["label"] for row in rows]
    longer = ["a" if len(row["response_a"]) > len(row["response_b"]) else "b" for row in rows]
    auc_of_length = roc_auc_score([own == "a" for own in labels], [own == "a" for own in longer])
    assert (row["arm"], row["baseline"], row["pairs"]) == ("fixed", "single", 40)
    assert row["kappa"]["value"] == pytest.approx(1 - cohen_kappa_score(labels, longer))
    assert row["auc"]["value"] == pytest.approx(1 - auc_of_length)
    assert 0 < row["kappa"]["low"] < row["kappa"]["value"] < row["kappa"]["high"]
