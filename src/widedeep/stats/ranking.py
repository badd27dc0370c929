"""A leaderboard by Bradley-Terry strength, on Chatbot Arena's scale."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from itertools import chain
from math import log
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widedeep.errors import require
from widedeep.records import OUTCOMES, SIGN, Outcome, Pair
from widedeep.stats.bradley_terry import Games, fit, with_imaginary_games
from widedeep.stats.intervals import Estimate, Floats, Resamples, cluster_codes

MEAN_RATING = 1000
POINTS_PER_LOG_ODDS = 400 / log(10)
MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 200
RESAMPLED_BATTLES = 20_000_000

_MARKUP = {
    "headers": re.compile(r"^ {0,3}#{1,6} ", re.MULTILINE),
    "list_items": re.compile(r"^[ \t]*(?:[-*+] |\d+[.)] |\d+、)", re.MULTILINE),
    "bold": re.compile(r"\*\*[^*\n]+\*\*|__[^_\n]+__"),
}
STYLE_TERMS = ("length", *_MARKUP)


class Battle(NamedTuple):
    """One vote on a pair that names both of its models."""

    pair: Pair
    winner: Outcome


@dataclass(frozen=True)
class Place:
    model: str
    group: int
    """Ratings compare only within a group: no chain of battles links two groups."""
    rank: int
    rating: Estimate
    wins: int
    ties: int
    losses: int


@dataclass(frozen=True)
class Ratings:
    battles: int
    questions: int
    models: list[Place]
    groups: list[list[str]]
    unbeaten: list[list[str]]
    """Sets of models that won every battle with the rest of their group."""
    winless: list[list[str]]
    style: dict[str, Estimate]
    """Rating points for a typical lead in each style term."""


def rate(
    battles: Sequence[Battle], style: bool = False, seed: int = 0, unjudged: Sequence[Pair] = ()
) -> Ratings:
    """Rate the models. With `style`, as if all their responses had the same length and markup.

    A model's interval reaches as far as losing, or winning, all its `unjudged` pairs would move it.
    """
    require(battles, "There are no battles between two different, named models.")
    models = sorted({name for pair, _ in battles for name in _names(pair)})
    games, kinds = _games(battles, models, style)
    groups, camps = _components(games, "weak"), _components(games, "strong")
    count = max(FEWEST_RESAMPLES, min(MOST_RESAMPLES, RESAMPLED_BATTLES // len(battles)))
    resamples = Resamples([pair.cluster for pair, _ in battles], seed, count)
    finite = groups.max() == camps.max() and not style
    fits = POINTS_PER_LOG_ODDS * np.array(list(_fits(games, kinds, resamples, finite, seed)))

    def named(sets: Sequence[NDArray[np.intp]]) -> list[list[str]]:
        return [[models[at] for at in chosen] for chosen in sets]

    members = sorted(_members(groups), key=len, reverse=True)
    record, reach = _record(battles), _reach(battles, unjudged, models, groups)
    places = [
        _widened(place, reach.get(place.model, (0, 0)))
        for group, (chosen, names) in enumerate(zip(members, named(members), strict=True), start=1)
        for place in _places(group, names, fits[:, chosen], record)
    ]
    unbeaten, winless = _one_sided(games, camps)
    terms = zip(STYLE_TERMS, fits[:, len(models) :].T, games.style.T, strict=False)
    return Ratings(
        battles=len(battles),
        questions=resamples.questions,
        models=places,
        groups=named(members),
        unbeaten=named(unbeaten),
        winless=named(winless),
        style={name: Estimate.of(worth) for name, worth, leads in terms if leads.any()},
    )


def _names(pair: Pair) -> tuple[str, str]:
    """A battle names both of its models."""
    return cast(tuple[str, str], pair.models)


def _games(
    battles: Sequence[Battle], models: Sequence[str], style: bool
) -> tuple[Games, NDArray[np.intp]]:
    """The distinct games, and which of them each battle is."""
    number = {name: at for at, name in enumerate(models)}
    rows = np.array(
        [[*map(number.get, _names(pair)), (1 + SIGN[winner]) / 2] for pair, winner in battles]
    )
    if style:
        rows = np.hstack([rows, _style_leads([pair for pair, _ in battles])])
    distinct, kinds = np.unique(rows, axis=0, return_inverse=True)
    first, second = distinct[:, :2].T.astype(np.intp)
    return Games(len(models), first, second, distinct[:, 2], distinct[:, 3:]), kinds


def _style_leads(pairs: Sequence[Pair]) -> Floats:
    """Scaled but not centred, so that swapping a battle's sides changes no rating."""

    def counts(side: str) -> Floats:
        turns = ([getattr(turn, side) for turn in (*pair.history, pair)] for pair in pairs)
        return np.array([_style("\n".join(texts)) for texts in turns], dtype=float)

    a, b = counts("response_a"), counts("response_b")
    leads = (a - b) / (a + b + 1)
    spread = np.sqrt((leads**2).mean(axis=0))
    return leads / np.where(spread > 0, spread, 1)


@lru_cache(maxsize=1024)
def _style(text: str) -> tuple[int, ...]:
    return len(text), *(len(pattern.findall(text)) for pattern in _MARKUP.values())


def _fits(
    games: Games, kinds: NDArray[np.intp], resamples: Resamples, finite: bool, seed: int
) -> Iterator[Floats]:
    """The fit to all battles, with no imaginary games if it is finite, then one per resample."""
    extended, imaginary = with_imaginary_games(games)
    best = fit(extended, np.concatenate([np.bincount(kinds), imaginary * (not finite)]))
    yield best
    random = np.random.default_rng([seed, 1])
    for drawn in chain.from_iterable(resamples.weights()):
        # The imaginary games vary too. Otherwise a clean sweep of two would look like proof.
        weights = np.bincount(kinds, drawn[resamples.codes]), random.gamma(imaginary)
        yield fit(extended, np.concatenate(weights), best)


def _reach(
    battles: Sequence[Battle], unjudged: Sequence[Pair], models: list[str], groups: NDArray[np.intp]
) -> dict[str, tuple[float, ...]]:
    """How far each model's rating would move if it lost its unjudged pairs, and if it won them."""
    group_of = dict(zip(models, groups, strict=True))
    pairs = [p for p in unjudged if group_of.get(_names(p)[0], -1) == group_of.get(_names(p)[1])]
    if not pairs:
        return {}
    endings = [Battle(pair, winner) for winner in OUTCOMES[:2] for pair in pairs]
    games, kinds = _games([*battles, *endings], models, style=False)
    extended, imaginary = with_imaginary_games(games)
    first, second = np.array(list(map(_names, pairs))).T
    winners, losers = np.append(first, second), np.append(second, first)

    def rating(model: str, played: ArrayLike) -> float:
        counts = np.bincount(kinds, np.append(np.ones(len(battles)), played))
        strengths = fit(extended, np.concatenate([counts, imaginary]))
        centre = strengths[groups == group_of[model]].mean()
        return float(POINTS_PER_LOG_ODDS * (strengths[models.index(model)] - centre))

    none = np.zeros(len(endings))
    return {
        model: tuple(
            rating(model, side == model) - rating(model, none) for side in (losers, winners)
        )
        for model in set(winners)
    }


def _widened(place: Place, reach: Sequence[float]) -> Place:
    value, low, high = astuple(place.rating)
    if low is None:
        return place
    return replace(place, rating=Estimate(value, low + min(0, reach[0]), high + max(0, reach[1])))


def _record(battles: Sequence[Battle]) -> Counter[tuple[str, int]]:
    return Counter(
        (name, side * SIGN[winner])
        for pair, winner in battles
        for name, side in zip(_names(pair), (1, -1), strict=True)
    )


def _places(
    group: int, models: Sequence[str], fits: Floats, record: Counter[tuple[str, int]]
) -> Iterator[Place]:
    results = np.array([[record[model, sign] for sign in (1, 0, -1)] for model in models])
    # Line up the fits by their much-played models, so that a rare one widens no other interval.
    aligned = fits - np.average(fits, axis=1, weights=results.sum(axis=1), keepdims=True)
    ratings = MEAN_RATING + aligned - aligned[0].mean()
    for place, at in enumerate(np.argsort(-ratings[0].round(6), kind="stable"), start=1):
        yield Place(models[at], group, place, Estimate.of(ratings[:, at]), *results[at].tolist())


def _scored_against(games: Games) -> NDArray[np.bool_]:
    scored = np.zeros((games.models, games.models), dtype=bool)
    scored[games.first[games.score > 0], games.second[games.score > 0]] = True
    scored[games.second[games.score < 1], games.first[games.score < 1]] = True
    return scored


def _components(games: Games, connection: str) -> NDArray[np.intp]:
    """Number the models' components: "weak" by having met, "strong" by scoring both ways."""
    from scipy.sparse.csgraph import connected_components

    return cluster_codes(connected_components(_scored_against(games), connection=connection)[1])


def _members(components: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return [np.flatnonzero(components == number) for number in np.unique(components)]


def _one_sided(
    games: Games, camps: NDArray[np.intp]
) -> tuple[list[NDArray[np.intp]], list[NDArray[np.intp]]]:
    """The camps that only ever beat outsiders, and those that only ever lost to them."""
    beat = _scored_against(games) & (camps[:, None] != camps)
    results = [(camp, beat[camp].any(), beat[:, camp].any()) for camp in _members(camps)]
    return (
        [camp for camp, won, lost in results if won and not lost],
        [camp for camp, won, lost in results if lost and not won],
    )
