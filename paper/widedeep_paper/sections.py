"""The paper's own sections, and the experiments that each reads."""

from collections.abc import Callable, Sequence

from widedeep_paper import argument_sections, diversity, panel_sections, recorded_sections
from widedeep_paper.analyses import RECORDED_PANELS
from widedeep_paper.parts import Section
from widedeep_paper.second_study_section import second_study
from widedeep_paper.study_design import ENGLISH, PLANNED_PAIRS
from widedeep_paper.study_section import local_study

_FIRST_STUDY, _SECOND_STUDY = tuple(PLANNED_PAIRS), diversity.EXPERIMENTS
_TUNING = ("tuning", "tuning_english")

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
    local_study: _FIRST_STUDY,
    second_study: _SECOND_STUDY,
    argument_sections.gain_by_independence: (RECORDED_PANELS, *_FIRST_STUDY, *_SECOND_STUDY),
    argument_sections.agreement_by_cost: (ENGLISH, *_SECOND_STUDY, *_TUNING),
    argument_sections.what_labels_buy: ("panel_selection", "panel_length", *_TUNING),
}
"""With the experiments that each reads. Any other experiment gets an `own_section`."""
DISCUSSED = list(dict.fromkeys(name for names in SECTIONS.values() for name in names))
IN_README = "gain_by_independence"
"""The section whose main figure the README shows."""
