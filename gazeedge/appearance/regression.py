"""Bayesian linear regression that learns, from its own evidence, how much each group of features matters."""

import numpy as np
from msgspec import Struct

PRIOR_COUNT = 1.0  # the first guess of each variance counts as this many observations


class Posterior(Struct, frozen=True):
    """A Gaussian over the weights of the features, for one axis of the screen."""

    weights: np.ndarray
    covariance: np.ndarray
    group_variances: np.ndarray  # for the next fit
    freedom: float  # how many weights the data has fixed

    def variance(self, features: np.ndarray) -> np.ndarray:
        """Of the prediction for each row of `features`, without the labels' noise."""
        return np.maximum(((features @ self.covariance) * features).sum(axis=-1), 0.0)


def solve(
    gram: np.ndarray, moments: np.ndarray, groups: np.ndarray, variances: np.ndarray, first_guess: np.ndarray
) -> Posterior:
    """The posterior, with one step of MacKay's (1992) update to the prior variance of each group's weights.

    `gram` and `moments` are ΦᵀΦ and Φᵀy, with each row divided by its noise. `groups` numbers each feature's group.
    """
    precisions = 1 / variances[groups]
    covariance = np.linalg.inv(gram + np.diag(precisions))
    weights = covariance @ moments
    fixed = np.bincount(groups, 1 - precisions * covariance.diagonal(), len(variances))
    squares = np.bincount(groups, weights**2, len(variances))
    updated = (squares + PRIOR_COUNT * first_guess) / (np.maximum(fixed, 0) + PRIOR_COUNT)
    return Posterior(weights, covariance, updated, float(fixed.sum()))
