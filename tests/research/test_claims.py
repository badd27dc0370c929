"""The paper's words against its numbers, and the docs' figures against the paper's."""

import json
import re
import shutil
from contextlib import chdir

import numpy as np
import pytest
import typst
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from support.paper import ROOT, content, copy_paper
from widedeep.errors import InputError
from widedeep.runs.sources import open_run
from widedeep.sweeps.running import run_sweep
from widedeep.sweeps.sweep import Sweep
from widedeep_paper import build
from widedeep_paper.directions import difference
from widedeep_paper.independence import effective_number, networks, smaller_panels
from widedeep_paper.parts import estimate, score

DIRECTED = (
    "beats?|beaten|better|worse|higher|lower|exceeds?|falls short|loses?|lost|rises|improves?|"
    "outperforms?|helps?|hurts?|cannot be told|disappears|faster|slower|cheaper"
)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = copy_paper(tmp_path_factory.mktemp("clone"))
    with chdir(folder):
        build.build_paper()
    return folder


@pytest.fixture(scope="module")
def sections(clone):
    return content(clone)


def source(name):
    return (ROOT / "paper" / name).read_text(encoding="utf-8")


def without_brackets_after(text, opening):
    """The text without each `opening(...)[...]`."""
    while (start := text.find(f"{opening}(")) >= 0:
        end = start + len(opening)
        for pair in ("()", "[]"):
            depth = 0
            while text[end] == pair[0] or depth:
                depth += (text[end] == pair[0]) - (text[end] == pair[1])
                end += 1
        text = text[:start] + text[end:]
    return text


@pytest.mark.parametrize("name", ["paper.typ", "appendix.typ"])
def test_no_result_is_typed_and_no_direction_goes_unchecked(name):
    prose = re.sub(r"(?m)^#let .*|\d(pt|em)\b", "", without_brackets_after(source(name), "claim"))
    assert set(re.findall(r"(?<![\w.-])\d*\.\d+(?![\w.])|\d+%", prose)) <= {"95%", "3.3", "3.5"}
    assert re.findall(rf"\b({DIRECTED})\b", prose, re.IGNORECASE) == []


def marked(clone, label):
    paper = str(clone / "paper/paper.typ")
    return json.loads(typst.query(paper, f"<{label}>", "value", one=True, root=clone / "paper"))


def test_the_abstract_and_the_main_text_keep_their_length(clone):
    assert 100 < len(marked(clone, "abstract").split()) <= 180
    assert marked(clone, "last-page") <= 8


def test_no_table_is_mostly_empty(sections):
    for name, table in ((n, t) for s in sections.values() for n, t in s["tables"].items()):
        cells = [cell for row in table["rows"] for cell in row]
        assert sum(cell in ("–", "not run", "unknown") for cell in cells) < len(cells) / 10, name


def depth_pays_under_the_mean(sections):
    sections["local_study"]["mixed"]["differences"]["depth_mean"]["value"] = 0.05


def independence_buys_nothing(sections):
    sections["gain_by_independence"]["overall"]["auc_over_typical"] = 0.1


def labels_buy_nothing(sections):
    sections["what_labels_buy"]["panels"]["judgebench"]["kappa"] = 0.3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (depth_pays_under_the_mean, "An apparent gain from depth"),
        (independence_buys_nothing, "More LLM judges pay as far as they differ"),
        (labels_buy_nothing, "both beat the best single judge"),
    ],
)
def test_the_build_names_a_claim_that_has_lost_its_support(change, words, clone, tmp_path):
    shutil.copytree(clone / "paper", tmp_path / "paper")
    sections = content(tmp_path)
    change(sections)
    (tmp_path / "paper/build/content.json").write_text(json.dumps(sections))
    with chdir(tmp_path), pytest.raises(InputError, match=f"no longer support the claim “{words}"):
        build._compile()


def test_each_committed_difference_is_its_run_minus_its_baseline(sections):
    study = sections["local_study"]
    assert len(study["committed"]) == 18
    assert len(sections["second_study"]["tables"]["committed"]["rows"]) == 8
    runs = study["mixed"]["networks"]
    for key, rule, run, baseline in [
        ("depth", "vote", "generated-2x2", "generated-2x1"),
        ("depth_mean", "mean", "generated-2x2", "generated-2x1"),
        ("width_mean", "mean", "generated-4x2", "generated-1x2"),
        ("whole", "vote", "generated-4x2", "none-2x1"),
    ]:
        gap = runs[run][rule]["kappa"]["value"] - runs[baseline][rule]["kappa"]["value"]
        assert study["mixed"]["differences"][key]["value"] == pytest.approx(gap, abs=1e-5)
    assert runs["none-2x1"]["vote"]["calls"] == 2


def test_copies_are_worth_one_judge_and_strangers_their_number():
    leads = np.random.default_rng(0).normal(size=(5000, 3))
    assert effective_number(leads[:, [0, 0, 0]]) == pytest.approx(1)
    assert effective_number(leads) == pytest.approx(3, abs=0.01)
    eigenvalues = np.linalg.eigvalsh(np.corrcoef((mixed := leads.cumsum(axis=1)).T))
    assert effective_number(mixed) == pytest.approx(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())


def test_a_gain_is_the_mean_of_the_judges_minus_one_of_them(tmp_path):
    random = np.random.default_rng(0)
    labels = random.choice([-1, 1], 60)
    votes = np.where(random.random((3, 60)) < [[0.9], [0.7], [0.6]], labels, -labels)
    side = {1: "a", -1: "b"}
    rows = [
        ",".join([str(n), *map(side.get, row)])
        for n, row in enumerate(zip(labels, *votes, strict=True))
    ]
    (tmp_path / "votes.csv").write_text("\n".join(["id,label,x,y,z", *rows]))
    words = ["data=votes", f"data.path={tmp_path / 'votes.csv'}", "judge=recorded"]
    sweep = Sweep.parse([*words, "aggregation=mean", "tracker=none", f"runs_dir={tmp_path}"])
    run_sweep(sweep)

    (row,) = networks(sweep.cells)

    assert row["kappa"] == pytest.approx(open_run(sweep.cells[0].path).metrics["kappa"])
    kappas = [cohen_kappa_score(labels, judge) for judge in votes]
    assert row["kappa_over_best"] == pytest.approx(row["kappa"] - max(kappas))
    together, *alone = (roc_auc_score(labels, leads) for leads in (votes.mean(axis=0), *votes))
    assert row["auc_over_typical"] == pytest.approx(together - np.mean(alone))
    assert [panel["neurons"] for panel in smaller_panels(sweep.cells)] == [2, 2, 2]


def test_a_narrow_gain_has_the_digits_that_show_it():
    lead = {"value": 0.05, "low": 0.0004, "high": 0.1}
    assert difference({"call": "better", "kappa": lead})["by"] == "0.0500 [0.0004, 0.1000]"
    assert difference({"call": "too_close", "kappa": lead})["by"] == "0.05 [0.00, 0.10]"


def test_the_manual_has_the_papers_committed_comparisons(sections):
    page = (ROOT / "docs/research.md").read_text(encoding="utf-8")
    second = sections["second_study"]["tables"]
    for table in (sections["local_study"]["tables"]["committed"], *second.values()):
        for row in table["rows"]:
            assert f"| {' | '.join(row)} |" in page


def test_the_readme_gives_the_papers_figures(sections):
    first, bought = sections["local_study"]["mixed"], sections["what_labels_buy"]
    english = sections["second_study"]["english"]["arms"]

    def kappas(runs):
        return [run["kappa"]["value"] for run in runs]

    mixed = kappas(first["networks"][name]["mean"] for name in ("none-2x1", "generated-4x2"))
    rows = [
        (*mixed, first["longer_kappa"]),
        kappas(english[arm] for arm in ("single", "generated", "length")),
        *(
            [bought["panels"][data][key] for key in ("best_single_kappa", "kappa", "longer_kappa")]
            for data in ("llmbar", "judgebench", "prd")
        ),
        *(
            [bought["tuned"][data][key] for key in ("before", "after")]
            for data in ("nq301", "cold")
        ),
    ]
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for row in rows:
        assert f"| {' | '.join(map(score, row))} |" in readme
    assert estimate(**first["differences"]["whole_mean"]) in readme
