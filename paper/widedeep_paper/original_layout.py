"""Our cells beside the WideDeep paper's, in the layout of its Tables 1 to 3 and Figure 6."""

from collections.abc import Sequence
from itertools import product

from matplotlib.figure import Figure

from widedeep.document import Table
from widedeep.research.original_protocol import MEASURES, published_cells
from widedeep_paper import plots
from widedeep_paper.parts import ABSENT, LONGER, Row, first_of_each, score
from widedeep_paper.study_design import ONE_LAYER, Factors
from widedeep_paper.study_parts import Part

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
_WIDTHS = (1, 2, 3, 4)
_WITHOUT_KAPPA = ("accuracy", "macro_f1")


def methods(part: Part) -> Table:
    """Our widest network stands where theirs is unlimited."""
    measures = list(MEASURES)
    rows = [
        [method, _theirs(method, measures), _ours(part.run({"width": 4, **changes}), measures)]
        for method, changes in _METHODS.items()
    ]
    rows.append([LONGER, ABSENT, _ours(part.fullest, ["longer_accuracy", "", "longer_kappa"])])
    return Table(["Method", "Theirs", "Ours"], rows, align="lrr")


def grid(part: Part) -> Table:
    rows = [
        [
            depth,
            str(width),
            _theirs(f"Depth {depth}, width {width}", _WITHOUT_KAPPA),
            _ours(run, _WITHOUT_KAPPA),
        ]
        for (depth, changes), width in product(_DEPTHS.items(), _WIDTHS)
        if (run := part.run({**changes, "width": width}))
    ]
    return Table(["Depth", "Width", "Theirs", "Ours"], first_of_each(rows), align="lrrr")


def neurons(parts: Sequence[Part]) -> Figure:
    published = {cell.method: float(cell.accuracy) for cell in published_cells()}
    shapes = [{"depth": d, "width": w} for d, w in product((1, 2, 3), _WIDTHS)]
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


def _theirs(method: str, measures: Sequence[str]) -> str:
    for cell in published_cells():
        if (cell.data, cell.method) == ("llmeval2", method):
            return _joined([getattr(cell, measure) for measure in measures])
    return ABSENT


def _ours(run: Row | None, measures: Sequence[str]) -> str:
    return _joined([name and score(run[name]) for name in measures]) if run else ABSENT


def _joined(figures: Sequence[str]) -> str:
    return " / ".join(figure.replace("0.", ".") or ABSENT for figure in figures)
