"""Time and memory for inputs that are too large to hold as one dense array.

Run as `python benchmarks/large_data.py`, or name some parts: `stream`, `passes`, `workers`,
`sparse`. Peak memory is that of a new process, its imports and its data included.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from timeit import repeat

import numpy as np
from harness import run

import bayeslin as bl

COLUMNS, CHUNK = 20, 500_000
COEF = np.linspace(-1, 1, COLUMNS)


def chunk(number, offset=0.0):
    rng = np.random.default_rng(number)
    X = rng.random((CHUNK, COLUMNS)) + (offset - 0.5)
    return X, X @ COEF + rng.standard_normal(CHUNK)


def streamed(rows):
    total = sum(bl.compress(*chunk(number)) for number in range(int(rows) // CHUNK))
    middle = time.perf_counter()
    fit = bl.fit(total, prior="laplace", method="nuts")
    assert np.all(np.abs(fit.coef - COEF) < 5 * fit.coef_sd)
    return time.perf_counter() - middle


def sparse_fit(kind):
    """Ten nonzeros a row. As indicators, each tenth of the columns sums to 1: the hard case."""
    from scipy import sparse

    rng, rows, columns = np.random.default_rng(0), 1_000_000, 2_000
    places = rng.integers(0, 200, (rows, 10), dtype=np.int32) + np.arange(0, columns, 200, np.int32)
    values = np.ones(10 * rows) if kind == "indicators" else rng.standard_normal(10 * rows)
    starts = np.arange(0, 10 * rows + 1, 10, np.int32)
    X = sparse.csr_array((values, places.ravel(), starts), shape=(rows, columns))
    coef = rng.standard_normal(columns)
    y = X @ coef + rng.standard_normal(rows)
    start = time.perf_counter()
    fit = bl.fit(X, y)
    assert np.std(X @ (fit.coef - coef)) < 0.06 and fit.coef_sd.all()
    return time.perf_counter() - start


def alone(work, argument):
    """The seconds and the peak of a new process, and the part of that time which it reports."""
    found = run([sys.executable, __file__, "--child", work.__name__, argument])
    assert not found.failure, found.failure
    return found.seconds, found.peak_mb, float(found.output)


def stream():
    alone(streamed, CHUNK)  # compiles the sampler
    small, large = alone(streamed, 10**7), alone(streamed, 10**8)
    for rows, (seconds, peak, nuts) in (("10,000,000", small), ("100,000,000", large)):
        measured = f"{seconds:.1f} s ({nuts:.1f} s after the pass), {peak:.0f} MB"
        yield f"{rows} x 20, generated in chunks, to a NUTS lasso", measured, "under 1,000 MB"
    ratio = (large[0] - large[2]) / (small[0] - small[2])
    yield "the pass over ten times the rows", f"{ratio:.1f}x the time", "about 10x"


def passes():
    for offset, columns in ((0.0, "centred"), (100.0, "far from the origin")):
        with tempfile.TemporaryDirectory() as folder:
            files = [(Path(folder, f"X{j}.npy"), Path(folder, f"y{j}.npy")) for j in range(8)]
            for number, pair in enumerate(files):
                for file, array in zip(pair, chunk(number, offset), strict=True):
                    np.save(file, array)

            def over(work, files=files):
                def once():
                    return sum(work(np.load(X), np.load(y)) for X, y in files)

                return min(repeat(once, number=1, repeat=5))

            ours, floor = over(bl.compress), over(lambda X, y: X.T @ X)
        measured = f"{ours:.2f} s against {floor:.2f} s: {ours / floor:.2f}x"
        yield f"4,000,000 x 20 from files, {columns}, against X.T @ X", measured, "at most 2x"


def workers():
    import dask.array as da
    from dask.distributed import Client, LocalCluster

    X = da.random.default_rng(0).standard_normal((20_000_000, COLUMNS), chunks=(CHUNK, COLUMNS))
    y = X.map_blocks(lambda block: block @ COEF, drop_axis=1, dtype=float)
    y += da.random.default_rng(1).standard_normal(len(X), chunks=CHUNK)
    os.environ["OPENBLAS_NUM_THREADS"], seconds = "1", []
    for count in (1, 2):
        local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=count, **local) as cluster, Client(cluster):
            seconds.append(min(repeat(lambda: bl.fit(X, y), number=1, repeat=2)))
    measured = f"{seconds[1]:.1f} s against {seconds[0]:.1f} s: {seconds[1] / seconds[0]:.2f}"
    yield "20,000,000 x 20 on two Dask workers, against one", measured, "at most 0.65"


def sparse():
    for kind in ("numbers", "indicators"):
        _, peak, seconds = alone(sparse_fit, kind)
        work = f"sparse 1,000,000 x 2,000 at 0.5%, {kind}, exact ridge"
        yield work, f"{seconds:.1f} s, {peak:.0f} MB", "under 1,000 MB"


def main(words):
    if words[:1] == ["--child"]:
        return print({"streamed": streamed, "sparse_fit": sparse_fit}[words[1]](words[2]))
    print("| Work | Measured | Target |\n|---|---|---|")
    for part in (stream, passes, sparse, workers):
        if not words or part.__name__ in words:
            for row in part():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
