"""Gaussian mixtures with diagonal covariances, fitted by expectation-maximisation.

The second layer fits dozens of small ones. Here each step is two matrix products.
"""

import numpy as np

from flowsift.clustering.euclidean import Floats, Matrix, Rows

MOST_STEPS = 50
TOLERANCE = 1e-3  # a gain in log-likelihood, for each row and column, that is too small to pursue


def mixture_components(
    points: Matrix,
    generator: np.random.Generator,
    *,
    most_components: int,
    most_fitted: int,
    variance_floor: float,
) -> Rows:
    """Each row's likeliest component, numbered from 0 with no gaps.

    The count doubles from 1 for as long as BIC improves. The mixture is fitted to at most
    `most_fitted` random rows. `variance_floor`, a share of the mean column variance, is added
    to every variance, since flows hold columns that are constant within a component.
    """
    varying = points[:, (points != points[0]).any(axis=0)].astype(np.float64)
    if not varying.size:
        return np.zeros(len(points), np.int64)
    varying -= varying.mean(axis=0)
    varying /= np.sqrt(np.vecdot(varying, varying).mean() / varying.shape[1])
    terms = np.hstack([np.ones((len(points), 1)), varying, varying**2])
    sample = terms[generator.permutation(len(terms))[:most_fitted]]
    best_bic, best, count = np.inf, np.zeros((1, terms.shape[1])), 1
    while count <= min(most_components, len(sample)):
        coefficients, likelihood = _fit(sample, count, variance_floor, generator)
        bic = (coefficients.size - 1) * np.log(len(sample)) - 2 * likelihood
        if bic >= best_bic:
            break
        best_bic, best, count = bic, coefficients, 2 * count
    return np.unique((terms @ best.T).argmax(axis=1), return_inverse=True)[1]


def _fit(
    terms: Floats, count: int, floor: float, generator: np.random.Generator
) -> tuple[Floats, float]:
    """The log-likelihood, after the [component, term] factors that turn `terms` into log-densities.

    A row's terms are 1, its values and their squares.
    """
    width = terms.shape[1] // 2
    shares = _first_shares(terms[:, 1 : width + 1], count, generator)
    likelihood = -np.inf
    for _ in range(MOST_STEPS):
        sums = shares @ terms
        sums = sums[sums[:, 0] > 1e-6]
        means, squares = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
        variances = np.maximum(squares - means**2, 0) + floor
        spread = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1, keepdims=True)
        constant = np.log(sums[:, :1] / len(terms)) - spread / 2
        coefficients = np.hstack([constant, means / variances, -0.5 / variances])

        densities = coefficients @ terms.T
        highest = densities.max(axis=0)
        shares = np.exp(np.maximum(densities - highest, -50))  # underflow is slow
        totals = shares.sum(axis=0)
        shares /= totals
        before, likelihood = likelihood, float((highest + np.log(totals)).sum())
        if likelihood - before < TOLERANCE * len(terms) * width:
            break
    return coefficients, likelihood


def _first_shares(values: Floats, count: int, generator: np.random.Generator) -> Floats:
    """[component, row]: each row wholly with the nearest of `count` k-means++ seeds."""
    norms = np.vecdot(values, values)
    nearest, home = np.full(len(values), np.inf), np.zeros(len(values), np.int64)
    odds = np.ones(len(values))
    for component in range(count):
        running = odds.cumsum()
        seed = np.searchsorted(running, generator.random() * running[-1])
        gaps = np.maximum(norms + norms[seed] - 2 * (values @ values[seed]), 0)
        home[gaps < nearest] = component
        odds = nearest = np.minimum(nearest, gaps)
    return np.equal.outer(np.arange(count), home).astype(np.float64)
