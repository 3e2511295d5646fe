"""One sampler on one workload, in a process of its own: `sampling.py` starts this.

All tools fit the Bayesian lasso with bayeslin's default priors. Each imports what it
needs inside its function, so that the clock covers its imports.
"""

import json
import sys
import time

import numpy as np

CHAINS = 4


def standardized(X, y):
    return (X - X.mean(0)) / X.std(0), (y - y.mean()) / y.std()


def bayeslin(X, y, draws):
    import bayeslin as bl

    fit = bl.fit(X, y, prior="laplace", method="nuts", draws=draws, chains=CHAINS)
    found = fit.posterior.chains
    return found.values, found.stats["diverging"], None


def nutpie(X, y, draws, centred=True, adaptation="diag"):
    import nutpie
    import pymc as pm

    X, y = standardized(X, y)
    p = X.shape[1]
    with pm.Model() as model:
        sigma = pm.Deterministic("sigma", pm.math.exp(pm.Flat("log_sigma")))
        scale = sigma * pm.HalfCauchy("tau", p**-0.5)
        if centred:
            coef = pm.Laplace("coef", 0, scale, shape=p)
        else:
            coef = pm.Deterministic("coef", scale * pm.Laplace("unit", 0, 1, shape=p))
        pm.Normal("y", pm.Flat("intercept") + pm.math.dot(X, coef), sigma, observed=y)
    compiled = nutpie.compile_pymc_model(model)
    start = time.time()
    trace = nutpie.sample(
        compiled,
        draws=draws,
        tune=None if draws >= 1000 else 20,
        chains=CHAINS,
        seed=1,
        adaptation=adaptation,
        progress_bar=False,
        save_warmup=False,
    )
    return trace.posterior, trace.sample_stats["diverging"], time.time() - start


def numpyro(X, y, draws, centred=True, dense_mass=False):
    import jax
    import numpyro
    import numpyro.distributions as dist

    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    X, y = standardized(X, y)
    p = X.shape[1]
    flat = dist.ImproperUniform(dist.constraints.real, (), ())

    def model(X, y):
        sigma = numpyro.deterministic("sigma", jax.numpy.exp(numpyro.sample("log_sigma", flat)))
        scale = sigma * numpyro.sample("tau", dist.HalfCauchy(p**-0.5))
        if centred:
            coef = numpyro.sample("coef", dist.Laplace(0, scale).expand([p]))
        else:
            unit = numpyro.sample("unit", dist.Laplace(0, 1).expand([p]))
            coef = numpyro.deterministic("coef", scale * unit)
        numpyro.sample("y", dist.Normal(numpyro.sample("intercept", flat) + X @ coef, sigma), obs=y)

    mcmc = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model, dense_mass=dense_mass),
        num_warmup=draws,
        num_samples=draws,
        num_chains=CHAINS,
        progress_bar=False,
    )
    mcmc.run(jax.random.key(1), X, y)
    return mcmc.get_samples(True), mcmc.get_extra_fields(True)["diverging"], None


def main(job):
    data = np.load(job["data"])
    tool = {"bayeslin": bayeslin, "nutpie": nutpie, "numpyro": numpyro}[job["tool"]]
    found, diverging, sampling = tool(data["X"], data["y"], job["draws"], **job["setting"])
    draws = {name: np.asarray(found[name]) for name in ("coef", "sigma", "tau")}
    seconds = time.time() - job["started"]
    np.savez(job["out"], **draws)
    print(
        json.dumps(
            {
                "seconds": seconds,
                "sampling": sampling,
                "divergences": int(np.sum(np.asarray(diverging))),
            }
        )
    )


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
