"""Time Gaussian process regression beside scikit-learn and tinygp.

    python benchmarks/gaussian_process.py [--peers]

Each case runs in its own process, timed from arrays in memory to a fitted model. The peers take
minutes, so their results are kept in benchmarks/.work and measured again only with --peers.
"""

import json
import sys
import time

import numpy as np
from harness import WORK, run

KEPT = WORK / "gaussian_process_peers.json"
RACES = {(2000, 5): "4x; aim at 10x", (200, 1): "1x scikit-learn"}
PEAK_MB = 2000


def surface(rows, columns):
    """A smooth function with a different scale in each column, of which the last is idle."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (rows, columns))
    y = np.sin(2 * X[:, 0]) + 0.2 * rng.standard_normal(rows)
    if columns > 1:
        y += np.cos(X[:, 1]) * X[:, 2] / 2 + 0.3 * X[:, 3]
    return X, y - y.mean()


def ours():
    import bayeslin as bl

    return lambda X, y: bl.fit(X, y, prior=bl.GP("rbf"), method="mle", intercept=False).log_evidence


def scikit_learn():
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel

    def fit(X, y):
        kernel = 1.0 * RBF(np.ones(X.shape[1])) + WhiteKernel(0.1)
        return GaussianProcessRegressor(kernel).fit(X, y).log_marginal_likelihood_value_

    return fit


def tinygp():
    import jax
    from scipy.optimize import minimize
    from tinygp import GaussianProcess, kernels, transforms

    jax.config.update("jax_enable_x64", True)

    @jax.jit
    @jax.value_and_grad
    def loss(logs, X, y):
        values = jax.numpy.exp(logs)
        kernel = values[0] * transforms.Linear(1 / values[2:], kernels.ExpSquared())
        return -GaussianProcess(kernel, X, diag=values[1]).log_probability(y)

    def fit(X, y):
        start = np.log([1, 0.1, *np.ones(X.shape[1])])
        return -minimize(loss, start, (X, y), method="L-BFGS-B", jac=True).fun

    return fit


TOOLS = {"bayeslin": ours, "scikit-learn": scikit_learn, "tinygp": tinygp}
PERIODIC = {"product": ["rbf", {"name": "periodic", "period": 3.14}]}
# Rows, columns, the keywords of GP, the method, and the rows to predict.
OTHERS = {
    "Matern 5/2 (the default)": (2000, 5, {}, "map", 10_000),
    "Matern 1/2": (2000, 5, {"kernel": {"name": "matern", "nu": 0.5}}, "map", 10_000),
    "rational quadratic": (2000, 5, {"kernel": "rational_quadratic"}, "map", 10_000),
    "linear + RBF * periodic": (2000, 1, {"kernel": {"sum": ["linear", PERIODIC]}}, "map", 10_000),
    "Matern 5/2, 4 chains of 1,000": (100, 1, {}, "nuts", 1000),
    "Matern 5/2, 256 inducing points": (100_000, 5, {"inducing": 256}, "map", 100_000),
}


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def race(tool, rows, columns):
    """Seconds and log evidence. A small case is the median of warm runs."""
    fit, data = TOOLS[tool](), surface(rows, columns)
    runs = [timed(lambda: float(fit(*data))) for _ in range(8 if rows < 1000 else 1)]
    return sorted(runs)[(len(runs) - 1) // 2]


def other(name):
    import bayeslin as bl

    rows, columns, keywords, method, new = OTHERS[name]
    (X, y), new = surface(rows, columns), surface(new, columns)[0]
    seconds, fit = timed(lambda: bl.fit(X, y, prior=bl.GP(**keywords), method=method))
    return seconds, timed(lambda: fit.predict(new))[0]


def measured(*call):
    done = run([sys.executable, __file__, json.dumps(call)])
    if done.failure:
        raise SystemExit(f"{call}: {done.failure}")
    return [*json.loads(done.output), done.peak_mb]


def main():
    peers = json.loads(KEPT.read_text()) if KEPT.exists() and "--peers" not in sys.argv else {}
    print("| RBF by mle | Tool | Seconds | Log evidence | Ours is faster by | Target |")
    print("|---|---|---|---|---|---|")
    for (rows, columns), target in RACES.items():
        size, (own, evidence, _) = (
            f"{rows:,} x {columns}",
            measured("race", "bayeslin", rows, columns),
        )
        print(f"| {size} | bayeslin | {own:.3g} | {evidence:.3f} | | {target} |", flush=True)
        for tool in list(TOOLS)[1:]:
            if (key := f"{tool} {size}") not in peers:
                peers[key] = measured("race", tool, rows, columns)
                WORK.mkdir(exist_ok=True)
                KEPT.write_text(json.dumps(peers))
            seconds, evidence, _ = peers[key]
            print(f"| | {tool} | {seconds:.3g} | {evidence:.3f} | {seconds / own:.1f}x | |")
    print("\n| Kernel | Size | Method | Fit, s | Rows predicted | Predict, s | Peak MB | Target |")
    print("|---|---|---|---|---|---|---|---|")
    for name, (rows, columns, keywords, method, new) in OTHERS.items():
        fit, predict, peak = measured("other", name)
        target = f"{PEAK_MB:,} MB" * ("inducing" in keywords)
        print(
            f"| {name} | {rows:,} x {columns} | {method} | {fit:.3g} | {new:,} | {predict:.2g} "
            f"| {peak:.0f} | {target} |",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].startswith("["):
        name, *arguments = json.loads(sys.argv[1])
        print(json.dumps({"race": race, "other": other}[name](*arguments)))
    else:
        main()
