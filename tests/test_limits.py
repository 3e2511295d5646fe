"""Input past a limit is refused before it costs time or memory."""

import sys

import pytest
from support import in_new_process

CAPPED = """
import os, resource, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (1_500_000_000,) * 2)
import numpy as np, bayeslin as bl
from scipy import sparse
rng = np.random.default_rng(0)
for rows, columns, settings in {cases}:
    X = sparse.random_array((rows, columns), density=1 / columns, rng=rng, format="csr")
    start = time.process_time()
    try:
        bl.fit(X, rng.normal(size=rows), **settings)
    except bl.InputError as error:
        print(time.process_time() - start, error)
"""
CASES = [
    (100_000, 100_000, {}, "scikit-learn's Lasso"),
    (2_000, 1_000_000, {"prior": "laplace", "method": "map"}, "at most 125,000 columns"),
    (10_000, 5_000, {"prior": "horseshoe"}, "method='nuts'"),
    (10_000, 5_000, {"method": "gibbs"}, "method='nuts'"),
    (100, 200_000, {"prior": "laplace"}, "method='map'"),
    (100, 10, {"method": "nuts", "draws": 10**9}, "fewer draws="),
    (1_000_000, 100, {"likelihood": "student_t"}, "method='map' for the mode"),
    (1_000_000, 1_000, {"likelihood": "huber", "method": "map"}, "likelihood='normal'"),
    (1_000_000, 1_000, {"prior": "gp"}, "method='conjugate'"),
]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_each_refusal_is_quick_under_a_memory_cap_and_names_a_way_on():
    lines = in_new_process(CAPPED.format(cases=[case[:3] for case in CASES])).splitlines()
    for line, (*_, remedy) in zip(lines, CASES, strict=True):
        assert "limit" in line and remedy in line
        assert float(line.split()[0]) < 5
