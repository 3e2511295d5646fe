"""Time the closed forms, the mode and the path beside scikit-learn, at equal accuracy.

Run as `python benchmarks/estimates.py`, or name some rows: `python benchmarks/estimates.py path`.
Each time is the best of a few runs, from arrays in memory to the answer. Where the work is
iterative, scikit-learn gets the loosest tolerance at which its coefficients are within 1e-6 of
its own tight solution, and its time at its default tolerance is shown too.
"""

import sys
import time
import warnings
from timeit import repeat

import numpy as np
from sklearn import linear_model as sk
from sklearn.model_selection import KFold
from workloads import diabetes, synthetic

import bayeslin as bl

ACCURACY = 1e-6
TOLERANCES = 10.0 ** -np.arange(4, 13)
SIZES = {"tall": (100_000, 200), "wide": (500, 5_000)}


def seconds(*works):
    """The best time of each. They take turns, so that a slow spell of the machine hits all."""
    best = np.full(len(works), np.inf)
    for _ in range(3):
        for at, work in enumerate(works):
            if not 2 < best[at] < np.inf:
                time.sleep(0.2)  # the threads of the other's BLAS spin for a while
                times = repeat(work, number=1, repeat=5 if best[at] < 0.3 else 1)
                best[at] = min(best[at], *times)
    return best


def loosest(solve, ours):
    """The peer's tolerance for the accuracy that we must reach too."""
    tight = solve(1e-12)
    assert np.abs(ours - tight).max() < ACCURACY
    return next(tol for tol in TOLERANCES if np.abs(solve(tol) - tight).max() < ACCURACY)


def least_squares(X, y):
    ours, peer = bl.fit(X, y, method="ols"), sk.LinearRegression().fit(X, y)
    assert np.abs(ours.coef - peer.coef_).max() < ACCURACY
    return lambda: bl.fit(X, y, method="ols").coef_sd, lambda: peer.fit(X, y)


def learned_ridge(X, y):
    return lambda: bl.fit(X, y).coef_sd, lambda: sk.BayesianRidge().fit(X, y)


def lasso(X, y):
    alpha = 0.05 * np.abs((y - y.mean()) @ X).max() / len(y)
    prior = bl.Laplace(penalty=alpha * len(y))

    def ours():
        return bl.fit(X, y, prior=prior, method="map", standardize=False).coef

    def peer(tol=1e-4):
        return sk.Lasso(alpha, tol=tol, max_iter=100_000).fit(X, y).coef_

    tol = loosest(peer, ours())
    return ours, lambda: peer(tol), peer


def path(X, y):
    """Both get the same 100 penalties, and five shuffled folds."""
    found = bl.path(X, y, standardize=False)
    alphas, centred = found.penalties / len(y), np.asfortranarray(X - X.mean(axis=0))

    def whole_path(tol):
        return sk.lasso_path(centred, y - y.mean(), alphas=alphas, tol=tol, max_iter=10**5)[1].T

    def peer(tol=1e-4):
        folds = KFold(5, shuffle=True, random_state=0)
        return sk.LassoCV(alphas=alphas, cv=folds, tol=tol, max_iter=10**5).fit(X, y)

    tol = loosest(whole_path, found.coef)
    return lambda: bl.path(X, y, cv=5, standardize=False).best, lambda: peer(tol), peer


ROWS = [
    ("ols with its errors", "tall", "LinearRegression", least_squares, 2, 5),
    ("fit with coef_sd", "tall", "BayesianRidge", learned_ridge, 4, 10),
    ("fit with coef_sd", "wide", "BayesianRidge", learned_ridge, 4, 10),
    ("path, cv=5", "tall", "LassoCV", path, 3, 6),
    ("path, cv=5", "wide", "LassoCV", path, 1, 2),
    ("one lasso by map", "tall", "Lasso", lasso, 1, 2),
    ("one lasso by map", "wide", "Lasso", lasso, 1, 2),
]


def main(words):
    warnings.simplefilter("error", bl.ConvergenceWarning)
    data = {size: synthetic(*shape) for size, shape in SIZES.items()}
    print("| Work | Data | bayeslin | Peer | Its time | By default | Ratio | Must reach | Aim |")
    print("|---|---|---|---|---|---|---|---|---|")
    for work, size, name, prepare, must, aim in ROWS:
        if words and not any(word in f"{work} {size}" for word in words):
            continue
        ours, peer, *default = seconds(*prepare(*data[size]))
        shape, loose = "{:,} x {:,}".format(*SIZES[size]), f"{default[0]:.3f} s" if default else ""
        print(
            f"| {work} | {shape} | {ours:.3f} s | {name} | {peer:.3f} s | {loose} "
            f"| {peer / ours:.1f}x | {must}x | {aim}x |",
            flush=True,
        )
    if not words or "small" in words:
        X, y = diabetes()
        print("\n| On diabetes, 442 x 10, repeated | Time |\n|---|---|")
        small = {
            "`bl.fit(X, y)` with `coef_sd`": lambda: bl.fit(X, y).coef_sd,
            "lasso by `map`": lambda: bl.fit(X, y, prior="laplace", method="map"),
            "lasso by `svi`": lambda: bl.fit(X, y, prior="laplace", method="svi"),
        }
        for name, work in small.items():
            print(f"| {name} | {1000 * seconds(work)[0]:.1f} ms |")


if __name__ == "__main__":
    main(sys.argv[1:])
