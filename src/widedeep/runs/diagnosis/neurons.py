"""Checks on the parts of a judge: its neurons or members, its layers and its roles."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from math import sqrt

import numpy as np

from widedeep.formats import listed
from widedeep.judges.roles import name_in
from widedeep.records import AnyItem, Review
from widedeep.runs.diagnosis.findings import (
    FEWEST_QUESTIONS,
    Finding,
    correlation,
    least_correlation,
    least_share,
)
from widedeep.runs.diagnosis.opinions import Opinions
from widedeep.stats.intervals import Floats

SAME_POSITION = 0.4
"""Of the pairs. A coin takes the first in both orders on a quarter."""
ALIKE = 0.7
COPIED = 0.85
REPEATED_SCORES = 0.65
SAME_ROLE = 1 / 3
_SHARED_ERRORS = 0.5
_NEARLY_ALWAYS_RIGHT = 0.9
_MOST_NAMED = 3


def position(opinions: Opinions) -> Iterator[Finding]:
    """For each layer, the seats that pick one position whichever response stands there."""
    for layer in opinions.layers:
        seats = np.flatnonzero(opinions.in_layer(layer)).tolist()
        leanings = [leaning for seat in seats if (leaning := _leaning(opinions, seat))]
        if leanings:
            (share, place, name), *others = sorted(leanings, reverse=True)
            where = f"In layer {layer}, " if len(opinions.layers) > 1 else ""
            named = [other for _, _, other in others[:_MOST_NAMED]]
            if unnamed := len(others) - len(named):
                named.append(f"{unnamed} more")
            verb = "follows" if len(others) == 1 else "follow"
            also = f" ({listed(named)} also {verb} position)"
            remedy = "a smaller judge.depth" if layer > 1 else "a stronger model"
            text = (
                f"{where}{name if where else f'The judge {name!r}'} picks whichever response is "
                f"shown {place} on {share:.0%} of the pairs{also if others else ''}; try {remedy} "
                "or other prompts."
            )
            yield Finding(check="position", value=share, text=text)


def alike(opinions: Opinions) -> Iterator[Finding]:
    """The effective number is the participation ratio of the seats' correlations."""
    columns = opinions.by_seat
    if len({seat.judge for seat in opinions.seats}) < 2:
        return
    typical = _typical_correlation(columns)
    questions = opinions.questions(np.isfinite(columns).all(axis=1))
    if least_correlation(typical, questions) > ALIKE and not _errors_differ(opinions):
        count = len(opinions.seats)
        worth = count / (1 + (count - 1) * typical**2)
        noun = "neurons" if opinions.seats[0].judge.startswith("neuron") else "judges"
        text = (
            f"The {count} {noun} are so alike that they are worth {worth:.1f} independent ones; "
            "try fewer, or ones that know different things, such as a second model."
        )
        yield Finding(check="alike", value=worth, text=text)


def copying(opinions: Opinions) -> Iterator[Finding]:
    """A layer whose opinions follow the last one's, or whose written scores repeat them."""
    for earlier, layer in pairwise(opinions.layers):
        before, after = opinions.mean(earlier), opinions.mean(layer)
        questions = opinions.questions(np.isfinite(before + after))
        follows, repeats = correlation(before, after), _repeated_scores(opinions, earlier, layer)
        if least_share(repeats, questions) > REPEATED_SCORES:
            value, evidence = repeats, f"{repeats:.0%} of its reviews repeat a pair of scores"
        elif least_correlation(follows, questions) > COPIED:
            value, evidence = follows, f"their opinions correlate at {follows:.2f}"
        else:
            continue
        if not correlation(after, opinions.labels) > _NEARLY_ALWAYS_RIGHT:
            text = (
                f"Layer {layer} copies layer {earlier}: {evidence}; try judge.depth={earlier}, "
                "which costs less."
            )
            yield Finding(check="copying", value=value, text=text)


def same_roles(items: Sequence[AnyItem], reviews: Sequence[Review]) -> Iterator[Finding]:
    first = {r.pair_id: r.role for r in reviews if r.role and r.seat == ("neuron 1", 1)}
    names = Counter(name_in(role).casefold() for role in first.values())
    questions = len({item.cluster for item in items if item.id in first})
    for _, times in names.most_common(1):
        if least_share(share := times / len(first), questions) > SAME_ROLE:
            # The role goes unnamed: it may quote a private text, and metrics are shared.
            text = (
                f"The first generated role is the same on {share:.0%} of the items; try "
                "roles=fixed, which saves that call, or a roles prompt without an example."
            )
            yield Finding(check="same_roles", value=share, text=text)


def _leaning(opinions: Opinions, seat: int) -> tuple[float, str, str] | None:
    votes = opinions.votes[:, seat]
    complete = np.isfinite(votes).all(axis=1)
    for place, picks in (("first", (1, -1)), ("second", (-1, 1))):
        share = float((votes[complete] == picks).all(axis=1).sum() / max(1, complete.sum()))
        if least_share(share, opinions.questions(complete)) > SAME_POSITION:
            return share, place, opinions.seats[seat].judge
    return None


def _typical_correlation(columns: Floats) -> float:
    """The root of the mean square. A seat that never varies is like no other."""
    correlations = np.nan_to_num([correlation(*both) for both in combinations(columns.T, 2)])
    return sqrt(np.mean(np.square(correlations)))


def _errors_differ(opinions: Opinions) -> bool:
    """Good judges agree by being right, so labels can clear them: compare items of one label."""
    labelled = np.isfinite(opinions.labels) & np.isfinite(opinions.by_seat).all(axis=1)
    columns, labels = opinions.by_seat[labelled], opinions.labels[labelled]
    if opinions.questions(labelled) < FEWEST_QUESTIONS or not labels.std():
        return False
    slopes, offsets = np.polyfit(labels, columns, 1)
    errors = columns - np.outer(labels, slopes) - offsets
    return _typical_correlation(errors) < _SHARED_ERRORS


def _repeated_scores(opinions: Opinions, earlier: int, layer: int) -> float:
    before, after = (
        opinions.scores[:, opinions.in_layer(number)].reshape(len(opinions.scores), -1, 2)
        for number in (earlier, layer)
    )
    repeats = (after[:, :, None] == before[:, None]).all(axis=3).any(axis=2)
    return float(repeats.sum() / max(1, np.isfinite(after[..., 0]).sum()))
