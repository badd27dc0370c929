"""From labelled votes to a fitted panel: a family's model, its band for ties and its early stop.

One selection fits about a thousand tiny models, so these are solved directly: scikit-learn's
input checks alone take longer than a fit. The tests hold them to its answers.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from widedeep.panels.fitted_panel import (
    VERDICT_EDGES,
    FittedPanel,
    JointTable,
    Model,
    WeightedSum,
    first_settled,
    patterns,
    products,
)
from widedeep.panels.norms import Norms, centred
from widedeep.panels.vote_matrix import Votes, filled, signs
from widedeep.records import ROUNDING_ERROR, Seat
from widedeep.stats.intervals import Floats

RIDGE_PENALTY = 12.0
LOGISTIC_PENALTY = 0.5
CELL_PRIOR = 0.5
"""How many labels' worth of the overall mean each cell of a table starts with."""
MOST_INTERACTING = 8
"""Products and tables of more members than this would need many thousands of labels."""
STOPPING_REGRET = 0.01
"""The share of pairs that stopping early may be expected to get wrong, beyond the whole panel."""
_THRESHOLDS_TRIED = 100
_NEWTON_STEPS, _NEWTON_TOLERANCE = 30, 1e-2


def mean(votes: Votes, signs_only: bool = False) -> WeightedSum:
    members = len(votes.seats)
    return _with_curve(WeightedSum((1 / members,) * members, signs_only=signs_only), votes)


def one_coin(votes: Votes) -> WeightedSum:
    """Each member is right with a chance of its own, and weighs the log-odds of that chance."""
    agreement = signs(filled(votes.margins)) * signs(votes.labels)[:, None]
    right, wrong = (agreement > 0).sum(axis=0), (agreement < 0).sum(axis=0)
    weights = np.log((right + 1) / (wrong + 1))
    return _with_curve(WeightedSum(tuple(weights.tolist())), votes)


def ridge(votes: Votes, with_products: bool = False) -> WeightedSum:
    features = _features(votes, with_products)
    gram = features.T @ features + _penalty(features, RIDGE_PENALTY, votes.pairwise)
    solution = np.linalg.solve(gram, features.T @ votes.labels).astype(float)
    model = _weighted_sum(solution, votes)
    if votes.pairwise:
        return _with_curve(model, votes)
    # The score is a rating already, and isotonic steps would only add their noise to it.
    reach = float(np.ptp(votes.labels))
    return replace(model, curve=((-reach, reach), (-reach, reach)))


def logistic(votes: Votes, with_products: bool = False) -> WeightedSum:
    """By Newton's method. A tie counts as half a win for each response."""
    features = _features(votes, with_products)
    penalty = _penalty(features, LOGISTIC_PENALTY, votes.pairwise)
    solution = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        predicted = np.tanh(features @ solution / 2)
        slope = features.T @ (votes.labels - predicted) / 2 - penalty @ solution
        step = np.linalg.solve((features.T * (1 - predicted**2)) @ features / 4 + penalty, slope)
        solution += step
        if step @ step < _NEWTON_TOLERANCE**2:
            break
    return _weighted_sum(solution, votes)


def joint_table(votes: Votes, back_off: bool = False) -> JointTable:
    """Never mirrored: a pattern and its mirror image may well share a label, as under parity."""
    edges, members = table_edges(votes), len(votes.seats)
    lengths = range(1, members + 1) if back_off else [members]
    seen = defaultdict(list)
    for pattern, label in zip(patterns(votes.margins, edges), votes.labels.tolist(), strict=True):
        for length in lengths:
            seen[pattern[:length]].append(label)
    overall = float(votes.labels.mean())
    cells = {
        pattern: (sum(labels) + CELL_PRIOR * overall) / (len(labels) + CELL_PRIOR)
        for pattern, labels in seen.items()
    }
    return JointTable({"": overall, **cells}, edges)


def table_edges(votes: Votes) -> tuple[float, float]:
    """Verdicts are three levels already. Ratings are cut into thirds."""
    if votes.pairwise or np.isnan(votes.margins).all():
        return VERDICT_EDGES
    low, high = np.nanquantile(votes.margins, [1 / 3, 2 / 3])
    return float(low), float(high)


class Family(NamedTuple):
    fit: Callable[[Votes], Model]
    description: str
    interacts: bool = False
    """Whether it learns what members say together, which takes far more labels."""
    rates: bool = True
    """Whether it can fit ratings. The others take a label for the chance that one side wins."""


FAMILIES = {
    "mean": Family(mean, "the mean of their votes"),
    "vote": Family(partial(mean, signs_only=True), "one vote each", rates=False),
    "one_coin": Family(one_coin, "votes weighted by each judge's record", rates=False),
    "logistic": Family(logistic, "weights from logistic regression", rates=False),
    "ridge": Family(ridge, "weights from ridge regression"),
    "logistic_products": Family(
        partial(logistic, with_products=True),
        "logistic regression on votes and products",
        interacts=True,
        rates=False,
    ),
    "ridge_products": Family(
        partial(ridge, with_products=True), "ridge regression on votes and products", True
    ),
    "table": Family(joint_table, "a table of vote patterns", True),
    "table_backoff": Family(
        partial(joint_table, back_off=True), "a table of vote patterns, with back-off", True
    ),
}


def families_for(size: int, pairwise: bool = True) -> list[str]:
    return [
        name
        for name, family in FAMILIES.items()
        if (pairwise or family.rates) and (not family.interacts or 1 < size <= MOST_INTERACTING)
    ]


def fit(votes: Votes, members: Sequence[Seat], family: str) -> FittedPanel:
    labelled = votes.labelled().members(members)
    model = FAMILIES[family].fit(centred(labelled))
    norms = None if votes.pairwise else Norms.of(labelled)
    panel = FittedPanel(tuple(members), family, model, norms=norms)
    return replace(panel, tie_band=tie_band_for(panel, votes))


def with_stopping(panel: FittedPanel, votes: Votes) -> FittedPanel:
    """Lower the stopping threshold for as long as the expected extra mistakes stay small."""
    leads = panel.leads(votes.margins_for(panel.members))
    sizes = np.abs(leads[np.abs(leads) > panel.tie_band + 10 * ROUNDING_ERROR])
    if not votes.pairwise or not sizes.size:
        return panel
    in_full, regret = panel.verdicts(votes), regret_against(panel, votes)
    thresholds = np.quantile(sizes, np.linspace(0, 1, _THRESHOLDS_TRIED), method="lower")
    for threshold in np.unique(thresholds)[::-1]:
        sooner = replace(panel, stop_at=float(threshold))
        if regret(first_settled(leads, sooner.settles(leads), in_full)[0]) > STOPPING_REGRET:
            break
        panel = sooner
    return panel


def regret_against(panel: FittedPanel, votes: Votes) -> Callable[[Floats], float]:
    """The share of pairs that other verdicts would get wrong beyond this panel's, by its own odds.

    Changing a verdict that the panel is unsure of costs little. The odds are calibrated on the
    labels and then applied to every pair, so this is far steadier than counting mistakes.
    """
    verdicts, expected = panel.verdicts(votes), _expected_labels(panel, votes)
    tied = verdicts == 0
    ties_right = votes.labels[tied & votes.is_labelled] == 0
    # Calling such a pair for one response would be right half of the times that it is no tie.
    worth_of_tie = max(0.0, 1.5 * ties_right.mean() - 0.5) if ties_right.size else 0.0

    def regret(others: Floats) -> float:
        lost = (filled(verdicts) - filled(others)) * expected / 2
        return float(np.mean(lost + worth_of_tie * (tied & (others != 0))))

    return regret


def _expected_labels(panel: FittedPanel, votes: Votes) -> Floats:
    """Halfway from the panel's curve to a line: on few labels, a curve's flat steps hide losses."""
    scores = filled(panel.scores(votes.margins_for(panel.members)))
    known, labels = scores[votes.is_labelled], votes.labels[votes.is_labelled]
    slope = max(0.0, float(known @ labels)) / (float(known @ known) + ROUNDING_ERROR)
    return (filled(panel.predict(votes)) + np.clip(slope * scores, -1, 1)) / 2


def tie_band_for(panel: FittedPanel, votes: Votes) -> float:
    """Widen the band while the ties that it gains clearly outnumber the wins that it loses."""
    labelled = votes.labelled()
    if not votes.pairwise or labelled.labels.all():
        return 0.0
    scores = filled(panel.scores(labelled.margins_for(panel.members)))
    sides = signs(scores)
    changes = (sides != 0) * ((labelled.labels == 0).astype(float) - (labelled.labels == sides))
    sizes, places = np.unique(np.abs(scores).round(9), return_inverse=True)
    gain = np.cumsum(np.bincount(places, changes))
    safe_gain = gain - np.sqrt(np.cumsum(np.bincount(places, changes**2)))
    widest = int(safe_gain.argmax())
    return float(sizes[widest : widest + 2].mean()) if safe_gain[widest] > 0 else 0.0


def _features(votes: Votes, with_products: bool) -> Floats:
    cast, intercept = filled(votes.margins), np.ones(len(votes))
    if with_products:  # A product is the same in a row's mirror image, which would erase it.
        return np.column_stack([cast, products(cast), intercept])
    # Fitting no intercept is the same as adding every row's mirror image.
    return cast if votes.pairwise else np.column_stack([cast, intercept])


def _penalty(features: Floats, strength: float, pairwise: bool) -> Floats:
    """In each feature's own units, so that a judge who scores 7 to 8 is not shrunk to nothing."""
    reach = np.abs(features).max(axis=0) if pairwise else np.sqrt((features**2).mean(axis=0))
    return np.diag(strength * np.where(reach > ROUNDING_ERROR, reach, 1.0) ** 2)


def _weighted_sum(solution: Floats, votes: Votes) -> WeightedSum:
    weights, members = tuple(solution.tolist()), len(votes.seats)
    *of_products, intercept = weights[members:] or [0.0]
    return WeightedSum(weights[:members], tuple(of_products), intercept)


def _with_curve(model: WeightedSum, votes: Votes) -> WeightedSum:
    """Add the isotonic map from score to label."""
    scores, labels = model.score(votes.margins).round(9), votes.labels
    if votes.pairwise and not model.products:
        scores, labels = np.concatenate([scores, -scores]), np.concatenate([labels, -labels])
    knots = np.unique(scores)
    places = knots.searchsorted(scores)
    counts = np.bincount(places)
    fitted = isotonic_regression(np.bincount(places, labels) / counts, weights=counts).x
    return replace(model, curve=(tuple(knots.tolist()), tuple(fitted.tolist())))
