"""The study is frozen: a change here would orphan hours of cached replies. See docs/research.md."""

from dataclasses import replace

import pytest

from support.frozen_study import PAIRS, Scripted, record_keys, sample_digest
from support.public_data import use_public_data
from widedeep import evaluate
from widedeep.models.messages import digest
from widedeep.sweeps.sweep import Sweep
from widedeep_paper.paired_comparisons import factors_of
from widedeep_paper.study_design import PLANNED_PAIRS, committed_in

REQUESTS = {
    "english": "8b5108ac38c670a27d68159df949a26c",
    "chinese": "c197d9a38bccf13d0521e61cc22a10dd",
    "written": "c81621685064a031ee4fc9b1c2db1942",
}
SAMPLES = {
    "english": (300, "40d69072f3128ac5bbe612e2feac2cc8"),
    "chinese": (100, "bb87e00e95306fff097b4300f5a8a7aa"),
    "written": (100, "c487dbaf30de56a7e12f7cffa0830ca6"),
}


def cells(part):
    one_aggregation = [] if part == "written" else ["aggregation=vote", "aggregation.layers=all"]
    return Sweep.parse([f"experiments=study_{part}", *one_aggregation]).cells


@pytest.mark.parametrize("part", REQUESTS)
def test_the_study_sends_the_requests_that_it_was_frozen_with(part, tmp_path, monkeypatch):
    keys = record_keys(monkeypatch)
    for cell in cells(part):
        judge = cell.settings.judge
        scripted = Scripted(**vars(judge.models[0]))
        evaluate(PAIRS, replace(judge, llm=scripted), cache_dir=tmp_path)
    assert digest(" ".join(sorted(keys))) == REQUESTS[part]


@pytest.mark.parametrize("part", SAMPLES)
def test_the_study_judges_the_pairs_that_it_was_frozen_with(part, monkeypatch):
    use_public_data(monkeypatch, "llmeval2", "chinese")
    pairs = cells(part)[0].pairs
    assert (len(pairs), sample_digest(pairs)) == SAMPLES[part]


@pytest.mark.parametrize("part", PLANNED_PAIRS)
def test_every_committed_comparison_has_its_two_cells(part):
    runs = {
        str(at): factors_of(c) for at, c in enumerate(Sweep.parse([f"experiments={part}"]).cells)
    }
    found = list(committed_in(part, runs))
    assert len(found) == {"study_english": 10, "study_chinese": 7, "study_written": 1}[part]
    assert all(run != baseline for run, baseline, _ in found)
    assert PLANNED_PAIRS[part] == SAMPLES[part.removeprefix("study_")][0]
