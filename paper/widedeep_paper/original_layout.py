"""Our cells beside the WideDeep paper's, in the layout of its Tables 1 to 3 and Figure 6."""

from collections.abc import Sequence
from itertools import product

from matplotlib.figure import Figure

from widedeep.document import Table
from widedeep.research.original_protocol import MEASURES, published_cells
from widedeep_paper import plots
from widedeep_paper.parts import LONGER, NOT_RUN, Row, data_name, first_of_each, score
from widedeep_paper.study_design import ONE_LAYER, Factors
from widedeep_paper.study_parts import Part

THEIRS = "theirs"
_METHODS: dict[str, Factors] = {
    "One narrow layer": {**ONE_LAYER, "width": 2, "aggregation": "mean"},
    "Mean over all layers": {"aggregation": "mean"},
    "Vote, layer 1": {"depth": 1},
    "Vote, layer 2": {"layers": "last"},
    "Vote, all layers": {},
}
_DEPTHS: dict[str, Factors] = {
    **{str(depth): {"depth": depth} for depth in (1, 2, 3)},
    "2, without roles": {"roles": "none"},
}
_SETS = ("faireval", "pandalm", "llmeval2", "chinese")
_WIDTHS = (1, 2, 3, 4, "unlimited")
_WITHOUT_KAPPA = ("accuracy", "macro_f1")


def methods(parts: Sequence[Part]) -> Table:
    """Each part's widest network stands where theirs is unlimited."""
    by_data = {part.fullest["data"]: part for part in parts}

    def ours(data: str, changes: Factors) -> str:
        if not (part := by_data.get(data)):
            return NOT_RUN
        widest = max(run["width"] for run in part.tracked.rows)
        return _ours(part.run({"width": widest, **changes}), list(MEASURES))

    def longer(data: str) -> str:
        measures = ["longer_accuracy", "", "longer_kappa"]
        return _ours(by_data[data].fullest if data in by_data else None, measures)

    rows = []
    for method, changes in _METHODS.items():
        rows.append([method, THEIRS, *(_theirs(data, method, list(MEASURES)) for data in _SETS)])
        rows.append([method, "ours", *(ours(data, changes) for data in _SETS)])
    rows.append([LONGER, "ours", *map(longer, _SETS)])
    return Table(["Method", "", *map(data_name, _SETS)], first_of_each(rows), align="llrrrr")


def grid(parts: Sequence[Part]) -> Table:
    rows = []
    for depth, changes in _DEPTHS.items():
        cells = [f"Depth {depth}, width {width}" for width in _WIDTHS]
        rows.append([depth, THEIRS, *(_theirs("llmeval2", cell, _WITHOUT_KAPPA) for cell in cells)])
        for part in parts:
            runs = [part.run({**changes, "width": width}) for width in _WIDTHS]
            rows.append([depth, f"ours, {part.title}", *(_ours(r, _WITHOUT_KAPPA) for r in runs)])
    header = ["Depth", "", *(f"Width {width}" for width in _WIDTHS[:-1]), "Unlimited"]
    return Table(header, first_of_each(rows), align="llrrrrr")


def neurons(parts: Sequence[Part]) -> Figure:
    published = {cell.method: float(cell.accuracy) for cell in published_cells()}
    shapes = [{"depth": d, "width": w} for d, w in product((1, 2, 3), _WIDTHS[:-1])]
    sets: dict[str, Sequence[Row]] = {
        "Theirs, LLMEval² mini": [
            {**shape, "accuracy": published["Depth {depth}, width {width}".format(**shape)]}
            for shape in shapes
        ]
    }
    baselines = {}
    for part in parts:
        title = f"Ours, {part.title}"
        sets[title] = [run for shape in shapes if (run := part.run(shape))]
        baselines[title] = {LONGER: part.fullest["longer_accuracy"]}
        if narrow := part.run(_METHODS["One narrow layer"]):
            baselines[title]["One narrow layer"] = narrow["accuracy"]
    return plots.neurons(sets, baselines)


def _theirs(data: str, method: str, measures: Sequence[str]) -> str:
    for cell in published_cells():
        if (cell.data, cell.method) == (data, method):
            return _joined([getattr(cell, measure) for measure in measures])
    return "–"


def _ours(run: Row | None, measures: Sequence[str]) -> str:
    return _joined([name and score(run[name]) for name in measures]) if run else NOT_RUN


def _joined(figures: Sequence[str]) -> str:
    return " / ".join(figure.replace("0.", ".") or "–" for figure in figures)
