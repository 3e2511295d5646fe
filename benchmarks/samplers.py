"""One sampler on one workload, in a process of its own: `sampling.py` starts this.

All tools fit the same model, with bayeslin's default priors. Each imports what it
needs inside its function, so that the clock covers its imports.
"""

import json
import sys
import time

import numpy as np

CHAINS = 4


def standardized(X, y):
    return (X - X.mean(0)) / X.std(0), (y - y.mean()) / y.std()


def horseshoe_scale(n, p):
    expected = min(p / 2, 5)
    return expected / (p - expected) / np.sqrt(n)


def bayeslin(X, y, model, draws):
    import bayeslin as bl

    keywords = {
        "lasso": {"prior": "laplace", "method": "nuts"},
        "horseshoe": {"prior": "horseshoe"},
        "student": {"prior": "laplace", "likelihood": "student_t"},
    }
    found = bl.fit(X, y, draws=draws, chains=CHAINS, **keywords[model]).posterior.chains
    return found.values, found.stats.get("diverging", 0), None


def nutpie(X, y, model, draws, centred=True, adaptation="diag", target_accept=0.8):
    import nutpie
    import pymc as pm

    X, y = standardized(X, y)
    p = X.shape[1]
    with pm.Model() as built:
        sigma = pm.Deterministic("sigma", pm.math.exp(pm.Flat("log_sigma")))
        if model == "horseshoe":
            tau = pm.HalfStudentT("tau", nu=4, sigma=horseshoe_scale(*X.shape))
            scale = sigma * tau * pm.HalfCauchy("local", 1, shape=p)
            scale /= pm.math.sqrt(1 + scale**2 / pm.InverseGamma("slab_squared", 2, 8))
            family = pm.Normal
        else:
            scale, family = sigma * pm.HalfCauchy("tau", p**-0.5), pm.Laplace
        if centred:
            coef = family("coef", 0, scale, shape=p)
        else:
            coef = pm.Deterministic("coef", scale * family("unit", 0, 1, shape=p))
        mean = pm.Flat("intercept") + pm.math.dot(X, coef)
        if model == "student":
            pm.StudentT("y", nu=2 + pm.Gamma("df", 2, 0.1), mu=mean, sigma=sigma, observed=y)
        else:
            pm.Normal("y", mean, sigma, observed=y)
    compiled = nutpie.compile_pymc_model(built)
    start = time.time()
    trace = nutpie.sample(
        compiled,
        draws=draws,
        tune=None if draws >= 1000 else 20,
        chains=CHAINS,
        seed=1,
        adaptation=adaptation,
        target_accept=target_accept,
        progress_bar=False,
        save_warmup=False,
    )
    return trace.posterior, trace.sample_stats["diverging"], time.time() - start


def numpyro(X, y, model, draws, centred=True, dense_mass=False, target_accept=0.8):
    import jax
    import numpyro
    import numpyro.distributions as dist

    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    X, y = standardized(X, y)
    p = X.shape[1]
    flat = dist.ImproperUniform(dist.constraints.real, (), ())

    def program(X, y):
        sample = numpyro.sample
        sigma = numpyro.deterministic("sigma", jax.numpy.exp(sample("log_sigma", flat)))
        if model == "horseshoe":
            tau = dist.FoldedDistribution(dist.StudentT(4, 0, horseshoe_scale(*X.shape)))
            scale = sigma * sample("tau", tau) * sample("local", dist.HalfCauchy(1).expand([p]))
            scale /= (1 + scale**2 / sample("slab_squared", dist.InverseGamma(2, 8))) ** 0.5
            family = dist.Normal
        else:
            scale, family = sigma * sample("tau", dist.HalfCauchy(p**-0.5)), dist.Laplace
        if centred:
            coef = sample("coef", family(0, scale).expand([p]))
        else:
            coef = numpyro.deterministic("coef", scale * sample("unit", family(0, 1).expand([p])))
        mean = sample("intercept", flat) + X @ coef
        if model == "student":
            sample("y", dist.StudentT(2 + sample("df", dist.Gamma(2, 0.1)), mean, sigma), obs=y)
        else:
            sample("y", dist.Normal(mean, sigma), obs=y)

    mcmc = numpyro.infer.MCMC(
        numpyro.infer.NUTS(program, dense_mass=dense_mass, target_accept_prob=target_accept),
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
    found, diverging, sampling = tool(
        data["X"], data["y"], job["model"], job["draws"], **job["setting"]
    )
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
