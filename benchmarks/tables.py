"""What tables, files and the estimators cost, and how well the real files are predicted.

BAYESLIN_REFERENCE_DATA=FOLDER python benchmarks/tables.py
"""

import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from workloads import WORKLOADS, synthetic

import bayeslin as bl
from bayeslin.data.files.reading import read_table

FILES = {
    "ames_housing.csv": ("SalePrice", True),  # the response, and whether to take its log
    "Hitters.csv": ("Salary", True),
    "Auto.data": ("mpg", False),
    "winequality-red.csv": ("quality", False),
    "eyedata.csv": ("y", False),
}


def race(ours, peer, seconds=1.0):
    """The best time of each by the clock, in milliseconds, from calls that take turns."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        marks = [time.perf_counter()]
        for call in (ours, peer):
            call()
            marks.append(time.perf_counter())
        times.append(np.diff(marks))
    return 1000 * np.min(times, axis=0)


def report(work, ours, peer, target, seconds=1.0):
    a, b = race(ours, peer, seconds)
    print(f"| {work} | {a:.2f} ms | {b:.2f} ms | {a / b:.2f} | {target} |", flush=True)


def overheads(name):
    X, y = WORKLOADS[name]()
    size = "{:,} x {:,}".format(*X.shape)
    columns = {f"c{j}": X[:, j].copy() for j in range(X.shape[1])}
    frame, polars = pd.DataFrame(columns), pl.DataFrame(columns)
    whole = pd.DataFrame(columns | {"y": y})
    calls = {
        "pandas frame": lambda: bl.fit(frame, y),
        "pandas frame, y by name": lambda: bl.fit(whole, "y"),
        "Polars frame": lambda: bl.fit(polars, y),
    }
    for kind, call in calls.items():
        report(f"{kind} against the array, {size}", call, lambda: bl.fit(X, y), 1.2)
    linear = bl.BayesLinRegressor()
    report(f"BayesLinRegressor, {size}", lambda: linear.fit(X, y), lambda: bl.fit(X, y), 1.1)


def reading():
    """Files of 1,000,000 x 20: numbers alone, then with other kinds of column, then with gaps."""
    rng, rows = np.random.default_rng(0), 100_000
    numbers = pd.DataFrame(rng.normal(size=(rows, 20)).round(6)).add_prefix("c")
    mixed = numbers.assign(
        **{f"c{j}": rng.integers(0, 10 ** (j + 1), rows) for j in range(5)},
        **{f"c{j}": rng.choice(["north", "south", "east"], rows) for j in range(5, 9)},
        c9=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 999, rows), "D"),
    )
    gaps = numbers.mask(rng.random(numbers.shape) < 0.01)
    print("\n| Work | `read_table` | `read_csv` | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table in {"numbers": numbers, "mixed columns": mixed, "1% gaps": gaps}.items():
            header, body = table.to_csv(index=False).split("\n", 1)
            path.write_text(f"{header}\n{10 * body}")
            work = f"1,000,000 x 20, {name}"
            report(work, lambda: read_table(path), lambda: pd.read_csv(path), 1.5, seconds=8)


def tuned_ridge():
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, RidgeCV(np.logspace(-2, 4, 25)))


def held_out(work, table, response, log, splits):
    """Coverage and errors, pooled over the held-out rows of all the splits."""
    y = np.log(table[response]) if log else table[response]
    X, inside, ours, theirs = table.drop(columns=response), [], [], []
    for train, test in splits:
        formula = f"log({response}) ~ ." if log else f"{response} ~ ."
        found = bl.fit(formula, data=table.iloc[train], missing="fill").predict(table.iloc[test])
        truth = y.iloc[test].to_numpy()
        inside.extend((found.lower <= truth) & (truth <= found.upper))
        ours.extend(found.mean - truth)
        theirs.extend(tuned_ridge().fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test]) - truth)
    a, b = (np.sqrt(np.mean(np.square(errors))) for errors in (ours, theirs))
    print(f"| {work} | {np.mean(inside):.1%} | {a:.4f} | {b:.4f} | {a / b:.3f} |", flush=True)


def real_files(folder):
    warnings.simplefilter("ignore", bl.DataWarning)  # unseen levels
    print("\n| Held out | 95% coverage | RMSE | tuned ridge | ratio |\n|---|---|---|---|---|")
    for name, (response, log) in FILES.items():
        table = read_table(folder / name).dropna(subset=response)
        if name.startswith("ames"):
            for seed in range(5):
                split = train_test_split(np.arange(len(table)), random_state=seed)
                held_out(f"{name}, a quarter, seed {seed}", table, response, log, [split])
        folds = KFold(10, shuffle=True, random_state=0).split(table)
        held_out(f"{name}, ten folds", table, response, log, folds)
    print("\nThe targets for Ames are a coverage of 92 to 98% and a ratio of at most 1.05.")


def main():
    print("| Work | ours | `fit` on arrays | ratio | target |\n|---|---|---|---|---|")
    for name in ("small", "tall", "mid", "wide"):
        overheads(name)
    X, y = synthetic(300, 10)
    gp = bl.GPRegressor()
    report("GPRegressor, 300 x 10", lambda: gp.fit(X, y), lambda: bl.fit(X, y, prior="gp"), 1.1)
    reading()
    if folder := os.environ.get("BAYESLIN_REFERENCE_DATA"):
        real_files(Path(folder) / "real")


if __name__ == "__main__":
    main()
