"""`widedeep paper`, on copies of this repository's paper/, with no data."""

import json
import re
import shutil

import pytest

from support.pairs import pairs_file
from support.paper import ROOT, content, copy_paper
from support.wandb_api import WandBApi
from widedeep.document import Table
from widedeep.errors import InputError
from widedeep_paper.parts import as_latex
from widedeep_paper.timings import Timings
from widedeep_paper.tracking import track

EXPERIMENT = """# @package _global_
arms:
  network: roles=fixed judge.width=2,1 judge.depth=2
  sampling: judge=narrow judge.width=4
hydra:
  mode: MULTIRUN
"""
GATED = """
from dataclasses import dataclass, field
from widedeep import Backend
from widedeep.models.messages import Reply

@dataclass(frozen=True)
class Gated(Backend):
    phrase: str = field(default="none", compare=False)
    served_by = "a gate"

    def redact(self, text): return text.replace(self.phrase, "REDACTED")
    async def connect(self): return self
    async def close(self): pass
    async def reply(self, request):
        return Reply("Score of Assistant 1: 7\\nScore of Assistant 2: 3")
"""


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.delenv("WIDEDEEP_DATA_DIR", raising=False)
    monkeypatch.setenv("WIDEDEEP_DATA_MIRROR", str(tmp_path / "nothing"))
    copy_paper(tmp_path)
    (tmp_path / "experiments/mine.yaml").write_text(EXPERIMENT)
    return tmp_path


def test_the_paper_builds_from_tracked_numbers_and_takes_in_a_new_experiment(cli, clone, endpoint):
    results = clone / "paper/runs/debate_rounds/results.json"
    results.write_text(re.sub(r'"overturned": \d+', '"overturned": 321', results.read_text()))

    words = ["experiments=mine", *endpoint.words, *pairs_file(clone, 12)]
    written = cli("paper", *words, "--json").json()
    assert (written["paper"], written["tracked"]) == ("paper/paper.pdf", "paper/runs/mine")
    assert (clone / "paper/paper.pdf").read_bytes().startswith(b"%PDF")
    assert not (clone / "data").exists()
    sections = content(clone)
    assert str(sections["debate_rounds"]["overturned"]) == "321"
    shown = {name for section in sections.values() for name in section["experiments"]}
    assert shown == {"mine", *(folder.name for folder in (ROOT / "paper/runs").iterdir())}
    assert all(section["runs"] for section in sections.values())
    assert (clone / "paper/build/figures/recorded_width.pdf").is_file()
    assert r"\toprule" in (clone / "paper/build/tables/published-figures.tex").read_text()

    section = sections["mine"]
    assert (len(section["runs"]), section["title"]) == (3, "mine: a pilot")
    assert "At equal calls, the kappa of the network" in section["samples"][0]["text"]
    (record,) = clone.glob("runs/mine-*.json")
    (own,), (printed,) = cli("compare", record, "--json").json()["sets"], section["answers"]
    assert (printed["finding"], printed["evidence"]) == (own["finding"], own["evidence"])
    assert "tracker=none" not in printed["command"]
    assert "judge.width" in [row[1] for row in section["tables"]["effects"]["rows"]]
    tracked = "".join(file.read_text() for file in (clone / "paper/runs/mine").iterdir())
    assert '"p0": "a"' in tracked
    assert "reply 0a" not in tracked
    assert "spent_usd" not in tracked


def test_tracking_keeps_no_secret_of_a_users_backend_and_no_launcher(clone, monkeypatch):
    (clone / "conf/llm").mkdir(parents=True)
    (clone / "conf/llm/gated.yaml").write_text("{_target_: gated.Gated, model: m}")
    (clone / "gated.py").write_text(GATED)
    (clone / "experiments/one.yaml").write_text("# @package _global_\njudge: {width: 1, depth: 1}")
    monkeypatch.syspath_prepend(clone)
    monkeypatch.chdir(clone)
    line = ["experiments=one", "llm=gated", "roles=fixed", "data.limit=1"]
    folder = track([*line, "llm.phrase=open-sesame", "tracker=none", "launcher=joblib"]).write()
    stored = json.loads((folder / "results.json").read_bytes())
    assert stored["overrides"] == [*line, "llm.phrase=REDACTED"]
    assert "sesame" not in str(stored)


@pytest.mark.parametrize("rest", ["", ', "machine": "", "pairs": 2, "seconds": {"a": "n/a"}'])
def test_a_damaged_file_of_timings_is_named(rest, clone, monkeypatch):
    monkeypatch.chdir(clone)
    (clone / "paper/timings.json").write_text(f'{{"format": 1{rest}}}')
    with pytest.raises(InputError, match=r"timings\.json is missing or damaged"):
        Timings.read()


def stale(clone):
    experiment = clone / "experiments/published.yaml"
    experiment.write_text(experiment.read_text() + "study: {name: other}\n")


def missing(clone):
    shutil.rmtree(clone / "paper/runs/published")


def damaged(clone):
    (clone / "paper/runs/published/results.json").write_text("{")


@pytest.mark.parametrize("spoil", [stale, missing, damaged])
def test_a_run_that_cannot_be_used_names_the_command_that_mends_it(spoil, cli, clone):
    spoil(clone)
    finished = cli("paper")
    assert finished.status == 2
    assert "`dvc repro --force published`" in finished.err
    assert not (clone / "paper/paper.pdf").exists()


def test_outside_a_clone_it_says_what_is_missing(cli):
    finished = cli("paper")
    assert (finished.status, "paper/paper.typ" in finished.err) == (2, True)


def test_a_latex_table_shows_its_cells_as_text():
    assert r"50\% a\_b \& \textbackslash{}x \\" in as_latex(Table(["50% a_b & \\x"], []))


def test_the_runs_can_come_from_a_wandb_project(clone, endpoint):
    line = ["experiments=mine", *endpoint.words, *pairs_file(clone, 6)]
    with WandBApi() as api:
        for results in (clone / "paper/runs").glob("*/results.json"):
            for name, metrics in json.loads(results.read_bytes())["runs"].items():
                if name.startswith("debate_rounds"):
                    metrics["rows"] = [row | {"overturned": 321} for row in metrics["rows"]]
                api.hold(name, metrics)

        lacking = api.widedeep(clone, "paper", *line, "--wandb", "team/widedeep")
        assert lacking.returncode == 2
        assert "lacks 3 of the 3 current runs of mine. Run `widedeep run " in lacking.stderr

        logged = [word for word in line if word != "tracker=none"]
        assert api.widedeep(clone, "run", *logged, "tracker.mode=online").returncode == 0
        api.delete(next(name for name, run in api.runs.items() if "groupName" in run))
        assert api.widedeep(clone, "run", *logged, "tracker.mode=online").returncode == 0
        assert sum("groupName" in run for run in api.runs.values()) == 3
        built = api.widedeep(clone, "paper", *line, "--wandb", "team/widedeep")

    assert built.returncode == 0, built.stderr
    sections = content(clone)
    assert str(sections["debate_rounds"]["overturned"]) == "321"
    assert sections["mine"]["tables"]["kappas"]["rows"][0][2:6] == ["6", "1.00", "1.00", "48"]
