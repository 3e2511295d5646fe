"""The data sets that the benchmarks share. Every one is seeded."""

import numpy as np


def correlated(rows, columns, rho, rng):
    """Columns of unit variance whose correlation is rho to the power of their distance."""
    X = rng.standard_normal((rows, columns))
    for j in range(1, columns):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    return X


def respond(X, rng, noise=None, effects=10):
    """A response with a few standard normal effects and unit noise."""
    coef = np.zeros(X.shape[1])
    coef[rng.choice(X.shape[1], effects, replace=False)] = rng.standard_normal(effects)
    return X @ coef + (noise or rng.standard_normal)(len(X))


def synthetic(rows, columns, rho=0.5, seed=0):
    rng = np.random.default_rng(seed)
    X = correlated(rows, columns, rho, rng)
    return X, respond(X, rng)


def factors(rows, columns, seed=1):
    """Five shared factors behind the columns, whose units span six orders of magnitude."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 5)) @ rng.standard_normal((5, columns))
    X = (X + rng.standard_normal((rows, columns))) / np.sqrt(6)
    y = 1000 * respond(X, rng) + 50_000
    return (X + 10) * 10 ** rng.uniform(-3, 3, columns), y


def heavy_tailed(rows, columns, rho=0.5, seed=0):
    """As `synthetic`, with noise from Student's t on four degrees of freedom."""
    rng = np.random.default_rng(seed)
    X = correlated(rows, columns, rho, rng)
    return X, respond(X, rng, lambda n: rng.standard_t(4, n))


def diabetes():
    from sklearn.datasets import load_diabetes

    return load_diabetes(return_X_y=True, scaled=False)


WORKLOADS = {
    "small": diabetes,
    "tall": lambda: synthetic(100_000, 50, 0.7),
    "mid": lambda: synthetic(5_000, 200, 0.9),
    "wide": lambda: synthetic(100, 1_000, 0.5),
    "small-factors": lambda: factors(300, 20),
    "tall-factors": lambda: factors(150_000, 30),
    "mid-factors": lambda: factors(3_000, 300),
    "wide-factors": lambda: factors(80, 600),
    "heavy-tailed": lambda: heavy_tailed(5_000, 50),
}
