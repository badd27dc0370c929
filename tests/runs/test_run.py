import json
import re

import pytest

from support.pairs import pairs_file
from support.public_data import use_public_data
from widedeep.files import BUNDLED
from widedeep.runs.folder import RunFolder


def test_a_run_leaves_a_folder_that_reads_back(cli, endpoint, tmp_path):
    metrics = cli("run", *endpoint.words, *pairs_file(tmp_path, 3), "--json").json()
    folder = RunFolder.open(metrics["run"])
    assert [pair.id for pair in folder.items()] == [verdict.id for verdict in folder.verdicts()]
    assert [verdict.verdict for verdict in folder.verdicts()] == ["a", "b", "tie"]
    assert folder.reviews()[0].scores == (7, 5)
    assert folder.config["judge"]["width"] == 2
    assert (folder.metrics["format"], folder.metrics["cost_usd"]) == (1, None)
    assert (folder.path / ".gitignore").read_text() == "pairs.jsonl\n"


def test_a_rerun_keeps_the_users_files_in_the_folder(cli, tmp_path):
    line = ["run", "judge=longer", "tracker=none", "--json"]
    note = tmp_path / cli(*line).json()["run"] / "notes.txt"
    note.write_text("mine")
    assert cli(*line).status == 0
    assert note.read_text() == "mine"


def test_a_run_that_judged_nothing_exits_1(cli, endpoint):
    endpoint.behave = lambda call: "No comment."
    result = cli("run", *endpoint.words, "data.limit=1")
    assert (result.status, "Kappa" in result.out) == (1, False)
    assert "unreadable" in result.err


def test_a_replay_miss_downloads_no_model(cli):
    result = cli("run", "replay=true", "llm.model=./missing.gguf")
    assert (result.status, "replay=true" in result.err) == (1, True)


def test_the_longer_response_baseline_on_llmeval2(cli, monkeypatch):
    use_public_data(monkeypatch, "llmeval2")
    metrics = cli("run", "data=llmeval2", "judge=longer", "tracker=none", "--json").json()
    figures = metrics["pairs"], round(metrics["accuracy"], 4), round(metrics["kappa"], 4)
    assert figures == (2553, 0.4508, 0.0785)
    assert len(metrics["by_source"]) == 15


@pytest.mark.parametrize(("name", "pairs"), [("llmeval2", 2553), ("chinese", 1193)])
def test_a_whole_public_set_passes_through_two_layers(cli, endpoint, monkeypatch, name, pairs):
    use_public_data(monkeypatch, name)
    line = [f"data={name}", "roles=fixed", "judge.width=1", "llm.concurrency=64", "--json"]
    metrics = cli("run", *endpoint.words, *line).json()
    assert (metrics["judged"], metrics["calls"]) == (pairs, len(endpoint.calls))


def test_the_real_local_model_runs_a_network(cli):
    line = ["llm.model=HuggingFaceTB/SmolLM2-135M-Instruct", "data.limit=1", "judge.width=1"]
    result = cli("run", *line, "judge.readout=logprobs", "llm.max_tokens=40", "--json")
    metrics = result.json()
    assert (metrics["judged"], metrics["reviews"], metrics["cost_usd"]) == (1, 4, 0)
    assert "no better than chance" in result.err


def test_the_readmes_example_runs(endpoint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = re.search(r"```python\n(.*?)```", (BUNDLED / "README.md").read_text(), re.DOTALL)[1]
    hosted = 'Model("gpt-6-luna"'
    (tmp_path / "pairs.csv").write_text("question,response_a,response_b,label\nWhy?,bad,good,b\n")
    assert hosted in example
    scope = {}
    exec(example.replace(hosted, f"{hosted}, {json.dumps(endpoint.url)}"), scope)
    assert scope["judged"][["label", "verdict"]].to_numpy().tolist() == [["b", "b"]]
    assert "kappa" in capsys.readouterr().out.lower()
