"""The JAX methods on the processor and on a GPU: the same answers, and the time of each.

Run as `python benchmarks/accelerator.py`, where JAX has a GPU. Times are of a second fit.
"""

import time

import jax
import numpy as np
from workloads import heavy_tailed, synthetic

import bayeslin as bl

CASES = {
    "lasso by nuts, 500 x 10": (synthetic(500, 10), {"prior": "laplace", "method": "nuts"}),
    "horseshoe by gibbs, 500 x 10": (synthetic(500, 10), {"prior": "horseshoe"}),
    "lasso by svi, 500 x 10": (synthetic(500, 10), {"prior": "laplace", "method": "svi"}),
    "Student-t by nuts, 20,000 x 50": (heavy_tailed(20_000, 50), {"likelihood": "student_t"}),
}


def timed(device, data, settings):
    with jax.default_device(device):
        bl.fit(*data, **settings)
        start = time.perf_counter()
        return bl.fit(*data, **settings), time.perf_counter() - start


def main():
    cpu, gpu = jax.devices("cpu")[0], jax.devices("gpu")[0]
    print(f"| Work | Processor | {gpu.device_kind} | Largest gap, in sds |\n|---|---|---|---|")
    for name, (data, settings) in CASES.items():
        (here, quick), (there, slow) = (timed(device, data, settings) for device in (cpu, gpu))
        gap = np.max(np.abs(here.coef - there.coef) / bl.fit(*data).coef_sd)
        print(f"| {name} | {quick:.2f} s | {slow:.2f} s | {gap:.1g} |", flush=True)


if __name__ == "__main__":
    main()
