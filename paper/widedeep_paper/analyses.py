"""What the paper needs of its own experiments beyond their metrics, worked out from the reviews."""

from collections.abc import Sequence

from widedeep.analysis.role_agreement import role_agreement
from widedeep.config.cell import Cell
from widedeep.runs.sources import open_run
from widedeep_paper import diversity, independence
from widedeep_paper.paired_comparisons import Row, factors_of
from widedeep_paper.study_design import PLANNED_PAIRS

PARTS = ("roles", "committed", "sources", "networks", "smaller_panels")
RECORDED_PANELS = "recorded_panels"
WITH_NETWORKS = (*PLANNED_PAIRS, *diversity.EXPERIMENTS, RECORDED_PANELS)


def analyse(experiment: str, cells: Sequence[Cell]) -> dict[str, list[Row]]:
    """Nothing for a user's experiment: its roles may tell of private pairs."""
    return {
        "roles": _generated_roles(cells) if experiment in PLANNED_PAIRS else [],
        "committed": diversity.compared(cells, experiment),
        "sources": diversity.by_source(cells) if experiment == diversity.CHINESE else [],
        "networks": independence.networks(cells) if experiment in WITH_NETWORKS else [],
        "smaller_panels": (
            independence.smaller_panels(cells) if experiment == RECORDED_PANELS else []
        ),
    }


def _generated_roles(cells: Sequence[Cell]) -> list[Row]:
    """Each task's commonest, at each width."""
    by_width = {
        factors["width"]: c for c in cells if (factors := factors_of(c))["roles"] == "generated"
    }
    return [
        {
            "width": width,
            "task": given.task,
            "role": given.role,
            "pairs": given.pairs,
            "share": given.share,
        }
        for width, cell in by_width.items()
        for given in role_agreement(cell.pairs, open_run(cell.path).votes)
    ]
