"""What surrounds the sampling: importing, a second fit, memory, and stopping with Ctrl-C.

Run as `python benchmarks/overheads.py`. Each line is measured in a new process.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import run

LASSO = "bl.fit(X, y, prior='laplace', method='nuts')"
START = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import workloads, timeit\n"
START += "import bayeslin as bl, numpy as np\n"


def python(code):
    done = run([sys.executable, "-c", code])
    assert not done.failure, done.failure
    return done


def import_time(name):
    code = f"import time; t = time.perf_counter(); import {name}; print(time.perf_counter() - t)"
    return min(float(python(code).output) for _ in range(5))


def stopping_time(wait, cache):
    """From Ctrl-C, sent this long into a wide fit, to the KeyboardInterrupt in the caller."""
    code = START + (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "X, y = workloads.synthetic(100, 1000); import numpyro; print(flush=True)\n"
        f"try: {LASSO}\n"
        "except KeyboardInterrupt: print('stopped', flush=True)"
    )
    env = os.environ | {"BAYESLIN_CACHE": cache}
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, env=env) as child:
        child.stdout.readline()
        time.sleep(wait)
        start = time.perf_counter()
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline().strip() == b"stopped"
        return time.perf_counter() - start


def rows():
    ours, numpy = import_time("bayeslin"), import_time("numpy")
    yield "`import bayeslin`", f"{1000 * ours:.0f} ms; `import numpy` takes {1000 * numpy:.0f} ms"

    code = f"X, y = workloads.diabetes(); print(min(timeit.repeat(lambda: {LASSO}, number=1)))"
    yield (
        "a second lasso by NUTS on diabetes",
        f"{1000 * float(python(START + code).output):.0f} ms",
    )

    code = "X = np.random.default_rng(0).random((10**6, 100)); y = X[:, 0] + np.sin(X[:, 1] * 99)\n"
    peak = python(f"{START}{code}{LASSO}.summary()").peak_mb
    yield "peak memory at 1,000,000 x 100, summary included", f"{peak:,.0f} MB, of which X is 800"

    with tempfile.TemporaryDirectory() as cache:
        slowest = max(stopping_time(wait, cache) for wait in (0.5, 1, 1.5, 2, 3, 4))
    yield "Ctrl-C, the slowest of six while compiling and sampling", f"{slowest:.2f} s"


if __name__ == "__main__":
    print("| Work | Measured |\n|---|---|")
    for row in rows():
        print(f"| {' | '.join(row)} |", flush=True)
