"""The cache of compiled programs can speed a fit up, and can never spoil one."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from support import in_new_process, regression

import bayeslin as bl
from bayeslin.inference import cache, compiling

FIT = """
import sys, numpy as np, bayeslin as bl
rng = np.random.default_rng(0)
fit = bl.fit(rng.normal(size=(30, 4)), rng.normal(size=30), prior="laplace", method="nuts")
print(fit.coef.tolist())
print([name for name in ("numpyro", "scipy", "pandas", "arviz_stats") if name in sys.modules])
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


def test_a_whole_file_that_does_not_load_is_replaced(home, monkeypatch):
    run_from_disk(monkeypatch)
    cache.write(next(home.iterdir()).stem, b"from some other JAX")
    run_from_disk(monkeypatch)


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
    monkeypatch.setattr(cache, "MOST_BYTES", 300)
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

        assert compiling.compiled(log_prob, Mine(), 0.0)(Mine(), 3.0) == 3**power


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
