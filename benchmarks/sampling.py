"""Effective draws a second: bayeslin beside PyMC with nutpie and the plain NumPyro model.

    python benchmarks/sampling.py [--workloads small mid] [--tools bayeslin]

Each run is a new process with warm disk caches, imports included. Results are kept in
`.work/sampling.json`, so one tool can be measured again without waiting for the others.
A peer is tried at several settings. For the horseshoe, one that does not diverge is the best
if there is any. With --again, only the best setting so far is run.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats
from harness import WORK, run
from workloads import WORKLOADS

HERE = Path(__file__).parent
RESULTS = WORK / "sampling.json"
CASES = {name: ("lasso", name) for name in WORKLOADS if name != "heavy-tailed"}
CASES |= {f"horseshoe-{name}": ("horseshoe", name) for name in ("small", "mid", "wide")}
CASES["student"] = ("student", "heavy-tailed")


def settings(tool, model, shape):
    """What is worth trying: the non-centred form helps only where the data say little."""
    if tool == "bayeslin":
        return [{}]
    rows, columns = shape
    forms = [{"centred": centred} for centred in ([True, False] if rows < 1000 else [True])]
    if model == "horseshoe":  # anything else diverges; where it is cheap, try harder not to
        rates = [0.99, 0.999] if rows * columns < 10_000 else [0.99]
        forms = [{"centred": False, "target_accept": rate} for rate in rates]
    if tool == "nutpie":
        kinds = ["diag", "low_rank"] if rows > columns else ["diag"]  # too slow on wide data
        return [form | {"adaptation": kind} for form in forms for kind in kinds]
    masses = [False, True] if rows > columns else [False]
    return [form | {"dense_mass": dense} for form in forms for dense in masses]


def python_for(tool):
    if tool != "nutpie":
        return sys.executable
    python = WORK / "nutpie" / "bin" / "python"
    if not python.exists():
        venv.create(WORK / "nutpie", with_pip=True)
        wanted = HERE / "requirements-nutpie.txt"
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", wanted], check=True)
    return python


def environment(tool):
    cache = WORK / "cache" / tool
    env = os.environ | {"BAYESLIN_CACHE": str(cache)}
    if tool == "nutpie":
        env["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
        env["NUMBA_CACHE_DIR"] = str(cache / "numba")
        env["OPENBLAS_NUM_THREADS"] = "1"  # one a chain; more only fight each other
    if tool == "numpyro":
        env["JAX_COMPILATION_CACHE_DIR"] = str(cache)
        env["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    return env


def measure(tool, model, setting, cap, draws=1000):
    python, out = python_for(tool), WORK / "draws.npz"
    job = {"tool": tool, "model": model, "setting": setting, "draws": draws, "started": time.time()}
    job |= {"data": str(WORK / "data.npz"), "out": str(out)}
    done = run([python, HERE / "samplers.py", json.dumps(job)], environment(tool), cap)
    if done.failure:
        return {"score": 0.0, "failure": done.failure}
    result = json.loads(done.output.splitlines()[-1])
    values = np.concatenate([np.atleast_3d(v) for v in np.load(out).values()], axis=2)
    result["ess"] = float(array_stats.ess(values, chain_axis=0, draw_axis=1).min())
    result["r_hat"] = float(array_stats.rhat(values, chain_axis=0, draw_axis=1).max())
    return result | {"score": result["ess"] / result["seconds"]}


def first_and_warm(tool, model, setting, cap):
    """The first run fills an empty cache. Compiling is lost in a long run, so that is cut short."""
    shutil.rmtree(WORK / "cache" / tool, ignore_errors=True)
    small = (WORK / "data.npz").stat().st_size < 100_000
    if tool == "bayeslin" or small:
        first = measure(tool, model, setting, cap).get("seconds")
    else:
        first = None
        measure(tool, model, setting, *((30, 20) if tool == "nutpie" else (8, 1000)))
    return measure(tool, model, setting, cap) | {"first": first, "setting": setting}


def best_run(tool, model, tried, cap):
    """The best setting's run. A short one is repeated, as the machine's noise would show in it."""

    def merit(found):
        return (model == "horseshoe" and found.get("divergences") == 0, found["score"])

    runs = [first_and_warm(tool, model, setting, cap) for setting in tried]
    best = max(runs, key=merit)
    for _ in range(
        4 if best.get("seconds", cap) < 3 else 2 if best.get("seconds", cap) < 20 else 0
    ):
        runs.append(best | measure(tool, model, best["setting"], cap))
    return max(runs, key=merit)


def report(results):
    print(
        "| workload | tool | setting | seconds | first run | ESS | R-hat | div. | ESS/s | ratio |"
    )
    print("|---" * 10 + "|")
    for workload, best in results.items():
        peer = max((r["score"] for tool, r in best.items() if tool != "bayeslin"), default=0)
        for tool, r in best.items():
            if "failure" in r:
                print(f"| {workload} | {tool} | {r['failure']} |")
                continue
            first = f"{r['first']:.2f}" if r["first"] else ""
            ratio = f"{r['score'] / peer:.1f}" if peer else ""
            print(
                f"| {workload} | {tool} | {r['setting'] or 'defaults'} | {r['seconds']:.2f} "
                f"| {first} | {r['ess']:.0f} | {r['r_hat']:.3f} | {r['divergences']} "
                f"| {r['score']:.4g} | {ratio} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="*", default=list(CASES), choices=CASES)
    parser.add_argument("--tools", nargs="*", default=["bayeslin", "nutpie", "numpyro"])
    parser.add_argument("--cap", type=int, default=300, help="seconds allowed for one run")
    parser.add_argument("--again", action="store_true", help="keep each tool's best setting")
    args = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for workload in args.workloads:
        model, data = CASES[workload]
        X, y = WORKLOADS[data]()
        np.savez(WORK / "data.npz", X=X, y=y)
        for tool in args.tools:
            best, tried = results.setdefault(workload, {}), settings(tool, model, X.shape)
            if args.again and tool in best:
                tried = [best[tool]["setting"]]
            best[tool] = best_run(tool, model, tried, args.cap)
            print(workload, tool, best[tool], file=sys.stderr, flush=True)
            RESULTS.write_text(json.dumps(results, indent=1))
    report(results)


if __name__ == "__main__":
    main()
