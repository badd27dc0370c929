"""`report --wandb`, against a stand-in for W&B's API."""

import json
from dataclasses import replace

import pytest

from support.pairs import made_up, pairs_file
from support.reports import document_of_runs, erring, graded, write_record, write_run
from support.wandb_api import KEY, WandBApi
from widedeep.analysis.answer import effect_rows, evidence, finding
from widedeep.analysis.comparing import compare
from widedeep.tracking import report as wandb_report
from widedeep.tracking.mirror import flatten

UNLABELLED = [replace(pair, label=None) for pair in made_up(3)]


@pytest.fixture
def api():
    with WandBApi() as server:
        yield server


def test_the_report_has_the_answer_and_only_missing_runs_are_uploaded_again(
    api, cli, endpoint, tmp_path
):
    words = [word for word in endpoint.words if word != "tracker=none"]
    words += [*pairs_file(tmp_path, 12), "judge.width=1,2", "judge.depth=1", "--json"]
    record = cli("run", "-m", *words).json()
    kept, lost = ids = [cell["wandb_id"] for cell in record["cells"]]

    first = api.widedeep(tmp_path, "report", "--wandb", "--json")
    assert first.returncode == 0, first.stderr
    result = json.loads(first.stdout)
    assert result["wandb_url"] == f"{api.url}/team/widedeep/reports/{record['name']}--report1"
    assert {api.runs[run]["groupName"] for run in ids} == {record["name"]}
    assert [api.runs[run]["displayName"] for run in ids] == ["judge.width=1", "judge.width=2"]
    (figures,) = set(api.runs) - set(ids)
    assert sum(f"/{figures}/media/images/" in path for path in api.files) == 4
    (own,) = compare(tmp_path / record["path"]).sets
    spec = api.reports["report1"]["spec"]
    shown = [finding(own), *evidence(own), own.recommended.command, *effect_rows(own)[0]]
    for part in (*shown, "Generated roles by task", "Angle 2", record["command"], figures, *ids):
        assert part in spec
    sent = json.dumps([api.runs, api.reports]).encode() + b"".join(api.files.values())
    assert b'kappa\\"' in sent
    assert b"reply 0a" not in sent
    assert KEY.encode() not in sent

    api.delete(lost)
    api.runs[figures]["entity"] = "another-team"
    api.reports["report1"] |= {"displayName": "Renamed", "spec": "{}"}
    second = api.widedeep(tmp_path, "report", "--wandb")
    assert f"W&B report: {result['wandb_url']}" in second.stdout
    assert "Uploading 2 offline runs" in second.stderr
    assert list(api.reports) == ["report1"]
    spec, anew = api.reports["report1"]["spec"], set(api.runs) - {kept, figures}
    assert len(anew) == 2
    assert [run in spec for run in (kept, *anew, lost, figures)] == [True] * 3 + [False] * 2


def reported_arms(home, usd, **metrics):
    """The blocks of the report on four arms, of which only the deep one is right, and the runs."""
    pairs, cells, runs = made_up(60), [], {}
    alike = [{"check": "alike", "value": 1.1, "text": "The neurons are alike."}]
    arms = {"one": (1, 1, "none"), "wide": (2, 1, "fixed"), "deep": (2, 2, "fixed")}
    for arm, (width, depth, roles) in (arms | {"<b>own\x07": (2, 1, "generated")}).items():
        name, said = f"run{len(runs)}", erring(pairs, [] if depth > 1 else range(20))
        more = metrics | {"diagnosis": alike if arm == "wide" else []}
        sizes = {"width": width, "depth": depth, "roles": roles}
        cost = usd and usd * width * depth
        runs[name] = write_run(home / name, pairs, said, usd=cost, metrics=more, **sizes)
        varied = {"arm": arm, "judge.width": str(width), "roles": roles}
        cells.append({"run": name, "varied": varied | ({"judge.depth": "2"} if depth > 1 else {})})
    document = document_of_runs(write_record(home / "sweep.json", cells))
    ids = {name: name for name in (*runs, wandb_report.FIGURES)}
    return wandb_report.build(document, "team/widedeep", ids).blocks, runs


def bars_of(blocks):
    """By its title, each bar plot's metric and its run sets."""
    return {
        panel.title: (panel.metrics[0].name, {runs.name: runs.filters for runs in grid.runsets})
        for grid in blocks
        for panel in getattr(grid, "panels", ())
        if hasattr(panel, "metrics")
    }


def test_the_report_says_whether_the_network_pays_then_goes_by_setting_then_diagnoses(tmp_path):
    blocks, _ = reported_arms(tmp_path, usd=1.0)
    assert blocks[0].text == "On file, use arm=deep, the best cell."
    assert blocks[1].text.startswith("The best network beats a single judge: its kappa differs by")
    assert blocks[1].text.endswith(
        "for 4.0 times the cost (arm=deep, against arm=one). Going from depth 1 to 2 shows a gain. "
        "Of the 4 cells, the diagnosis finds alike neurons (worth 1.1 independent ones) in 1."
    )
    texts = [getattr(block, "text", None) for block in blocks]
    story = ["By width", "By depth", "By roles", "Diagnosis on file", "Runs on file"]
    assert [text for text in texts if text in story] == story
    by_roles = blocks[texts.index("By roles") + 1].code
    for row in ("roles=none (a single judge)", "roles=fixed judge.width=2", "the longer response"):
        assert row in by_roles
    by_depth = {"judge.depth=1": "run1", "judge.depth=2": "run2", "a single judge": "run0"}
    run_sets = {name: f"Metric('ID') in ['{run}']" for name, run in by_depth.items()}
    assert {title: bar for title, bar in bars_of(blocks).items() if "depth" in title} == {
        "Kappa by depth": ("kappa", run_sets),
        "Model time by depth, in seconds": ("model_seconds", run_sets),
        "Cost by depth, in dollars": ("cost_usd", run_sets),
    }
    assert "<b>own\ufffd" in repr(blocks)
    assert "x07" not in repr(blocks)


def test_no_panel_shows_an_unknown_cost_or_shared_time(tmp_path):
    blocks, runs = reported_arms(tmp_path, usd=None, cached_tokens=50)
    shown = {metric for metric, _ in bars_of(blocks).values()}
    assert shown == {"kappa", "prompt_tokens", "completion_tokens", "calls"}
    assert "own time is unknown" in repr(blocks)
    run_sets = [run_set for block in blocks for run_set in getattr(block, "runsets", ())]
    logged = {f"summary:{key}" for key, value in flatten(runs["run0"].metrics) if value is not None}
    assert {column for run_set in run_sets for column in run_set.visible_columns} < logged
    assert "summary:model_seconds" in run_sets[-1].hidden_columns


def test_stopped_cells_are_not_listed_as_failed(tmp_path):
    cells = [{"varied": {"judge.width": "9"}, "error": "The budget is spent.", "stopped": True}]
    content = document_of_runs(write_record(tmp_path / "sweep.json", cells))
    blocks = repr(wandb_report.build(content, "team/widedeep", {}).blocks)
    assert "Stopped by the budget" in blocks
    assert "Failed" not in blocks
    assert "sweep failed" not in blocks


def test_without_a_login_the_page_is_written_and_nothing_is_sent(api, tmp_path):
    write_run(tmp_path / "runs/one", UNLABELLED)
    finished = api.widedeep(tmp_path, "report", "--wandb", key=None)
    assert (finished.returncode, api.connections) == (0, 0)
    assert "Run `wandb login`" in finished.stderr
    assert (tmp_path / "runs/one.html").is_file()


def test_a_refused_upload_saves_no_report(api, tmp_path):
    write_run(tmp_path / "runs/untracked", UNLABELLED)
    api.refused = {"UpsertBucket"}
    finished = api.widedeep(tmp_path, "report", "--wandb")
    assert (finished.returncode, api.reports) == (1, {})
    assert "permission denied" in finished.stderr.splitlines()[-1]
    assert "Traceback" not in finished.stderr
    assert not list(tmp_path.glob("runs/wandb/*/*.synced"))


def test_unlabelled_items_are_reported_by_their_own_measure(cli):
    run = graded("pass_fail", (None, 1), (None, 1), (None, 1), (None, 0))
    content = document_of_runs(run)
    blocks = repr(
        wandb_report.build(
            content, "team/widedeep", {run.name: "id", wandb_report.FIGURES: "figures"}
        ).blocks
    )
    assert "The judge gives a pass rate of 75.0% on 4 items." in blocks
    assert "summary:pass_rate" in blocks
    assert "reply 1" not in blocks
