"""`report --wandb`, against a stand-in for W&B's API."""

import json
from dataclasses import replace

import pytest

from support.pairs import made_up, pairs_file
from support.reports import document_of_runs, graded, write_record, write_run
from support.wandb_api import KEY, WandBApi
from widedeep.analysis.answer import effect_rows, evidence, finding
from widedeep.analysis.comparing import compare
from widedeep.tracking import report as wandb_report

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
