"""Several sources of reviews of the same items, joined into one panel of judges."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from widedeep.errors import require
from widedeep.kinds import BEST_OF, kind_for
from widedeep.panels.costs import Cost, Costs
from widedeep.panels.saved_panel import keys_of
from widedeep.panels.vote_matrix import Votes
from widedeep.records import AnyItem, Review, Seat, Usage, by_seat, has_texts
from widedeep.runs.identity import Identity, traits_of
from widedeep.runs.result import Result
from widedeep.runs.sources import RunLike, read_source

_MUST_AGREE = ("question", "response_a", "response_b", "responses", "label")

log = logging.getLogger(__name__)


def load_sources(given: Sequence[RunLike]) -> list[Result]:
    """The sources, each under a name of its own."""
    require(given, "Name at least one run, recorded set or table of votes or ratings.")
    places = [id(one) if isinstance(one, Result) else str(Path(one)) for one in given]
    require(len(set(places)) == len(places), "A source is named twice.")
    sources = [read_source(one) for one in given]
    if len({source.name for source in sources}) == len(sources):
        return sources
    return [
        replace(source, name=place if isinstance(place, str) else f"{source.name} #{number}")
        for number, (source, place) in enumerate(zip(sources, places, strict=True), 1)
    ]


def join(sources: Sequence[Result]) -> tuple[Votes, Costs]:
    """The judges of all the sources, on the pairs that all of them have."""
    pairs = _shared_pairs(sources)
    ids = {pair.id for pair in pairs}
    sittings = Counter(judge for s in sources for judge in {r.judge for r in s.votes})
    reviews: list[Review] = []
    origins = {}
    for source in sources:
        require(source.votes, f"{source.name} has no reviews.")
        if source.config.get("judge", {}).get("early_stop"):
            log.warning("%s stopped early, so its later judges saw only hard pairs.", source.name)
        for review in source.votes:
            if sittings[review.judge] > 1:
                review = replace(review, judge=f"{source.name}/{review.judge}")
            if review.pair_id in ids:
                origins[review.judge] = source.name
                reviews.append(review)
    require(any(review.ok for review in reviews), "No judge gave a vote on these pairs.")
    each = {seat: _mean_cost(given) for seat, given in by_seat(reviews).items()}
    for source in sources:
        if (cost := _cost_of_roles(source)).calls > 0:
            name = f"{source.name}/roles" if len(sources) > 1 else "roles"
            each[Seat(name, 0)], origins[name] = cost, source.name
    keys = np.array([keys_of(pair)[0] for pair in pairs])
    votes = replace(Votes.from_reviews(pairs, reviews), keys=keys)
    return votes.with_length(kind_for(pairs[0]).pairs_in(pairs)), Costs(each, origins)


def identities(sources: Sequence[Result], seats: Sequence[Seat]) -> Identity:
    """What the runs among the sources recorded of these seats' judges."""
    wanted = {seat.judge for seat in seats}
    return {
        name: traits_of(source.metrics.get("judged_by", {}), name)
        for source in sources
        if source.is_judged_here
        for name in sorted(wanted & {review.judge for review in source.votes})
    }


def _mean_cost(reviews: Sequence[Review]) -> Cost:
    """Of one seat, on the pairs that it was asked about."""
    usage = Usage.total(review.usage for review in reviews)
    asked = {review.pair_id for review in reviews if review.usage.calls}
    return Cost.per_thousand(usage.cost_usd, usage.calls, len(asked))


def _cost_of_roles(source: Result) -> Cost:
    """What a run paid for beyond its reviews."""
    reviews = Usage.total(review.usage for review in source.votes)
    calls, usd = (source.metrics.get("calls") or 0) - reviews.calls, source.metrics.get("cost_usd")
    usd = None if usd is None or reviews.cost_usd is None else max(0.0, usd - reviews.cost_usd)
    return Cost.per_thousand(usd, calls, len(source.items))


def _shared_pairs(sources: Sequence[Result]) -> list[AnyItem]:
    for source in sources:
        require(
            source.kind is not BEST_OF,
            f"{source.name} picks the best of several. Panels take pairs or single responses.",
        )
    kinds = {type(item) for source in sources for item in source.items}
    require(len(kinds) < 2, "Some sources hold pairs and others single responses. Use one kind.")
    shared = {pair.id: pair for pair in sources[0].items}
    for source in sources[1:]:
        shared = {
            p.id: _merged(shared[p.id], p, source.name) for p in source.items if p.id in shared
        }
    require(shared, "The sources have no pair in common. Pairs are matched by id.")
    if left_out := len({pair.id for source in sources for pair in source.items}) - len(shared):
        log.warning("%d pairs are left out, because not every source has them.", left_out)
    return [shared[pair.id] for pair in sources[0].items if pair.id in shared]


def _merged(earlier: AnyItem, pair: AnyItem, source: str) -> AnyItem:
    """A table of votes may lack the texts, the label or the group that another source has."""
    place = f"The {type(pair).__name__.lower()} {pair.id!r} in {source}"
    known: dict[str, Any] = {"group": earlier.group or pair.group}
    for name in [name for name in _MUST_AGREE if name in pair.__dataclass_fields__]:
        values = (getattr(earlier, name), getattr(pair, name))
        given = [value for value in values if _stripped(value) not in (None, "")]
        require(
            len(set(map(_stripped, given))) < 2,
            f"{place} has another {name} than in an earlier source. Pairs are matched by id.",
        )
        if given:
            known[name] = given[0]
    return replace(earlier if has_texts(earlier) else pair, **known)


def _stripped(value: object) -> object:
    """A label as it is, and a text or a lone response without the space around it."""
    value = value[0] if isinstance(value, tuple) else value
    return value.strip() if isinstance(value, str) else value
