"""What differs between pairs, ratings, pass or fail, and the best of several: a file for each."""

from collections.abc import Mapping
from typing import Any

from widedeep.kinds.base import Decision, Kind
from widedeep.kinds.best_of import BestOfKind
from widedeep.kinds.pairs import PairsKind
from widedeep.kinds.pass_fail import PassFailKind
from widedeep.kinds.rating import RatingKind
from widedeep.records import AnyItem, GradeScale, Pair

__all__ = ["BEST_OF", "KINDS", "PAIRS", "Decision", "Kind", "kind_for", "kind_of"]

PAIRS, RATING, PASS_FAIL, BEST_OF = PairsKind(), RatingKind(), PassFailKind(), BestOfKind()
KINDS: dict[str, Kind] = {kind.name: kind for kind in (PAIRS, RATING, PASS_FAIL, BEST_OF)}


def kind_for(item: AnyItem, scale: GradeScale | None = None) -> Kind:
    """What a judge on this scale decides about the item."""
    if isinstance(item, Pair):
        return PAIRS
    if len(item.responses) > 1:
        return BEST_OF
    return PASS_FAIL if scale == "pass_fail" else RATING


def kind_of(metrics: Mapping[str, Any]) -> Kind:
    """Of the run that has these metrics."""
    return KINDS[metrics.get("kind", PAIRS.name)]
