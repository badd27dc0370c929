import math
from collections import namedtuple
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest

from support.pairs import made_up
from support.reports import document_of_runs, erring, write_run
from widedeep.reporting.figures import runs as figures
from widedeep.reporting.figures.style import image
from widedeep.reporting.table import (
    cost_column,
    network_grids,
    runs_table,
)

PAIRS = made_up(12)
PlainRun = namedtuple("PlainRun", "name config metrics")


@pytest.fixture
def grid(tmp_path):
    return [
        write_run(tmp_path / f"{w}-{d}", PAIRS, erring(PAIRS, range(wrong)), width=w, depth=d)
        for w, d, wrong in [(1, 1, 6), (1, 2, 4), (None, 1, 2), (None, 2, 0)]
    ]


def varied(run, name, metrics=None, **config):
    return PlainRun(name, run.config | config, run.metrics | (metrics or {}))


def test_the_table_needs_only_config_and_metrics(grid):
    for name in ("pairs", "reviews", "verdicts"):
        (grid[0].path / f"{name}.jsonl").unlink()
    study = PlainRun("study", {}, {"study": "labelling", "rows": []})
    table = runs_table([*grid, grid[0], study])
    assert list(table["label"]) == [
        "judge.width=1 judge.depth=1",
        "judge.width=1 judge.depth=2",
        "judge.width=null judge.depth=1",
        "judge.width=null judge.depth=2",
    ]
    assert list(table["series"][:2]) == ["judge.depth=1", "judge.depth=2"]
    assert list(table["width"]) == [1, 1, 3, 3]
    assert table.equals(runs_table(PlainRun(run.name, run.config, run.metrics) for run in grid))


def test_a_label_names_only_what_tells_runs_apart(grid):
    def judge(**llm):
        return {"width": 1, "depth": 1, "llm": llm}

    table = runs_table(
        [
            varied(grid[0], "first", judge=judge(max_tokens=10, concurrency=1)),
            varied(grid[0], "second", judge=judge(max_tokens=20, concurrency=2)),
        ]
    )
    assert list(table["label"]) == ["llm.max_tokens=10", "llm.max_tokens=20"]
    twins = runs_table([varied(grid[0], "old-prompts"), varied(grid[0], "new-prompt")])
    assert twins["label"].is_unique
    lines = figures.kappa_against_cost(twins.drop(columns="judge.width")).axes[0].lines
    assert [line.get_label() for line in lines[:2]] == list(twins["label"])


def test_samples_of_a_set_are_different_data_but_seeds_of_a_whole_set_are_not(grid):
    def run(seed, limit):
        data = {"_target_": "catalogue.PublicSet", "limit": limit, "seed": seed}
        return varied(grid[0], f"{seed}{limit}", {"data_hash": f"{seed}{limit}"}, data=data)

    table = runs_table([run(0, None), run(1, None), run(0, 5)])
    assert list(table["data_label"]) == ["file", "file", "file data.limit=5"]


@pytest.mark.parametrize(
    ("change", "column", "words"),
    [
        ({}, "cost_usd", "Dollars per 1,000 pairs"),
        ({"cost_usd": 0}, "work", "Work in tokens per 1,000 pairs (nothing is billed)"),
        ({"cost_usd": None}, "work", "Work in tokens per 1,000 pairs (dollars unknown)"),
        ({"cost_usd": None, "prompt_tokens": None}, "calls", "Calls per 1,000 pairs (dollars"),
    ],
)
def test_cost_is_plotted_in_the_best_unit_known(grid, change, column, words):
    table = runs_table([varied(grid[0], "run", change)])
    assert cost_column(table) == column
    assert math.isnan(table["cost_usd"][0]) == (change.get("cost_usd", 1) is None)
    axes = figures.kappa_against_cost(table).axes[0]
    assert axes.get_xlabel().startswith(words)
    cost, metrics = 1000 * table[column][0] / len(PAIRS), grid[0].metrics
    assert axes.lines[0].get_xydata().tolist() == [[cost, metrics["kappa"]]]
    interval = [[cost, metrics["kappa_low"]], [cost, metrics["kappa_high"]]]
    assert axes.collections[0].get_segments()[0].tolist() == interval


def test_heat_maps_share_their_axes_and_colours_and_put_each_kappa_in_its_cell(grid):
    def wired(wiring, runs):
        return [
            varied(r, r.name + wiring, judge=r.config["judge"] | {"wiring": wiring}) for r in runs
        ]

    grids = network_grids(runs_table(wired("all", grid) + wired("neighbours", grid[:2])))
    whole, part = figures.width_by_depth(grids).axes
    assert (whole.get_title("left"), part.get_title("left")) == (
        "judge.wiring=all",
        "judge.wiring=neighbours",
    )
    for axes in (whole, part):
        assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "all"]
        assert [label.get_text() for label in axes.get_yticklabels()] == ["2", "1"]
    assert whole.images[0].get_clim() == part.images[0].get_clim()
    kappas = [f"{grid[at].metrics['kappa']:.2f}" for at in (1, 3, 0, 2)]
    assert [text.get_text() for text in whole.texts] == kappas
    assert [text.get_text() for text in part.texts] == [kappas[0], "", kappas[2], ""]


def test_many_runs_are_points_and_not_tangled_lines(grid):
    runs = [varied(run, f"{run.name}-{seed}", seed=seed) for run in grid for seed in range(3)]
    lines = figures.kappa_against_cost(runs_table(runs)).axes[0].lines
    assert [len(line.get_xdata()) for line in lines[:3]] == [1, 1, 10]
    assert {line.get_linestyle() for line in lines[:3]} == {"None"}


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_run_has_one_colour_and_one_name_in_every_chart(tmp_path, seeds):
    pairs = [replace(pair, source="xy"[at % 2]) for at, pair in enumerate(made_up(60))]
    runs = [
        write_run(tmp_path / f"{w}-{s}", pairs, erring(pairs, range(5 - w)), usd=w, width=w, seed=s)
        for w in (1, 2)
        for s in range(seeds)
    ]
    shown = {chart.title: chart.image.args[0] for chart in document_of_runs(*runs).charts}
    by_cost, by_source = (
        [(line.get_label(), line.get_color(), line.get_marker()) for line in figure.axes[0].lines]
        for figure in (shown["Kappa against cost"], shown["By source"])
    )
    assert by_cost[:2] == by_source[:2]
    assert by_cost[0][0].startswith("recommended: judge.width=1")
    assert by_cost[1][0].startswith("the highest kappa: judge.width=2")


def test_where_nothing_is_billed_the_cheapest_cell_is_also_the_leftmost(tmp_path):
    pairs, tokens = made_up(50), {"writes": (1000, 1000), "reads": (3000, 0)}
    runs = [
        write_run(
            tmp_path / style,
            pairs,
            usd=0,
            metrics={"prompt_tokens": read, "completion_tokens": written},
            style=style,
        )
        for style, (read, written) in tokens.items()
    ]
    document = document_of_runs(*runs)
    assert "use judge.style=reads, the cheapest" in document.finding
    lines = document.charts[0].image.args[0].axes[0].lines
    assert [line.get_xdata()[0] for line in lines[:2]] == [60_000, 100_000]


def test_the_confusion_matrix_has_labels_in_rows():
    axes = figures.confusion_matrix(pd.DataFrame([[3, 1, 0], [0, 2, 0], [0, 0, 0]])).axes[0]
    assert [text.get_text() for text in axes.texts[:2]] == ["3\n75%", "1\n25%"]
    assert (axes.get_ylabel(), axes.texts[-1].get_text()) == ("Label", "–")


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_in_a_figure_stay_text(tmp_path):
    names = ["医疗问答", r"$\frac{a$ <b>&", "bell\x07"]
    pairs = [replace(pair, source=names[at // 4]) for at, pair in enumerate(PAIRS)]
    figure = figures.per_source(runs_table([write_run(tmp_path / "run", pairs)]))
    texts = set(ElementTree.fromstring(image(figure, "svg")).itertext())
    assert {"医疗问答 (4)", r"$\frac{a$ <b>& (4)", "bell\ufffd (4)"} <= texts


def test_a_cost_that_one_run_lacks_is_unknown(tmp_path):
    priced = write_run(tmp_path / "priced", PAIRS, width=1)
    unpriced = write_run(tmp_path / "not", PAIRS, erring(PAIRS, failed=range(9)), usd=None, width=2)
    blocks = [b for section in document_of_runs(priced, unpriced).sections for b in section.blocks]
    (runs,) = (block for block in blocks if getattr(block, "title", None) == "Runs")
    costs = [row[runs.header.index("cost for 1,000 pairs")] for row in runs.rows]
    assert costs == ["$83.33", "unknown"]
