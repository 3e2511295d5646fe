"""Time every plot, from the call to a finished PNG, and measure the memory that it takes.

Each plot gets a fit of its own, so that nothing is cached from another.
"""

import io
import time
import tracemalloc
import warnings

import matplotlib.pyplot as plt
from workloads import synthetic

import bayeslin as bl

SIZES = [(500, 10), (100_000, 50), (100, 1_000)]
TARGET_SECONDS = 3


def fresh(fit):
    """The same draws, without anything that was worked out from them."""
    posterior = type(fit.posterior)(fit.model, fit.posterior.chains)
    return bl.Fit(posterior, fit.method, fit.seed)


def subjects(X, y):
    """For each plot, a function that gives its argument."""
    lasso = bl.fit(X, y, prior="laplace", method="nuts", progress=False)
    route = bl.fit(X, y, prior="laplace", method="map", solver="proximal", history=True)
    path, selection = bl.path(X, y, cv=5), bl.select(fresh(lasso))
    own = {"descent": lambda: route, "path": lambda: path, "selection": lambda: selection}
    return {name: own.get(name, lambda: fresh(lasso)) for name in bl.plot.__all__}


def draw(name, subject):
    start = time.perf_counter()
    getattr(bl.plot, name)(subject)
    plt.savefig(io.BytesIO(), format="png")
    plt.close("all")
    return time.perf_counter() - start


def measure(name, subject):
    """Seconds, and then on a second run the peak megabytes, as tracing them is slow."""
    seconds = draw(name, subject())
    tracemalloc.start()
    draw(name, subject())
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return f"{seconds:.2f} s, {peak:.0f} MB"


def main():
    plt.switch_backend("Agg")
    warnings.simplefilter("ignore")
    columns = [subjects(*synthetic(*size)) for size in SIZES]
    print("| Plot | " + " | ".join(f"{n:,} x {p:,}" for n, p in SIZES) + " | Target |")
    print("|---" * (len(SIZES) + 2) + "|")
    for name in bl.plot.__all__:
        draw(name, columns[0][name]())  # imports and fonts
        cells = " | ".join(measure(name, column[name]) for column in columns)
        print(f"| `{name}` | {cells} | {TARGET_SECONDS} s |")
    print("\nThe fit is the Bayesian lasso. Its 4,000 draws by 100,000 rows would take 3,200 MB.")


if __name__ == "__main__":
    main()
