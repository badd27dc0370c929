"""Made-up judges and labels whose truth is known. No model is involved."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from widedeep.errors import require
from widedeep.panels.fitting import joint_table
from widedeep.panels.vote_matrix import Indices, Mask, Votes, squared_errors
from widedeep.records import Seat
from widedeep.stats.intervals import Floats

STRUCTURES = ("additive", "mixed", "parity")
JUDGES = 7
LABEL_NOISE = 0.05
_WEIGHTS = np.linspace(1.5, 0.3, JUDGES)
_SPLITS, _TEST_PAIRS = 30, 1000


def synthetic_votes(structure: str, pairs: int, seed: int) -> Votes:
    """Seven judges vote by a fair coin, the label follows from their votes, and 5% are flipped.

    An additive label is drawn from a weighted sum of the votes, and a parity label is the product
    of the first six. Under `mixed`, the seventh vote says which of the two rules a pair follows.
    """
    random = np.random.default_rng(seed)
    margins = random.choice([-1.0, 1.0], (pairs, JUDGES))
    additive = np.sign(margins @ _WEIGHTS + random.logistic(size=pairs))
    parity = margins[:, :6].prod(axis=1)
    mixed = np.where(margins[:, 6] > 0, additive, parity)
    labels = {"additive": additive, "mixed": mixed, "parity": parity}[structure]
    flips = np.where(random.random(pairs) < LABEL_NOISE, -1, 1)
    seats = tuple(Seat(f"synthetic {number}", 1) for number in range(1, JUDGES + 1))
    return Votes(seats, margins, labels * flips, np.arange(pairs))


def parity_table_mse(labels: int, seed: int = 0) -> float:
    """The test MSE of all seven judges' joint table on six-way parity, as a mean of 30 draws."""
    require(labels > 0, "A table needs at least one label.")
    errors = []
    for draw in range(seed * _SPLITS, (seed + 1) * _SPLITS):
        votes = synthetic_votes("parity", labels + _TEST_PAIRS, draw)
        calibration, test = map(votes.rows, np.split(np.arange(len(votes)), [labels]))
        errors.append(squared_errors(joint_table(calibration).score(test.margins), test.labels))
    return float(np.mean(errors))


class World(NamedTuple):
    """Pairs whose every label is known."""

    questions: Indices
    signal: Floats
    """What the judge gives: a confidence, or a predicted win."""
    truth: Floats
    """What people give: whether the verdict is right, or the win."""

    def resampled(self, random: Generator) -> "World":
        """As many questions, drawn anew from these. The true mean is then this world's."""
        count = int(self.questions.max()) + 1
        rows = [np.flatnonzero(self.questions == q) for q in random.integers(count, size=count)]
        chosen = np.concatenate(rows)
        questions = np.repeat(np.arange(count), [len(part) for part in rows])
        return World(questions, self.signal[chosen], self.truth[chosen])


@dataclass(frozen=True)
class QuestionDesign:
    """Synthetic questions, and how much of a pair's luck its question decides."""

    questions: int
    pairs_each: int
    shared: float
    uneven: bool = False

    def verdicts(self, random: Generator, least: float, most: float) -> World:
        """A judge whose chance of being right rises with its confidence from least to most."""
        questions = self._questions(random)
        confidence = random.random(len(questions))
        chance = least + (most - least) * np.sqrt(confidence)
        return World(questions, confidence, 1.0 * (ndtr(self._luck(questions, random)) < chance))

    def wins(self, random: Generator, rate: float, noise: float) -> World:
        """A model that truly wins at `rate`, before a judge that is noisy and favours it."""
        questions = self._questions(random)
        lead = self._luck(questions, random) + ndtri(rate)
        seen = lead + noise * (1 + self._luck(questions, random))
        return World(questions, 1.0 * (seen > 0), 1.0 * (lead > 0))

    def _questions(self, random: Generator) -> Indices:
        uneven = random.geometric(1 / self.pairs_each, self.questions)
        return np.repeat(np.arange(self.questions), uneven if self.uneven else self.pairs_each)

    def _luck(self, questions: Indices, random: Generator) -> Floats:
        of_question = self.shared**0.5 * random.normal(size=self.questions)[questions]
        return np.asarray(
            of_question + (1 - self.shared) ** 0.5 * random.normal(size=len(questions))
        )


@dataclass(frozen=True)
class Labelling:
    """About `labels` labels, on random pairs or on all the pairs of random questions."""

    labels: int
    whole_questions: bool

    def draw(self, world: World, random: Generator) -> Mask:
        units = world.questions if self.whole_questions else np.arange(len(world.questions))
        count = int(units.max()) + 1
        return np.asarray(random.permutation(count)[units] < self.labels * count / len(units))
