"""Fitting Bradley-Terry strengths: P(a wins) = sigmoid(a's strength - b's + style terms).

Newton's method on counts. A bootstrap refits hundreds of times with new weights, and a general
logistic regression spends most of that time on setting up.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widedeep.stats.intervals import Floats

MOST_STEPS = 100
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Games:
    """A row for each kind of game. The parameters are the strengths, then the style terms."""

    models: int
    first: NDArray[np.intp]
    second: NDArray[np.intp]
    score: Floats
    """The first model's: 1, 0, or a half for a tie."""
    style: Floats

    @property
    def parameters(self) -> int:
        return self.models + int(self.style.shape[1])

    def advantage(self, parameters: Floats) -> Floats:
        lead = parameters[self.first] - parameters[self.second]
        return lead + self.style @ parameters[self.models :]

    def by_parameter(self, values: Floats) -> Floats:
        """The transposed design matrix times `values`."""
        size = self.models
        net = np.bincount(self.first, values, size) - np.bincount(self.second, values, size)
        return np.concatenate([net, values @ self.style])

    def curvature(self, weights: Floats) -> Floats:
        size = self.models
        met = np.bincount(self.first * size + self.second, weights, size**2).reshape(size, size)
        met = met + met.T
        matrix = np.zeros((self.parameters, self.parameters))
        matrix[:size, :size] = np.diag(met.sum(axis=1)) - met
        for at, term in enumerate(self.style.T, start=size):
            matrix[at] = matrix[:, at] = self.by_parameter(weights * term)
        return matrix


def with_imaginary_games(games: Games) -> tuple[Games, Floats]:
    """Add rows that keep every parameter finite, and return the weights of those rows.

    Each model gets about one win and one loss, spread over the opponents that it met. Each
    style term gets the same, in a game of one model against itself.
    """
    matchups = np.unique(np.sort([games.first, games.second], axis=0), axis=1)
    opponents = np.bincount(matchups.ravel())
    terms = games.style.shape[1]
    first, second = np.pad(matchups, ((0, 0), (0, terms)))
    style = np.pad(np.eye(terms), ((matchups.shape[1], 0), (0, 0)))
    weights = 1 / np.concatenate([opponents[matchups].min(axis=0), np.ones(terms)])
    extended = Games(
        games.models,
        np.concatenate([games.first, first, first]),
        np.concatenate([games.second, second, second]),
        np.concatenate([games.score, np.ones(len(first)), np.zeros(len(first))]),
        np.concatenate([games.style, style, style]),
    )
    return extended, np.tile(weights, 2)


def fit(games: Games, weights: Floats, start: Floats | None = None) -> Floats:
    """The likeliest parameters, with each row of games played `weights` times."""

    def loss(parameters: Floats) -> float:
        lead = games.advantage(parameters)
        return float(weights @ (np.logaddexp(0, lead) - games.score * lead))

    fitted = np.zeros(games.parameters) if start is None else start
    lowest = loss(fitted)
    for _ in range(MOST_STEPS):
        chance = (1 + np.tanh(games.advantage(fitted) / 2)) / 2
        slope = games.by_parameter(weights * (games.score - chance))
        curvature = games.curvature(weights * chance * (1 - chance))
        # Only differences of strength matter, so the curvature alone has no inverse.
        step = np.linalg.solve(curvature + TOLERANCE * np.eye(len(fitted)), slope)
        if step @ slope < TOLERANCE:
            return fitted + step
        while (reached := loss(fitted + step)) > lowest:
            step /= 2
        fitted, lowest = fitted + step, reached
    return fitted
