"""The cache of compiled programs can speed a fit up, and can never spoil one."""

import errno
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro.distributions import constraints
from scipy import stats
from support import assert_draws_match, in_new_process, regression

import bayeslin as bl
from bayeslin.inference.runtime import cache, compiling
from bayeslin.model.distributions.stated import DISTRIBUTIONS, from_table
from bayeslin.model.priors.scaled import Scaled

FIT = """
import sys, numpy as np, bayeslin as bl
rng = np.random.default_rng(0)
fit = bl.fit(rng.normal(size=(30, 4)), rng.normal(size=30), prior="laplace", method="nuts")
print(fit.coef.tolist())
slow = ("numpyro", "scipy", "pandas", "arviz_stats")
print([name for name in slow if name in sys.modules])
"""


def double(x):
    return 2 * x


def log_prob(distribution, x):
    return distribution.log_prob(x)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESLIN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations():
    """A list that grows each time XLA compiles anything."""
    seen = []

    def listen(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


def run_from_disk(monkeypatch):
    """Call a program as a new process would, and check its answer."""
    monkeypatch.setattr(compiling, "_programs", type(compiling._programs)())
    jax.clear_caches()
    assert compiling.compiled(double, 0.0)(0.1) == 0.2


def test_a_second_fit_of_one_shape_compiles_nothing(compilations):
    bl.fit(*regression(), prior=bl.Laplace(tau=1), sigma=1, method="nuts")
    compilations.clear()
    prior = bl.ElasticNet(tau=0.3, l1_ratio=0.2)
    bl.fit(*regression(90, seed=1), prior=prior, sigma=2.5, method="nuts", draws=700, warmup=90)
    assert not compilations


def test_a_program_on_disk_is_not_compiled_again(home, monkeypatch, compilations):
    run_from_disk(monkeypatch)
    run_from_disk(monkeypatch)
    assert len(compilations) == 1


@pytest.mark.parametrize("damage", [lambda b: b[:100], lambda b: b"", lambda b: b[:-9] + b"0" * 9])
def test_a_damaged_file_is_replaced(home, monkeypatch, compilations, damage):
    run_from_disk(monkeypatch)
    (path,) = home.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    run_from_disk(monkeypatch)
    run_from_disk(monkeypatch)
    assert len(compilations) == 2


def test_a_whole_file_that_does_not_load_is_replaced(home, monkeypatch, compilations):
    run_from_disk(monkeypatch)
    name = next(home.iterdir()).stem
    cache.write(name, b"from some other JAX")
    run_from_disk(monkeypatch)
    assert cache.read(name) not in (None, b"from some other JAX")
    run_from_disk(monkeypatch)
    assert len(compilations) == 2


def test_another_versions_program_is_not_used(home, monkeypatch, compilations):
    run_from_disk(monkeypatch)
    monkeypatch.setattr(compiling, "_installation", lambda: "another version")
    run_from_disk(monkeypatch)
    assert len(compilations) == 2


@pytest.mark.parametrize(
    ("call", "code"), [("tempfile.mkstemp", errno.EROFS), ("os.replace", errno.ENOSPC)]
)
def test_a_read_only_or_full_disk_does_no_harm(home, monkeypatch, call, code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(call, fail)
    run_from_disk(monkeypatch)
    assert not list(home.iterdir())


def test_a_file_in_place_of_the_folder_does_no_harm(home, monkeypatch):
    home.write_text("mine")
    run_from_disk(monkeypatch)
    assert home.read_text() == "mine"


def test_a_file_that_others_can_write_is_not_trusted(home):
    cache.write("key", b"program")
    assert cache.read("key") == b"program"
    next(home.iterdir()).chmod(0o666)
    assert cache.read("key") is None


def test_the_longest_unused_programs_go_first_and_other_files_stay(home, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 300)
    for age, key in enumerate("ab"):
        cache.write(key, bytes(100))
        os.utime(home / f"{key}.compiled", (age, age))
    (home / "notes.txt").write_bytes(bytes(1000))
    cache.read("a")
    cache.write("c", bytes(100))
    assert {path.stem for path in home.iterdir()} == {"a", "c", "notes"}


def test_two_distributions_of_one_name_get_their_own_programs(home):
    for power in (1, 2):

        class Mine(dist.Normal):
            def log_prob(self, value, power=power):
                return value**power

        mine = Mine()
        assert compiling.compiled(log_prob, mine, 0.0)(mine, 3.0) == 3**power


def test_two_processes_fill_the_cache_at_once_and_a_third_needs_no_numpyro(home):
    with ThreadPoolExecutor() as pool:
        first, second = (out.splitlines() for out in pool.map(in_new_process, [FIT, FIT]))
    third = in_new_process(FIT).splitlines()
    assert first[0] == second[0] == third[0]
    assert third[1] == "[]"
    assert len(list(home.iterdir())) == 1


def test_no_global_setting_changes():
    fit = bl.fit(*regression(), prior="laplace", method="nuts")
    assert fit.coef.dtype == np.float64
    assert jax.numpy.ones(1).dtype == np.float32


def test_a_program_traces_when_arviz_was_imported_first(home):
    code = (
        "import arviz_stats, numpy as np, bayeslin as bl\n"
        "x = np.linspace(0, 5, 12)\n"
        "prior = bl.GP(bl.kernels.RBF(lengthscale=1.0, variance=1.0))\n"
        "print(bl.fit(x, x % 2, prior=prior, method='nuts').method)"
    )
    assert in_new_process(code) == "nuts"


def under_hash_seed(seed, code, **variables):
    return in_new_process(code, os.environ | {"PYTHONHASHSEED": str(seed)} | variables)


def table_of(name):
    """Parameters that all differ, so that any two of them change the density if swapped."""
    values = {"low": 0.2, "high": 2.5, "loc": 0.4, "scale": 0.7, "rate": 1.9, "df": 5.0}
    values |= {"concentration": 3.0, "concentration1": 2.2, "concentration0": 1.4}
    return {"name": name} | {key: values[key] for key in DISTRIBUTIONS[name].defaults}


def test_every_listed_distribution_has_scipys_density_under_any_hash_seed(home):
    tables = [table_of(name) for name in DISTRIBUTIONS]
    tables += [{"name": "TruncatedNormal", "loc": 0.4} | end for end in ({"low": 0.1}, {"high": 2})]
    code = f"""
import numpy as np
from bayeslin.inference.runtime.compiling import compiled
from bayeslin.model.distributions.stated import from_table
from bayeslin.model.hyperparameters import log_prior
def densities(priors, x):
    return [log_prior(prior, x) for prior in priors]
densities.__module__ = "bayeslin.example"  # so that it is looked up by name, as our own code is
priors = [from_table(table) for table in {tables!r}]
print(*compiled(densities, priors, 0.6)(priors, 0.6))
"""
    expected = [from_table(table).log_prob(0.6) for table in tables]
    for seed in (2, 7, 11):
        found = np.array(under_hash_seed(seed, code).split(), float)
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    assert len(list(home.iterdir())) == 1


def test_a_fit_with_a_numpyro_prior_gives_the_same_draws_under_any_hash_seed(home):
    code = """
import numpy as np, numpyro.distributions as dist, bayeslin as bl
rng = np.random.default_rng(0)
X, y = rng.normal(size=(15, 3)), rng.normal(size=15)
fit = bl.fit(X, y, prior="laplace", method="nuts", sigma=dist.LogNormal(-1, 0.1))
print(fit.sigma, *fit.coef)
"""
    first, second = (under_hash_seed(seed, code) for seed in (2, 7))
    assert first == second
    assert 0.37 < float(first.split()[0]) < 0.7  # between the prior's 0.37 and the data's 1
    assert len(list(home.iterdir())) == 1


def test_a_listed_prior_with_other_parameters_is_not_traced_again(monkeypatch):
    X, y = regression()
    bl.fit(X, y, prior="laplace", method="nuts", sigma=dist.LogNormal(0.0, 1.0))
    monkeypatch.setattr(compiling, "_trace", lambda *_: pytest.fail("traced again"))
    fit = bl.fit(X, y, prior="laplace", method="nuts", sigma=dist.LogNormal(1, 0.001))
    assert fit.sigma == pytest.approx(np.e, rel=0.005)


def test_our_cache_can_be_deleted_while_jaxs_own_is_on(home, tmp_path):
    code = """
import jax.numpy as jnp, numpy as np
from bayeslin.inference.runtime.compiling import compiled
def total(x):
    return jnp.sin(x).sum()
print(compiled(total, np.ones(3))(np.ones(3)))
"""
    theirs = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "jax")}
    theirs["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    found = [under_hash_seed(0, code, **theirs)]
    assert list((tmp_path / "jax").iterdir())
    shutil.rmtree(home)
    found += [under_hash_seed(0, code, **theirs) for _ in range(2)]
    assert list(map(float, found)) == pytest.approx([3 * np.sin(1)] * 3)


def test_a_prior_that_reads_a_global_gives_each_fit_its_own_result():
    @dataclass(frozen=True, kw_only=True, eq=False, repr=False)
    class Mine(Scaled):
        @staticmethod
        def log_density(z):
            return -((z / width) ** 2) / 2

    X, y = regression()
    for width in (1.0, 0.5):
        fit = bl.fit(X, y, prior=Mine(scale=0.1), sigma=1, method="nuts")
        exact = bl.fit(X, y, prior=bl.Normal(scale=0.1 * width), sigma=1)
        assert_draws_match(fit.posterior.chains.values["coef"], exact.coef)


class Pair(NamedTuple):
    first: float
    second: float


def test_a_function_that_turns_to_another_argument_gets_another_program(home):
    def chosen(pair):
        return 2 * getattr(pair, field)

    for field, expected in (("first", 2.0), ("second", 6.0)):  # noqa: B007
        assert compiling.compiled(chosen, Pair(1.0, 3.0))(Pair(1.0, 3.0)) == expected


def test_a_changed_global_array_or_callback_gets_another_program(home):
    def with_array(x):
        return (x * weights).sum()

    def with_callback(x):
        return jax.pure_callback(callback, x, x)

    for last in (1.0, 2.0):
        weights, callback = np.append(np.zeros(5000), last), lambda x, last=last: last * x
        assert compiling.compiled(with_array, 1.0)(1.0) == last
        assert compiling.compiled(with_callback, 1.0)(1.0) == last


def test_unchanged_code_of_the_users_is_traced_again_but_compiled_once(home, compilations):
    prior = dist.FoldedDistribution(dist.Normal(0.5, 2.0))
    compilations.clear()
    found = [compiling.compiled(log_prob, prior, 0.0)(prior, 3.0) for _ in range(2)]
    assert found == pytest.approx([stats.foldnorm(0.25, scale=2).logpdf(3)] * 2)
    assert len(compilations) == 1


def test_a_program_refuses_arguments_of_another_meaning():
    program = compiling.compiled(log_prob, from_table({"name": "Normal"}), 0.0)
    with pytest.raises(TypeError, match="compiled for other arguments"):
        program(from_table({"name": "Cauchy"}), 0.0)


class Rayleigh(dist.Distribution):
    """A distribution that does not declare its parameter in `arg_constraints`."""

    support = constraints.positive

    def __init__(self, scale):
        self.scale = scale
        super().__init__()

    def log_prob(self, value):
        return jax.numpy.log(value / self.scale**2) - (value / self.scale) ** 2 / 2


def test_a_distribution_of_the_users_needs_no_arg_constraints():
    X, y = regression()
    fit = bl.fit(X, y, prior="normal", sigma=Rayleigh(0.2), method="nuts")
    exact = bl.fit(X, y, prior="normal", sigma=dist.Weibull(0.2 * np.sqrt(2), 2.0))
    assert_draws_match(fit.posterior.chains.values["sigma"], exact.sigma)


def test_a_distribution_without_a_support_is_told_to_state_one():
    class Vague(dist.Distribution):
        pass

    with pytest.raises(bl.InputError, match=r"support = constraints\.positive"):
        bl.fit(*regression(), sigma=Vague())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_forked_child_samples_unless_jax_had_started_and_then_it_names_spawn():
    code = """
import multiprocessing, numpy as np, bayeslin as bl
rng = np.random.default_rng(0)
X, y = rng.normal(size=(30, 4)), rng.normal(size=30)
def fitted(method):
    try:
        return bl.fit(X, y, prior="laplace", method=method).method
    except bl.UnsupportedError as error:
        return "spawn" if "get_context('spawn')" in str(error) else error
def in_child(method):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(fitted, [method]).get(120)
print(fitted("map"), in_child("nuts"), fitted("nuts"), *map(in_child, ["nuts", "gibbs", "map"]))
"""
    assert in_new_process(code) == "map nuts nuts spawn spawn map"
