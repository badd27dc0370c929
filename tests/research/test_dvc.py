"""This repository's DVC files, with real DVC and Git, in small copies."""

from contextlib import chdir
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

from support.clones import copy_of, dvc, git, isolated
from widedeep.sweeps.sweep import Sweep
from widedeep_paper.tracking import RUNS

ROOT = Path(__file__).parents[2]
STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text(encoding="utf-8"))["stages"]
PROMPTS = "src/widedeep/judges/prompts"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")
LOCAL = {name for name in STAGES if name.startswith(("study_", "diversity_", "tuning"))}
RECORDED = {"recorded_width", "single_judges", "recorded_panels"}


@pytest.fixture(scope="module", autouse=True)
def _isolated(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("home")):
        yield


def share(folder):
    dvc(folder, "add", "cache")
    dvc(folder, "push")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message=Add replies")


def judging(endpoint, seed):
    network = ["roles=fixed", "judge.width=1", "judge.depth=1", f"seed={seed}"]
    return ["run", *endpoint.words, *network, "data.limit=1", "cache_dir=cache"]


@pytest.mark.parametrize("storage", ["repository", "team"])
def test_two_clones_add_replies_and_neither_loses_one(storage, tmp_path, cli, endpoint):
    def judge(folder, seed, *more):
        with chdir(folder):
            assert cli(*judging(endpoint, seed), *more).status == 0

    ours, theirs, hub = copy_of(tmp_path / "ours", []), tmp_path / "theirs", tmp_path / "hub"
    if storage == "team":
        dvc(ours, "remote", "add", "--default", "team", tmp_path / "storage")
    judge(ours, 0)
    share(ours)
    git(tmp_path, "clone", "--bare", ours, hub)
    git(tmp_path, "clone", hub, theirs)
    dvc(theirs, "pull", "cache.dvc")

    for seed, clone in enumerate((ours, theirs), start=1):
        judge(clone, seed)
        share(clone)
    git(ours, "push", hub, "main")
    git(theirs, "config", "merge.dvc.driver", ".dvc/merge-driver %O %A %B")
    if storage == "team":
        git(theirs, "fetch")
        dvc(theirs, "fetch", "--all-commits", "cache.dvc")
    git(theirs, "pull", "--no-rebase", "--no-edit")
    dvc(theirs, "pull", "cache.dvc")
    share(theirs)
    git(theirs, "push")
    git(ours, "pull", hub, "main")
    dvc(ours, "pull", "cache.dvc")

    paid = len(endpoint.calls)
    for clone in (ours, theirs):
        assert len(list(clone.glob("cache/*.jsonl"))) == 3
        judge(clone, "0,1,2", "-m", "replay=true")
    assert len(endpoint.calls) == paid
    # The lock file and the .gitignore beside the replies do not count.
    assert yaml.safe_load((ours / "cache.dvc").read_text())["outs"][0]["nfiles"] == 3
    assert git(ours, "status", "--porcelain") == ""


def test_a_plain_push_stores_replies_and_never_the_public_data(tmp_path):
    clone = copy_of(tmp_path / "clone", ["data.dvc"])
    for name, text in {"data/rows.json": "public row", "cache/1.jsonl": "our reply"}.items():
        (clone / name).parent.mkdir()
        (clone / name).write_text(text)
    dvc(clone, "add", "data")
    share(clone)

    committed = "".join((clone / name).read_text() for name in git(clone, "ls-files").split())
    assert "our reply" in committed
    assert "public row" not in committed


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory, _isolated):
    """The real stages and configs, up to date with stand-ins for the data."""
    needed = {path for stage in STAGES.values() for path in stage["deps"]}
    data = {path for path in needed if path.startswith("data/")}
    paths = ["dvc.yaml", ".dvc/series.json", "conf", "experiments", str(RUNS), PROMPTS]
    paths += [path for path in needed - data if not path.startswith((PROMPTS, "experiments/"))]
    folder = copy_of(tmp_path_factory.mktemp("pipeline"), paths)
    for path in data:
        (folder / path).mkdir(parents=True)
        (folder / path / "rows").write_text(path)
    dvc(folder, "commit", "--force")
    return folder


@pytest.mark.parametrize(
    ("file", "addition", "stale"),
    [
        ("experiments/labelling.yaml", "seed: 1", {"labelling"}),
        ("experiments/labelling.yaml", "# A comment.", set()),
        ("conf/study/regime_map.yaml", "more: 1", {"regime_map"}),
        ("conf/judge/recorded.yaml", "debate: true", {*RECORDED, "recorded_racing", "tuning"}),
        ("conf/aggregation/mean.yaml", "more: 1", RECORDED | LOCAL),
        ("conf/llm/openai.yaml", "more: 1", set()),
        (f"{PROMPTS}/widedeep/neuron.en.j2", "Be brief.", LOCAL),
        (f"{PROMPTS}/debate/turn.en.j2", "Be brief.", set()),
        ("data/scaleeval/rows", "another", {"debate_rounds", "published"}),
    ],
)
def test_an_edit_makes_the_right_stages_stale(pipeline, file, addition, stale):
    before = (pipeline / file).read_bytes()
    (pipeline / file).write_bytes(before + addition.encode() + b"\n")
    try:
        with chdir(pipeline), Repo() as repo:
            assert set(repo.status()) == stale
    finally:
        (pipeline / file).write_bytes(before)


def test_metrics_and_plots_cover_every_stage_and_nothing_of_one_execution(pipeline):
    with chdir(pipeline), Repo() as repo:
        metrics = repo.metrics.show()[""]["data"]
        plots = repo.plots.show()["workspace"]["sources"]["data"]
    assert {Path(file).parent.name for file in metrics} == set(STAGES)
    assert {Path(file).parent.name for file, plot in plots.items() if plot["data"]} == set(STAGES)
    names = {name for file in metrics.values() for row in file["data"].values() for name in row}
    assert "kappa" in names
    assert not names & {"spent_usd", "seconds", "cached_calls"}


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_lists_every_config_file_that_shapes_it(name, tmp_path):
    with chdir(tmp_path):
        sweep = Sweep.parse([f"experiments={name}"])
    used = {f"experiments/{name}.yaml"}
    for cell in sweep.cells:
        groups = ["study"] if cell.settings.study else ["data", "judge", "aggregation"]
        groups += ["llm", "roles"] if not cell.settings.study and cell.settings.judge.models else []
        options = {f"{group}/{cell.choices[group]}" for group in groups}
        used |= {f"conf/{option.replace('/own', '/vote')}.yaml" for option in options}
    assert used <= {file for entry in STAGES[name]["params"] for file in entry}
