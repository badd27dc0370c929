"""The paper's own sections, and the experiments that each reads."""

from collections.abc import Callable, Sequence

from widedeep_paper import panel_sections, recorded_sections
from widedeep_paper.parts import Section
from widedeep_paper.study_design import PLANNED_PAIRS
from widedeep_paper.study_section import local_study
from widedeep_paper.tuning_section import tuning_section

SECTIONS: dict[Callable[..., Section], Sequence[str]] = {
    recorded_sections.recorded_width: ("recorded_width", "single_judges"),
    **{
        section: (section.__name__,)
        for section in (
            recorded_sections.published,
            recorded_sections.position_bias,
            recorded_sections.recorded_racing,
            recorded_sections.debate_rounds,
            panel_sections.panel_selection,
            panel_sections.panel_length,
            panel_sections.panel_ratings,
            panel_sections.adaptive_width,
            panel_sections.regime_map,
            panel_sections.labelling,
        )
    },
    tuning_section: ("tuning",),
    local_study: tuple(PLANNED_PAIRS),
}
"""With the experiments that each reads. Any other experiment gets an `own_section`."""
DISCUSSED = list(dict.fromkeys(name for names in SECTIONS.values() for name in names))
IN_README = "panel_selection"
"""The section whose main figure the README shows."""
