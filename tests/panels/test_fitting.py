from dataclasses import replace

import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import cohen_kappa_score
from sklearn.preprocessing import PolynomialFeatures

from support.panels import noisy_judges
from widedeep.panels import fitting
from widedeep.panels.fitted_panel import predict
from widedeep.panels.held_out import best_single, net_votes
from widedeep.panels.selection import best_first, greedy
from widedeep.panels.vote_matrix import Votes, kappa
from widedeep.records import Pair, Review, Seat
from widedeep.research.studies.synthetic import parity_table_mse

NAN = np.nan
VOTES = noisy_judges([0.6, 0.9, 0.3, 0.75], pairs=120)


def table(margins, labels):
    seats = tuple(Seat(f"j{n}", 1) for n in range(len(margins[0])))
    return Votes(seats, np.array(margins, float), np.array(labels, float), np.arange(len(labels)))


def mirrored(votes):
    return np.vstack([votes.margins, -votes.margins]), np.r_[votes.labels, -votes.labels]


def test_ridge_and_its_curve_are_scikit_learns_on_the_votes_and_their_mirror_images():
    margins, labels = mirrored(VOTES)
    theirs = Ridge(alpha=2 * fitting.RIDGE_PENALTY).fit(margins, labels)
    curve = IsotonicRegression().fit_transform(theirs.predict(margins), labels)
    ours = fitting.ridge(VOTES)
    assert ours.weights == pytest.approx(theirs.coef_)
    assert predict(ours, margins) == pytest.approx(curve, abs=1e-6)


def test_logistic_with_products_is_scikit_learns():
    features = PolynomialFeatures(interaction_only=True).fit_transform(VOTES.margins)
    theirs = LogisticRegression(C=1 / fitting.LOGISTIC_PENALTY, fit_intercept=False, tol=1e-8)
    chances = theirs.fit(features, VOTES.labels).predict_proba(features)[:, 1]
    ours = fitting.logistic(VOTES, with_products=True)
    assert predict(ours, VOTES.margins) == pytest.approx(2 * chances - 1, abs=1e-3)


def test_kappa_is_scikit_learns_on_the_pairs_with_a_verdict():
    verdicts, labels = np.array([1, 0, -1, NAN, 1, -1, 0]), np.array([1, 0, 1, 1, -1, -1, -1])
    judged = ~np.isnan(verdicts)
    assert kappa(verdicts, labels) == pytest.approx(
        cohen_kappa_score(verdicts[judged], labels[judged])
    )


def test_one_coin_weighs_log_odds_and_counts_neither_ties_nor_gaps():
    votes = table([[1, -1], [1, -1], [1, NAN], [0, -1], [1, 1]], [1, 1, 1, 1, 0])
    assert fitting.one_coin(votes).weights == pytest.approx([np.log(4), -np.log(4)])


def test_a_table_smooths_its_cells_and_an_unseen_pattern_gets_the_mean_or_backs_off():
    votes = table([[1, 1], [1, 1], [1, 0], [-1, NAN]], [1, 1, 1, -1])
    new = np.array([[1, 1], [1, -1], [-1, NAN], [-1, 0]])
    plain, backing_off = fitting.joint_table(votes), fitting.joint_table(votes, back_off=True)
    assert plain.score(new) == pytest.approx([2.25 / 2.5, 0.5, -0.75 / 1.5, 0.5])
    assert backing_off.score(new) == pytest.approx([2.25 / 2.5, 3.25 / 3.5, -0.5, -0.5])
    assert plain.unseen_share(new) == 0.5


@pytest.mark.parametrize("family", ["mean", "vote", "one_coin", "logistic", "ridge"])
def test_a_mirrored_pair_gets_the_mirrored_prediction(family):
    model = fitting.FAMILIES[family].fit(VOTES)
    assert predict(model, -VOTES.margins) == pytest.approx(-predict(model, VOTES.margins))


@pytest.mark.parametrize("family", fitting.FAMILIES)
def test_every_family_survives_a_silent_judge_and_leaves_a_silent_pair_unjudged(family):
    margins = VOTES.margins.copy()
    margins[:, 0] = margins[0] = NAN
    votes = replace(VOTES, margins=margins)
    verdicts = fitting.fit(votes, list(votes.seats), family).verdicts(votes)
    assert np.isnan(verdicts[0])
    assert not np.isnan(verdicts[1:]).any()


def test_a_missing_vote_is_not_a_tie():
    model = fitting.mean(table([[1, 1], [-1, -1]], [1, -1]))
    assert model.score(np.array([[1, NAN], [1, 0]])) == pytest.approx([1, 0.5])


def test_small_gaps_in_score_weigh_as_much_as_whole_votes():
    shrunk = replace(VOTES, margins=VOTES.margins * [1, 1 / 9, 1, 1])
    assert fitting.ridge(shrunk).score(shrunk.margins) == pytest.approx(
        fitting.ridge(VOTES).score(VOTES.margins)
    )
    assert best_first(shrunk) == best_first(VOTES) == [VOTES.seats[at] for at in (1, 3, 0, 2)]


def test_the_greedy_path_passes_over_a_copy_of_the_best_judge():
    votes = noisy_judges([0.85, 0.5, 0.8, 0.8], pairs=600)
    votes.margins[:, 1] = votes.margins[:, 0]
    votes.margins[votes.margins[:, 0] != votes.labels, :2] = 0
    assert best_first(votes)[:2] == list(votes.seats[:2])
    assert greedy(votes)[1] in votes.seats[2:4]


def test_a_seat_that_lost_an_order_has_no_vote_in_the_table():
    pairs = [Pair("q", "x", "y", id="1", label="tie"), Pair("q", "x", "z", id="2")]
    reviews = [
        Review("1", "j", "ab", scores=(10, 1), vote="a"),
        Review("1", "j", "ba", scores=(5, 5), vote="tie"),
        Review("2", "j", "ab", vote="a"),
        Review("2", "j", "ba", status="unreadable"),
    ]
    votes = Votes.from_reviews(pairs, reviews)
    np.testing.assert_equal(votes.margins, [[0.5], [NAN]])
    np.testing.assert_equal(votes.labels, [0, NAN])
    np.testing.assert_equal(net_votes(votes), [1, NAN])


def test_a_judge_that_seldom_answers_is_not_the_best_single_one():
    votes = noisy_judges([1.0, 0.8])
    votes.margins[10:, 0] = NAN
    assert best_single(votes).judge == "j1"


@pytest.mark.parametrize("ratings", [[2, 3], [3, 2]])
def test_of_raters_who_are_equally_close_the_first_is_best_whatever_the_rounding(ratings):
    votes = replace(table([ratings, ratings], [4 / 3, 11 / 3]), pairwise=False)
    assert best_single(votes).judge == "j0"


def test_the_table_learns_parity_as_labels_grow():
    assert parity_table_mse(16) > 0.22
    assert 0.0475 < parity_table_mse(512) < 0.08  # 5% of flipped labels allow no less.
