"""The commands against a pandas and scikit-learn script, each as a whole process.

BAYESLIN_REFERENCE_DATA=FOLDER python benchmarks/command_line.py [ROWS_OF_THE_LARGE_FILE]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run
from workloads import synthetic

OURS = [sys.executable, "-m", "bayeslin"]
PEER_FIT = """
import pickle, sys
import numpy as np, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import {model}
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(sys.argv[1], index_col=0)
y = np.log(X.pop("SalePrice"))
numbers = list(X.select_dtypes("number"))
fill = SimpleImputer(strategy="median", add_indicator=True)
columns = make_column_transformer(
    (make_pipeline(fill, StandardScaler()), numbers),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
)
model = make_pipeline(columns, {model}({options})).fit(X, y)
print(pd.Series(model[-1].coef_, columns.get_feature_names_out()))
with open(sys.argv[2], "wb") as file:
    pickle.dump(model, file)
"""
PEER_PREDICT = """
import pickle, sys
import pandas as pd

with open(sys.argv[1], "rb") as file:
    model = pickle.load(file)
X = pd.read_csv(sys.argv[2], index_col=0)
pd.DataFrame({"mean": model.predict(X)}, X.index).to_csv(sys.argv[3])
"""
# Like ours, the first tunes its penalty. The second is the least that a script could do.
PEERS = {"RidgeCV": "np.logspace(-2, 4, 13)", "Ridge": "alpha=10"}


def best(commands, repeats=3):
    """The least seconds of each, from runs that take turns."""
    times = np.empty((repeats, len(commands)))
    for repeat, j in np.ndindex(times.shape):
        start = time.perf_counter()
        subprocess.run(commands[j], check=True, capture_output=True)
        times[repeat, j] = time.perf_counter() - start
    return times.min(axis=0)


def show(work, ours, peer, theirs):
    print(f"| {work} | {ours:.2f} s | {peer}: {theirs:.2f} s | {ours / theirs:.2f} | 1.5 |")


def ames(source):
    print("| Work | bayeslin | Script | Ratio | Target |\n|---|---|---|---|---|")
    header, _, body = source.read_text().partition("\n")
    rows = [line.partition(",")[2] for line in body.splitlines()]
    for times in (1, 10):
        lines = [header, *(f"{j},{row}" for j, row in enumerate(rows * times))]
        Path("ames.csv").write_text("\n".join(lines) + "\n")
        fit = ["fit", "ames.csv", "-f", "log(SalePrice) ~ .", "--missing", "fill", "-o", "fit.nc"]
        peers = [
            [sys.executable, "-c", PEER_FIT.format(model=m, options=o), "ames.csv", "fit.pkl"]
            for m, o in PEERS.items()
        ]
        ours, *theirs = best([OURS + fit, *peers])
        for name, seconds in zip(PEERS, theirs, strict=True):
            show(f"fit, {len(lines) - 1:,} rows", ours, name, seconds)
        predict = [*OURS, "predict", "fit.nc", "ames.csv", "-o", "out.csv"]
        peer = [sys.executable, "-c", PEER_PREDICT, "fit.pkl", "ames.csv", "out.csv"]
        ours, theirs = best([predict, peer])
        show(f"predict with intervals, {len(lines) - 1:,} rows", ours, "means only", theirs)
    helped, bare = best([[*OURS, "fit", "--help"], [sys.executable, "-c", ""]])
    print(f"\n`--help` takes {helped:.2f} s, of which Python's own start is {bare:.2f} s.\n")


def large(rows):
    print("| Work | Seconds | Peak memory |\n|---|---|---|")
    X, y = synthetic(100_000, 20)
    block = pd.DataFrame(X).add_prefix("x").assign(y=y).round(6)
    header, body = block.to_csv(index=False).split("\n", 1)
    for blocks in (max(rows // 400_000, 1), rows // 100_000):
        with open("large.csv", "w") as file:
            file.writelines([header + "\n", *[body] * blocks])
        size = f"{100_000 * blocks:,} x 20, {Path('large.csv').stat().st_size / 1e6:,.0f} MB of CSV"
        for command in (
            ["fit", "large.csv", "-y", "y", "--stream", "-o", "fit.nc"],
            ["predict", "fit.nc", "large.csv", "-o", "out.parquet"],
        ):
            found = run(OURS + command)
            figures = found.failure or f"{found.seconds:.1f} | {found.peak_mb:.0f} MB"
            print(f"| {command[0]}, {size} | {figures} |", flush=True)


if __name__ == "__main__":
    published = Path(os.environ["BAYESLIN_REFERENCE_DATA"]).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        ames(published / "real" / "ames_housing.csv")
        if rows := int(sys.argv[1]) if sys.argv[1:] else 4_000_000:
            large(rows)
