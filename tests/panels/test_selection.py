from dataclasses import replace

import numpy as np
import pytest

from support.panels import noisy_judges
from widedeep.errors import InputError
from widedeep.panels.costs import Cost, Costs
from widedeep.panels.held_out import Trial, measure, net_votes
from widedeep.panels.selection import Search, _adaptive_panel, select_panel
from widedeep.panels.vote_matrix import Votes, folds, hold_out, kappa, squared_errors
from widedeep.records import Seat
from widedeep.research.studies.synthetic import synthetic_votes


def priced(votes, *dollars, **options):
    each = {seat: Cost(usd, 1000) for seat, usd in zip(votes.seats, dollars, strict=True)}
    return Search(Costs(each), **options)


def measured(votes, labels, seed=0):
    search = Search(Costs.equal(votes.seats), seed=seed)
    spent, spare = hold_out(votes, labels, seed)
    selection = select_panel(spent, search)
    return selection, measure(Trial(selection, spent, spare), votes, search)


def judges(panel):
    return [seat.judge for seat in panel.members]


def test_splits_keep_questions_whole_and_spend_exactly_the_budget():
    votes = noisy_judges([0.8], pairs=200, per_question=5)
    votes.labels[::4] = np.nan
    spent, test = hold_out(votes, 33, seed=1)
    assert spent.is_labelled.sum() == 33
    assert test.is_labelled.all()
    assert len(test) >= 70
    assert not set(spent.clusters) & set(test.clusters)

    left_out = list(folds(votes, seed=1))
    assert (np.sum(left_out, axis=0) == 1).all()
    assert sum(len(set(votes.clusters[rows])) for rows in left_out) == 40


def test_changing_the_test_labels_changes_nothing_that_was_fitted():
    votes = noisy_judges([0.85, 0.8, 0.7, 0.3], per_question=2)
    tested = np.isin(votes.clusters, hold_out(votes, 80, seed=3)[1].clusters)
    flipped = replace(votes, labels=np.where(tested, -votes.labels, votes.labels))

    (chosen, before), (again, after) = measured(votes, 80, seed=3), measured(flipped, 80, seed=3)
    assert chosen.panel.stop_at
    assert chosen == again
    assert [(o.members, o.cost) for o in before.options] == [
        (o.members, o.cost) for o in after.options
    ]
    assert before.option("panel").kappa.value > 0.6
    assert after.option("panel").kappa.value < -0.6


def test_without_spare_labels_the_figure_is_still_held_out():
    """Eight coins fit 40 labels well, and predict nothing."""
    reported, on_own_labels = [], []
    for seed in range(2):
        votes = noisy_judges([0.5] * 8, pairs=100, seed=seed)
        votes.labels[40:] = np.nan
        (chosen, result), labelled = measured(votes, 100), votes.labelled()
        assert (result.method, result.pairs) == ("cross_validated", 40)
        reported.append(result.option("panel").kappa.value)
        on_own_labels.append(kappa(chosen.panel.verdicts(labelled), labelled.labels))
    assert np.mean(reported) < np.mean(on_own_labels) - 0.1


@pytest.mark.parametrize(("structure", "is_table"), [("parity", True), ("additive", False)])
def test_a_table_is_chosen_for_parity_and_a_scalar_family_for_additive_labels(structure, is_table):
    spent, test = hold_out(synthetic_votes(structure, 1000, seed=0), 500, seed=0)
    panel = select_panel(spent).panel
    assert panel.family.startswith("table") == is_table
    assert kappa(panel.verdicts(test), test.labels) > 0.45


def test_on_a_cold_start_a_lucky_table_does_not_displace_the_default():
    chosen = {
        select_panel(synthetic_votes("parity", 24, seed)).strongest.family for seed in range(3)
    }
    assert chosen == {"one_coin"}


def test_judges_that_add_nothing_are_dropped():
    selection = select_panel(noisy_judges([0.6, 0.95, 0.55, 0.5]))
    assert judges(selection.panel) == ["j1"]
    assert len(selection.instead_of) == 4


def test_of_two_judges_that_the_labels_cannot_tell_apart_the_cheaper_is_picked():
    votes = noisy_judges([0.9, 0.9], pairs=40)
    votes.margins[:, 1] = votes.margins[:, 0]
    assert judges(select_panel(votes, priced(votes, 30, 1)).panel) == ["j1"]
    assert judges(select_panel(votes, priced(votes, 1, 30)).panel) == ["j0"]


def test_judges_that_help_are_kept_unless_the_tolerance_is_raised():
    votes = noisy_judges([0.75] * 5)
    votes.labels[20:] = np.nan
    search = Search(Costs.equal(votes.seats))
    strict, lax = (select_panel(votes, replace(search, tolerance=t)).panel for t in (0, 1))
    assert len(lax.members) < len(strict.members)


def test_a_limit_on_cost_passes_over_the_best_judge():
    votes = noisy_judges([0.97, 0.8, 0.8, 0.8])
    panel = select_panel(votes, priced(votes, 50, 3, 3, 3, max_usd=10)).panel
    assert sorted(judges(panel)) == ["j1", "j2", "j3"]
    with pytest.raises(InputError, match=r"cheapest costs \$3"):
        priced(votes, 50, 3, 3, 3, max_usd=2)


def test_a_later_layer_pays_for_the_layers_before_it_in_its_own_run():
    first, second, later = Seat("n1", 1), Seat("n2", 1), Seat("n1", 2)
    each = dict.fromkeys([Seat("roles", 0), first, second, later, Seat("other", 1)], Cost(1, 2))
    costs = Costs(each, {"roles": "run", "n1": "run", "n2": "run", "other": "elsewhere"})
    assert costs.of([first]) == (2, 4)
    assert costs.of([later]) == (4, 8)
    assert costs.stopping_early([first, later], np.array([1, 2])) == (3.5, 7)


def test_ties_are_a_third_outcome():
    random = np.random.default_rng(0)
    truth = random.uniform(-1, 1, 900)
    margins = np.clip(truth[:, None] + random.normal(0, 0.2, (900, 3)), -1, 1)
    labels = np.sign(truth) * (abs(truth) > 0.35)
    spent, test = hold_out(
        replace(noisy_judges([1] * 3, 900), margins=margins, labels=labels), 200, 0
    )
    panel = select_panel(spent).panel
    assert panel.tie_band > 0
    assert kappa(panel.verdicts(test), test.labels) > 0.75 > kappa(net_votes(test), test.labels)
    assert kappa(panel.stop_early(test)[0], test.labels) > 0.72


def test_numeric_ratings_are_calibrated_to_peoples_scale():
    random = np.random.default_rng(0)
    people = random.uniform(1, 5, 400)
    ratings = {
        "generous": np.clip(3 + people / 3 + random.normal(0, 0.1, 400), 1, 5),
        "careless": random.uniform(1, 5, 400),
    }
    seats, columns = tuple(Seat(name, 1) for name in ratings), np.column_stack([*ratings.values()])
    votes = Votes(seats, (columns - 3) / 2, (people - 3) / 2, np.arange(400), pairwise=False)
    spent, test = hold_out(votes, 100, 0)
    panel = select_panel(spent).panel
    uncalibrated = squared_errors(test.margins[:, 0], test.labels).mean()
    assert judges(panel)[0] == "generous"
    assert squared_errors(panel.predict(test), test.labels).mean() < uncalibrated / 5


def test_stopping_early_asks_the_most_useful_first_and_keeps_the_kappa():
    spent, test = hold_out(noisy_judges([0.7, 0.75, 0.9, 0.8, 0.75], pairs=3000), 600, seed=0)
    panel = select_panel(spent).panel
    verdicts, asked = panel.stop_early(test)
    assert judges(panel)[0] == "j2"
    assert asked.mean() < 0.65 * len(panel.members)
    assert kappa(verdicts, test.labels) > kappa(panel.verdicts(test), test.labels) - 0.04


@pytest.mark.parametrize("seed", range(3))
def test_judges_of_equal_weight_are_asked_in_the_order_given_whatever_the_rounding(seed):
    votes = noisy_judges([0.8] * 4, seed=seed)
    copies = replace(votes, margins=votes.margins[:, [0] * 4])
    panel = _adaptive_panel(copies, list(copies.seats), "ridge", Costs.equal(copies.seats))
    assert judges(panel) == ["j0", "j1", "j2", "j3"]
