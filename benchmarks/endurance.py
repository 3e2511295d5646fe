"""1,000 fits of changing shapes in one process: memory and the disk cache stay bounded.

Run as `python benchmarks/endurance.py`. The fits need more compiled programs than are kept in
memory, and the disk cache's limit is lowered so that it too overflows.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import bayeslin as bl
from bayeslin.inference.runtime import cache, compiling

FITS, MAX_COLUMNS = 1000, compiling.MAX_IN_MEMORY + 16
SETTINGS = [
    {"prior": "laplace", "method": "nuts"},
    {"prior": "normal"},
    {"prior": "elastic_net", "method": "nuts"},
    {"prior": "laplace", "likelihood": "student_t", "method": "map"},
    {"method": "ols"},
]


def main(folder):
    os.environ["BAYESLIN_CACHE"], cache.MAX_BYTES = folder, 20_000_000
    rng, start = np.random.default_rng(0), time.perf_counter()
    print("| Fits | Seconds | Memory, MB | Disk cache, MB | Threads | Open files |")
    print("|---" * 6 + "|")
    for number in range(1, FITS + 1):
        X = rng.standard_normal((rng.integers(200, 2000), 1 + number * MAX_COLUMNS // FITS))
        slope = rng.normal(0, 3)
        y = slope * X[:, 0] + rng.standard_normal(len(X))
        fit = bl.fit(X, y, **SETTINGS[number % len(SETTINGS)])
        assert abs(fit.coef[0] - slope) < 0.5
        if number % 100 == 0:
            us, disk = psutil.Process(), sum(f.stat().st_size for f in Path(folder).iterdir())
            used = (time.perf_counter() - start, us.memory_info().rss / 1e6, disk / 1e6)
            cells = (number, *map(round, used), us.num_threads(), len(us.open_files()))
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
