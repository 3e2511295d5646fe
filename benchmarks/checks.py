"""How often bl.check raises a false alarm or finds a planted fault, and how long checks take.

python benchmarks/checks.py [alarms] [faults] [times]
"""

import sys
import time
import tracemalloc
import warnings
from collections import Counter

import numpy as np
from workloads import correlated, synthetic

import bayeslin as bl


def clean(rows, columns, rng):
    """Columns, the true mean and unit noise."""
    X = correlated(rows, columns, 0.5, rng)
    return X, X[:, :3] @ [1.0, -0.7, 0.5][:columns], rng.standard_normal(rows)


def plain(rows, columns, **settings):
    def make(rng):
        X, mean, noise = clean(rows, columns, rng)
        return bl.fit(X, mean + noise, **settings)

    return make


def weighted(rng):
    (X, mean, noise), weights = clean(200, 5, rng), rng.lognormal(0, 1, 200)
    return bl.fit(X, mean + noise / np.sqrt(weights), weights=weights)


def skewed_columns(rng):
    X = np.column_stack([rng.lognormal(0, 1, (200, 3)), rng.random((200, 5)) < 0.03])
    return bl.fit(X, X.sum(axis=1) + rng.standard_normal(200))


def heavy(rng):
    X, mean, _ = clean(300, 5, rng)
    return bl.fit(X, mean + rng.standard_t(4, 300), likelihood="student_t", method="mle")


def curve(rng):
    t = np.sort(rng.uniform(0, 10, 100))
    return bl.fit(t, np.sin(t) + rng.normal(0, 0.3, 100), prior="gp")


def slightly_wrong(rng):
    """Every assumption fails, by too little to matter."""
    X, mean, _ = clean(1_000_000, 3, rng)
    noise = rng.standard_t(30, len(X)) * np.exp(0.02 * X[:, 1])
    return bl.fit(X, mean + 0.02 * X[:, 0] ** 2 + noise + 0.02 * np.roll(noise, 1))


CLEAN = {
    "12 x 1": (plain(12, 1), 300),
    "30 x 3": (plain(30, 3), 300),
    "40 x 25": (plain(40, 25), 200),
    "500 x 10": (plain(500, 10), 200),
    "5,000 x 20": (plain(5000, 20), 50),
    "100,000 x 10": (plain(100_000, 10), 20),
    "100 x 90": (plain(100, 90), 100),
    "100 x 1,000": (plain(100, 1000), 300),
    "100 x 300, lasso mode": (plain(100, 300, prior="laplace", method="map"), 60),
    "200 x 5, a far too strong prior": (plain(200, 5, prior=bl.Normal(penalty=1e4)), 200),
    "200 x 5, weighted": (weighted, 200),
    "200 x 8, skewed and rare columns": (skewed_columns, 200),
    "300 x 5, Student-t noise and likelihood": (heavy, 100),
    "300 x 5, Huber likelihood": (plain(300, 5, likelihood="huber", method="mle"), 100),
    "100 x 1, Gaussian process": (curve, 100),
    "1,000,000 x 3, every assumption slightly wrong": (slightly_wrong, 5),
}


def autoregressive(noise, rho):
    return np.convolve(noise, rho ** np.arange(30))[: len(noise)]


def with_twin(X, noise, rng):
    X[:, 4] = X[:, 3] + 0.15 * rng.standard_normal(len(X))
    return noise


# Each takes the columns and unit noise, and gives what is added to the true mean.
FAULTS = {
    "0.5 x^2": ("linearity", lambda X, e, rng: e + 0.5 * X[:, 0] ** 2),
    "0.6 x z": ("linearity", lambda X, e, rng: e + 0.6 * X[:, 0] * X[:, 2]),
    "autocorrelation 0.5": ("independence", lambda X, e, rng: autoregressive(e, 0.5)),
    "Student-t noise, df 3": ("normality", lambda X, e, rng: rng.standard_t(3, len(e))),
    "exponential noise": ("normality", lambda X, e, rng: rng.exponential(size=len(e))),
    "sd exp(x / 2)": ("homoscedasticity", lambda X, e, rng: e * np.exp(X[:, 1] / 2)),
    "two columns correlated 0.99": ("collinearity", with_twin),
    "3 rows moved 8 sd": (
        "outliers",
        lambda X, e, rng: e + 8 * (rng.permutation(len(e)) < 3),
    ),
}
FAULT_SIZES = {100: 100, 500: 50, 20_000: 5}  # rows, and runs


def alarms():
    print("| Clean data | Runs | Any flag | Target | Which |\n|---|---|---|---|---|")
    for name, (make, runs) in CLEAN.items():
        found = [bl.check(make(np.random.default_rng(seed))).flagged for seed in range(runs)]
        which = ", ".join(f"{k} {n}" for k, n in Counter(f for s in found for f in s).most_common())
        print(f"| {name} | {runs} | {np.mean(list(map(bool, found))):.1%} | 10% | {which} |")


def faults():
    sizes = " | ".join(f"{rows:,} x 5 ({runs} runs)" for rows, runs in FAULT_SIZES.items())
    print(f"| Planted fault | Flag | {sizes} |\n|---|---|" + "---|" * len(FAULT_SIZES))
    for name, (flag, plant) in FAULTS.items():
        rates = []
        for rows, runs in FAULT_SIZES.items():
            hits = 0
            for rng in map(np.random.default_rng, range(runs)):
                X, mean, noise = clean(rows, 5, rng)
                hits += flag in bl.check(bl.fit(X, mean + plant(X, noise, rng))).flagged
            rates.append(f"{hits / runs:.0%}")
        print(f"| {name} | {flag} | {' | '.join(rates)} |")


def times():
    tasks = {
        "check": lambda fit, other: bl.check(fit),
        "loo": lambda fit, other: bl.loo(fit),
        "compare, 2 fits": lambda fit, other: bl.compare({"a": fit, "b": other}),
        "sensitivity": lambda fit, other: bl.sensitivity(fit),
        "prior_predictive": lambda fit, other: bl.prior_predictive(fit),
        "compare_ols": lambda fit, other: bl.compare_ols(fit),
    }
    sizes = [(500, 10), (100_000, 50), (100, 1000)]
    priors = ("normal", bl.Normal(penalty=30))
    fits = [[bl.fit(*synthetic(*size), prior=prior) for prior in priors] for size in sizes]
    heads = " | ".join(f"{rows:,} x {columns:,}" for rows, columns in sizes)
    print(f"| Seconds | {heads} | Target | Peak MB at 100,000 rows |\n|---|---|---|---|---|---|")
    for name, task in tasks.items():
        task(*fits[0])  # imports
        seconds = []
        for pair in fits:
            start = time.perf_counter()
            task(*pair)
            seconds.append(f"{time.perf_counter() - start:.2f}")
        tracemalloc.start()
        task(*fits[1])
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"| {name} | {' | '.join(seconds)} | a few | {peak:.0f} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore", bl.ConvergenceWarning)
    parts = {"alarms": alarms, "faults": faults, "times": times}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
