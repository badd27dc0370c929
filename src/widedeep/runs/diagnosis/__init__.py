"""What a run's own reviews say is wrong with its judge. Most checks need no labels."""

from collections.abc import Sequence

from widedeep.records import AnyItem, Review, Verdict
from widedeep.runs.diagnosis import neurons, verdicts
from widedeep.runs.diagnosis.findings import Finding
from widedeep.runs.diagnosis.opinions import Opinions


def diagnose(
    items: Sequence[AnyItem],
    reviews: Sequence[Review],
    decided: Sequence[Verdict],
    generates_roles: bool,
) -> list[Finding]:
    """Empty if all is well, or if there are too few questions to tell."""
    opinions = Opinions.of(items, reviews)
    return [
        *verdicts.length(opinions),
        *neurons.position(opinions),
        *neurons.alike(opinions),
        *neurons.copying(opinions),
        *(neurons.same_roles(items, reviews) if generates_roles else ()),
        *verdicts.ties(items, reviews, decided),
        *verdicts.pooled(items, decided),
    ]
