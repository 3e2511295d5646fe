"""Time each feature through each interface, cold and warm, at three sizes.

python benchmarks/sweep.py [--cpu] [WORD ...]

Words pick the tables (fits, results, estimator, commands) or the rows whose names have them.
Cold is the first call in a new process, with its imports and the loading of any saved fit, and
with compiled code on disk. Warm is the second. `--cpu` counts CPU seconds, for a busy machine.
"""

import os
import sys
import tempfile
import time
import timeit
import warnings
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run
from sklearn import linear_model
from workloads import factors

import bayeslin as bl

SIZES = [(700, 12), (10_000, 30), (100_000, 30)]
GRAM = ("X'X", "X.T @ X")
RIDGE = ("RidgeCV", "linear_model.RidgeCV().fit(X, y)")
LASSO = ("Lasso", "linear_model.Lasso(10).fit(X / X.std(axis=0), y)")
READ = ("read_csv", "pd.read_csv('data.csv')")
DRAWS = ("X times 4,000 draws", "[part @ coef for part in np.array_split(X, len(X) // 250)]")
EXACT, SAMPLED = "fit = bl.load('exact.nc')", "fit = bl.load('sampled.nc')"
PNG = "; import matplotlib.pyplot as plt; plt.savefig('plot.png'); plt.close()"
MODEL = "model = bl.BayesLinRegressor()"


def fit(settings, beside=None):
    return "", f"bl.fit(X, y, {settings})", beside


def command(line, beside=None):
    return "from bayeslin.cli.main import main", f"main({line.split()}, 'b', None, False)", beside


# For each row: what sets it up, what is timed, and the arithmetic or the peer beside it.
TABLES = {
    "fits": {
        "ols": fit("method='ols'", GRAM),
        "conjugate": fit("", RIDGE),
        "lasso, map": fit("prior='lasso', method='map'", LASSO),
        "lasso, svi": fit("prior='lasso', method='svi'"),
        "lasso, nuts": fit("prior='lasso', method='nuts'"),
        "horseshoe, gibbs": fit("prior='horseshoe', method='gibbs'"),
        "Student-t, mle": fit("likelihood='student_t', method='mle'"),
        "GP of one column": ("", "bl.fit(X[:, 0], y, prior=bl.GP(inducing=30))", None),
    },
    "results": {
        "load": ("", EXACT, ("np.load", "np.load('X.npy')")),
        "save": (EXACT, "fit.save('copy.nc')", ("np.save", "np.save('copy.npy', X)")),
        "summary, exact": (EXACT, "fit.summary()", None),
        "summary, sampled": (SAMPLED, "fit.summary()", None),
        "idata": (SAMPLED, "fit.idata", None),
        "predict, exact": (EXACT, "fit.predict(X)", ("X times a covariance", "X @ (X.T @ X)")),
        "predict, sampled": (SAMPLED, "fit.predict(X)", DRAWS),
        "sample, a twentieth of the rows": (SAMPLED, "fit.sample(X[::20])", None),
        "loo, exact": (EXACT, "bl.loo(fit)", None),
        "loo, sampled": (SAMPLED, "bl.loo(fit)", DRAWS),
        "check": (EXACT, "bl.check(fit)", None),
        "plot.predictive": (SAMPLED, "bl.plot.predictive(fit)" + PNG, None),
        "plot.ppc": (SAMPLED, "bl.plot.ppc(fit)" + PNG, None),
        "plot.residuals": (SAMPLED, "bl.plot.residuals(fit)" + PNG, None),
    },
    "estimator": {
        "fit": (MODEL, "model.fit(X, y)", RIDGE),
        "predict with sd": (MODEL + ".fit(X, y)", "model.predict(X, return_std=True)", None),
    },
    "commands": {
        "fit": command("fit data.csv -y y -o copy.nc", READ),
        "predict": command("predict exact.nc data.csv -o out.csv", READ),
        "compare": command("compare exact.nc sampled.nc"),
        "report": command("report sampled.nc -o report.html"),
    },
}
CHILD = """
from time import {clock} as clock
import numpy as np
X, y = np.load("X.npy"), np.load("y.npy")
start = clock()
import bayeslin as bl
{setup}
{work}
cold = clock() - start
{setup}
start = clock()
{work}
print(cold, clock() - start)
"""


def prepare(rows, columns):
    """Write the inputs into this folder, and the compiled code into its cache."""
    X, y = factors(rows, columns, seed=11)
    np.save("X.npy", X), np.save("y.npy", y)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("data.csv", index=False, float_format="%.6g")
    bl.fit(X, y).save("exact.nc")
    bl.fit(X, y, prior="lasso", method="nuts").save("sampled.nc")


def measure(setup, work, clock):
    """Cold and warm seconds. A run that had to compile is repeated."""
    cache = Path(os.environ["BAYESLIN_CACHE"])
    before = set(cache.rglob("*"))
    found = run([sys.executable, "-c", CHILD.format(setup=setup, work=work, clock=clock)])
    if found.failure:
        return found.failure.splitlines()[-1]
    if set(cache.rglob("*")) - before:
        return measure(setup, work, clock)
    return "{:.2f} / {:.3f}".format(*map(float, found.output.split()[-2:]))


def reference(name, work, clock):
    X = np.load("X.npy")
    known = {"X": X, "y": np.load("y.npy"), "coef": np.ones((X.shape[1], 4000))}
    known |= {"np": np, "pd": pd, "linear_model": linear_model}
    return f"{name}: {min(timeit.repeat(work, '', getattr(time, clock), 2, 1, known)):.3f}"


def main(words, clock):
    folders = [Path(f"{rows}") for rows, _ in SIZES]
    for folder, size in zip(folders, SIZES, strict=True):
        folder.mkdir()
        with chdir(folder):
            prepare(*size)
    heads = " | ".join(f"{rows:,} x {columns}" for rows, columns in SIZES)
    for table, rows in TABLES.items():
        names = [n for n in rows if not words or any(w == table or w in n for w in words)]
        if names:
            print(f"\n| {table.title()}: seconds, cold / warm | {heads} | Beside the last, warm |")
            print("|---" * (len(SIZES) + 2) + "|")
        for name in names:
            (setup, work, beside), cells = rows[name], []
            for folder in folders:
                with chdir(folder):
                    cells.append(measure(setup, work, clock))
            with chdir(folders[-1]):
                cells.append(reference(*beside, clock) if beside else "")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["MPLBACKEND"] = "Agg"
    with tempfile.TemporaryDirectory() as home, chdir(home):
        os.environ.setdefault("BAYESLIN_CACHE", str(Path(home, "cache")))
        words = [word for word in sys.argv[1:] if word != "--cpu"]
        main(words, "process_time" if "--cpu" in sys.argv else "perf_counter")
