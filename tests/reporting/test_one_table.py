"""A table that is defined once appears in every medium."""

from pathlib import Path

from support.pairs import pairs_file
from support.reports import document_of_runs
from widedeep.document import Table
from widedeep.runs import summary
from widedeep.tracking import report
from widedeep_paper.own_section import own_section
from widedeep_paper.tracking import TrackedExperiment


def test_a_new_table_is_in_the_terminal_the_page_wandb_and_the_paper(cli, tmp_path, monkeypatch):
    def with_ours(metrics):
        yield Table(["What", "How many"], [["Judged here", metrics["judged"]]], "Our table")

    monkeypatch.setattr(summary, "method_tables", with_ours)
    Path("experiments").mkdir()
    Path("experiments/mine.yaml").write_text("# @package _global_\nseed: 1")
    words = ["experiments=mine", "judge=longer", "tracker=none", *pairs_file(tmp_path, 3)]
    cli("paper", "--track-only", *words, "--json").json()
    (folder,) = Path("runs").glob("*/")
    ids = {folder.name: "id", report.FIGURES: "figures"}
    media = {
        "terminal": cli("run", *words).out,
        "page": Path(cli("report", "--json").json()["page"]).read_text(encoding="utf-8"),
        "wandb": repr(report.build(document_of_runs(folder), "team/project", ids).blocks),
        "paper": repr(own_section(TrackedExperiment.read("mine")).tables),
    }
    assert [name for name, text in media.items() if "Judged here" not in text] == []
