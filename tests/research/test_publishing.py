"""`widedeep paper experiments=NAME`, between real clones."""

import json
import re
import shlex
import sys
from contextlib import chdir
from io import BytesIO
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
import yaml
from dvc.repo import Repo

from support.clones import copy_of, dvc, git, isolated
from support.endpoint import biased_judge, error, scored
from support.pairs import made_up, pairs_file
from support.paper import ROOT
from widedeep_paper import build, pipeline
from widedeep_paper.own_section import own_section
from widedeep_paper.provenance import Provenance
from widedeep_paper.tracking import TrackedExperiment

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")

FILES = ["conf", ".dvc/series.json", "paper/paper.typ"]
KEY = "sk-only-the-author-has-this"
MINE = """# @package _global_
defaults:
  - override /llm: openai
  - override /tracker: none
  - override /roles: fixed
llm: {model: judge}
judge: {width: 1}
data: {limit: 3}
"""
PLUG_IN = """
from pathlib import Path
from widedeep import Verdict

class Firm:
    def decide(self, pair_id, reviews):
        usual = Path(__file__).with_name("usual.txt").read_text()
        return Verdict(pair_id, reviews[0].vote or usual)
"""


@pytest.fixture(autouse=True)
def _machine(tmp_path_factory, monkeypatch, endpoint):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    # Typesetting the paper's own sections is slow, and test_paper.py does it.
    monkeypatch.setattr(build, "DISCUSSED", [])
    monkeypatch.setattr(build, "_build", lambda experiments: None)
    with isolated(tmp_path_factory.mktemp("home")):
        yield
    sys.modules.pop("firm", None)


@pytest.fixture
def clone(cli, tmp_path, monkeypatch):
    """The author's."""
    folder = copy_of(tmp_path / "author", FILES)
    write(folder, {"experiments/mine.yaml": MINE})
    commit_all(folder)
    monkeypatch.chdir(folder)
    return folder


def section(name):
    """Its words, its tables and the pixels of its figure."""
    made = own_section(TrackedExperiment.read(name, is_own=True))
    picture = BytesIO()
    made.figures[""].savefig(picture, format="raw")
    return made.facts, made.tables, picture.getvalue()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit_all(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Start")


def do_as_told(finished):
    assert finished.status == 0, finished.err
    for line in finished.out.partition("To share it:\n")[2].splitlines():
        program, *words = shlex.split(line)
        {"git": git, "dvc": dvc}[program](Path.cwd(), *words)


def clone_of(folder, monkeypatch):
    other = folder.with_name("colleague")
    git(folder, "clone", folder, other)
    monkeypatch.chdir(other)
    sys.modules.pop("firm", None)
    return other


def pushed(folder):
    files = folder.glob(".dvc/remote/files/*/*/*")
    return [line for file in files if not file.suffix for line in file.read_text().splitlines()]


def stale_stages():
    with Repo() as repo:
        return set(repo.status())


def test_the_guide_leads_to_a_paper_that_a_colleague_rebuilds(cli, endpoint, tmp_path, monkeypatch):
    author = copy_of(tmp_path / "author", [*FILES, "data.dvc", "dvc.yaml", "dvc.lock"])
    commit_all(author)
    monkeypatch.chdir(author)
    guide = (ROOT / "docs/study.md").read_text(encoding="utf-8")
    name, experiment = re.search(r"`(\S+)`:\s+```yaml\n(.*?)```", guide, re.DOTALL).groups()
    experiment = re.sub(r"llm:\n(  .*\n)+", "llm: {model: judge}\n", experiment)
    write(author, {name: experiment.replace("/llm: transformers", "/llm: openai")})
    columns = ["id", "question", "response_a", "response_b", "label"]
    pd.DataFrame(made_up(12))[columns].to_json("my_pairs.jsonl", orient="records", lines=True)

    def typed(block):
        for line in block.splitlines():
            program, *words = shlex.split(line, comments=True)
            if program == "dvc":
                dvc(Path.cwd(), *words)
            else:
                words = [str(*Path().glob(word)) if "*" in word else word for word in words]
                words += ["tracker=none"] if words[0] != "report" and words[1:] else []
                finished = cli(*words)
                assert finished.status == 0, finished.err
                yield finished

    *authors, colleagues, report, _to_wandb = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    _, ran, published = typed("".join(authors))
    assert "On my_pairs.jsonl" in ran.out
    assert len(pushed(author)) == len(endpoint.calls)
    do_as_told(published)
    assert git(author, "status", "--porcelain") == ""
    assert Path("dvc.yaml").read_text().startswith((ROOT / "dvc.yaml").read_text())
    assert ".html" in next(typed(report)).out

    paid, authors_section = len(endpoint.calls), section(Path(name).stem)
    colleague = clone_of(author, monkeypatch)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{endpoint.url}/another")
    (rebuilt,) = typed(colleagues)
    assert "warning" not in rebuilt.err
    assert section(Path(name).stem) == authors_section
    assert len(list(colleague.glob("runs/*/metrics.json"))) == 3
    assert git(colleague, "status", "--porcelain") == ""
    assert (len(endpoint.calls), Path("data").exists()) == (paid, False)
    Path("my_pairs.jsonl").unlink()
    assert section(Path(name).stem) == authors_section


def test_only_its_own_replies_are_published_wherever_they_were_paid_for(cli, clone, endpoint):
    endpoint.behave = lambda call: scored(call, 7, 3, f"On {call.shown}")
    private = ["experiments=mine", *pairs_file(clone.parent, 2), "judge.depth=1"]
    for words in (private, [*private, "seed=1", "cache_dir=cache"]):
        cli("run", *words, "--json").json()
    unrelated = len(endpoint.calls)
    cli("run", "experiments=mine", "cache_dir=../elsewhere", "--json").json()
    paid = len(endpoint.calls)

    published = cli("paper", "experiments=mine", "--json").json()
    assert published["replies"] == len(pushed(clone)) == paid - unrelated
    assert "reply 0a" not in "".join(pushed(clone))
    assert cli("plan", "experiments=mine", "cache_dir=cache", "--json").json()["calls"] == 0
    assert cli("paper", "experiments=mine", "cache_dir=cache", "--json").json()["replies"] == 0
    assert len(endpoint.calls) == paid


def test_a_second_author_who_never_pulled_loses_and_changes_nothing(
    cli, clone, endpoint, monkeypatch
):
    draws = count()
    endpoint.behave = lambda call: scored(call, 1 + next(draws) % 9, 5)
    do_as_told(cli("paper", "experiments=mine"))
    first = pushed(clone)

    second = clone_of(clone, monkeypatch)
    write(second, {"experiments/wider.yaml": MINE.replace("width: 1", "width: 2, depth: 1")})
    cli("run", "experiments=wider", "--json").json()  # Half of it is published, with other replies.
    paid = len(endpoint.calls)
    do_as_told(cli("paper", "experiments=wider"))
    assert len(pushed(second)) == len(first) + 6

    monkeypatch.chdir(clone)
    git(clone, "pull", second, "main")
    dvc(clone, "pull")
    for stage in yaml.safe_load(Path("dvc.yaml").read_text())["stages"].values():
        assert cli(*shlex.split(stage["cmd"])[1:]).status == 0
    assert (git(clone, "status", "--porcelain"), stale_stages()) == ("", set())
    assert len(endpoint.calls) == paid


def test_after_a_conflict_publishing_again_joins_two_publications(cli, clone, monkeypatch):
    do_as_told(cli("paper", "experiments=mine"))
    second = clone_of(clone, monkeypatch)
    for name, folder, seed in (("left", clone, 1), ("right", second, 2)):
        monkeypatch.chdir(folder)
        write(folder, {f"experiments/{name}.yaml": f"{MINE}seed: {seed}\n"})
        do_as_told(cli("paper", f"experiments={name}"))

    with pytest.raises(AssertionError, match="CONFLICT"):
        git(second, "pull", "--no-rebase")
    git(second, "checkout", "MERGE_HEAD", "--", "cache.dvc", "dvc.yaml", "dvc.lock")
    do_as_told(cli("paper", "experiments=right", "replay=true"))
    assert (git(second, "status", "--porcelain"), stale_stages()) == ("", set())
    assert list(yaml.safe_load(Path("dvc.yaml").read_text())["stages"]) == ["mine", "left", "right"]
    assert yaml.safe_load(Path("cache.dvc").read_text())["outs"][0]["nfiles"] == 3


def test_whatever_it_reads_is_shared_and_makes_it_stale(cli, clone, monkeypatch):
    files = {
        "parts/firm.py": PLUG_IN,
        "parts/usual.txt": "tie",
        "conf/aggregation/firm.yaml": "_target_: firm.Firm\n",
        "rubric.yaml": "tone: tone.md\n",
        "tone.md": "The answer is polite.",
        "rows.csv": "question,response_a,response_b,label\nWhy?,good,poor,a\nHow?,poor,good,b\n",
    }
    write(clone, files | {"notes.txt": "Not for others."})
    with monkeypatch.context() as patch:
        patch.syspath_prepend(clone / "parts")
        words = ["aggregation=firm", "judge.rubric=rubric.yaml", "data=file"]
        do_as_told(cli("paper", "experiments=mine", *words, f"data.path={clone}/rows.csv"))
    assert git(clone, "status", "--porcelain") == "?? notes.txt\n"

    colleague = clone_of(clone, monkeypatch)
    dvc(colleague, "pull")
    assert (cli("paper").status, stale_stages()) == (0, set())
    stage = yaml.safe_load(Path("dvc.lock").read_text())["stages"]["mine"]
    inputs = {*stage["params"], *(dependency["path"] for dependency in stage["deps"])}
    assert {*files, "experiments/mine.yaml"} <= inputs

    sys.modules.pop("firm")
    write(colleague, {"parts/firm.py": PLUG_IN.replace("reviews[0]", "reviews[-1]")})
    refused = cli("paper")
    assert (refused.status, stale_stages()) == (2, {"mine"})
    assert "firm.Firm (from parts/firm.py) differs from the published code" in refused.err

    sys.modules.pop("firm")
    write(colleague, {"parts/firm.py": "raise OSError('no GPU')"})
    Path("rows.csv").unlink()
    built = cli("paper")
    assert built.status == 0
    assert "the file rows.csv is missing" in built.err
    assert "firm.Firm (from parts/firm.py) cannot be imported: no GPU" in built.err


def test_a_plug_in_from_elsewhere_is_named_to_author_and_colleague(cli, clone, monkeypatch):
    write(clone.parent / "tools", {"firm.py": "def brevity(question, answer): return -len(answer)"})
    with monkeypatch.context() as patch:
        patch.syspath_prepend(clone.parent / "tools")
        write(clone, {"experiments/brief.yaml": "# @package _global_\nseed: 1\n"})
        words = ["judge=scorer", "judge.function=firm:brevity", "tracker=none"]
        published = cli("paper", "experiments=brief", *words)
    plug_in = "the plug-in firm:brevity (from firm.py, outside the clone)"
    assert f"Git will not carry {plug_in}" in published.out
    do_as_told(published)

    clone_of(clone, monkeypatch)
    for line, status in (([], 0), (["--track-only", "experiments=brief", *words], 2)):
        finished = cli("paper", *line)
        assert (finished.status, f"{plug_in} cannot be imported" in finished.err) == (status, True)


def test_publishing_again_takes_the_models_new_address(cli, clone, endpoint, monkeypatch):
    for address in (endpoint.url, f"{endpoint.url}/next"):
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        assert cli("paper", "experiments=mine", "--json").json()["replies"] == 12
    assert Provenance.read(Path("paper/runs/mine")).variables == {"OPENAI_BASE_URL": address}
    assert stale_stages() == set()


def test_replies_about_data_that_git_ignores_stay_on_this_machine(cli, clone, tmp_path):
    dvc(clone, "remote", "add", "--default", "team", tmp_path / "storage")
    published = cli("paper", "experiments=mine", *pairs_file(clone, 3))
    assert "Git will not carry pairs.jsonl." in published.out
    assert not (tmp_path / "storage").exists()
    do_as_told(published)
    assert list(tmp_path.glob("storage/files/md5/*/*.dir"))
    assert "pairs.jsonl" not in git(clone, "ls-files")


def test_only_an_experiment_that_replays_is_published(cli, clone, endpoint):
    words = ["experiments=mine", "llm.retries=0", "judge.depth=1"]
    for status, cause in ((401, "did not finish"), (500, "Calls failed (server_error)")):
        failing = len(endpoint.calls) + 3
        endpoint.behave = lambda call, status=status, failing=failing: (
            error(status) if call.number == failing else biased_judge(call)
        )
        stopped = cli("paper", *words, f"seed={status}")
        assert (stopped.status, cause in stopped.err) == (1, True), stopped.err
        assert git(clone, "status", "--porcelain") == ""

    refused = len(endpoint.calls) + 3
    endpoint.behave = lambda call: error(400) if call.number == refused else biased_judge(call)
    do_as_told(cli("paper", *words))
    (run,) = json.loads(Path("paper/runs/mine/results.json").read_bytes())["runs"].values()
    assert run["failed_reviews"] == {"rejected": 1}
    assert cli("paper", "--track-only", *words, *pipeline.REPLAYING).status == 0
    assert git(clone, "status", "--porcelain") == ""


def test_no_secret_is_published_or_needed(cli, clone, endpoint, monkeypatch):
    token, headers = "gateway-7f3a9c21e5", "llm: {model: judge, headers: {X-Token: '%s'}}"
    write(clone, {"experiments/mine.yaml": MINE.replace("llm: {model: judge}", headers % token)})
    assert "experiments/mine.yaml holds a secret" in cli("paper", "experiments=mine").err
    assert not endpoint.calls

    referring = MINE.replace("llm: {model: judge}", headers % "${oc.env:GATEWAY}")
    write(clone, {"experiments/mine.yaml": referring})
    monkeypatch.setenv("GATEWAY", token)
    endpoint.behave = lambda call: scored(call, 7, 3, f"I saw {KEY} and {token}.")
    do_as_told(cli("paper", "experiments=mine"))
    history = git(clone, "log", "--patch")
    assert ("I saw" in history, KEY in history, token in history) == (True, False, False)

    monkeypatch.delenv("GATEWAY")
    built = cli("paper")
    assert (built.status, built.err) == (0, "")


def test_a_stage_is_rewritten_in_place_with_its_comments(tmp_path):
    before = "vars: [&a {a: 1}]\nstages:\n  # Mine.\n  mine:\n    # Why.\n    cmd: a\n    desc: d\n"
    after = "\n  # Theirs.\n  other:\n    cmd: ${a}\n\n# Plots.\nplots: [x.csv]\n"
    write(tmp_path, {"dvc.yaml": before + after})
    with chdir(tmp_path):
        again = pipeline.with_stage("mine", {"cmd": "new", "deps": ["x"]})
        added = pipeline.with_stage("new", {"cmd": "new", "deps": ["x"]})
    assert again == before.replace("cmd: a", "cmd: new") + "    deps:\n    - x\n" + after
    stage = "\n  new:\n    cmd: new\n    deps:\n    - x\n"
    assert added == before + after.replace("\n# Plots", f"{stage}\n# Plots")
