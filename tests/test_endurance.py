"""Long-lived and busy processes. benchmarks/endurance.py has the run of 1,000 fits."""

import _thread
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from support import regression

import bayeslin as bl
from bayeslin.inference.runtime import cache, compiling

SETTINGS = [
    {"prior": "laplace", "method": "nuts"},
    {"prior": "horseshoe"},
    {"prior": "laplace", "method": "svi"},
    {"prior": "laplace", "likelihood": "huber", "method": "map"},
    {"prior": "gp"},
    {},
]


def total(x):
    return x.sum()


def test_programs_of_many_shapes_stay_within_memory_and_disk_limits(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESLIN_CACHE", str(tmp_path))
    monkeypatch.setattr(compiling, "_programs", type(compiling._programs)())
    monkeypatch.setattr(compiling, "MAX_IN_MEMORY", 5)
    monkeypatch.setattr(cache, "MAX_BYTES", 50_000)

    def held_after(sizes):
        for size in sizes:
            assert compiling.compiled(total, np.ones(size))(np.ones(size)) == size
        gc.collect()
        return len(jax.devices()[0].client.live_executables()), len(gc.get_objects())

    (programs, objects), later = held_after(range(2, 12)), held_after(range(12, 42))
    assert later[0] == programs
    assert later[1] < objects + 300
    assert 0 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 50_000


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_nothing_holds_the_data_once_its_fit_is_gone(settings):
    X, y = regression()
    fit = bl.fit(X, y, **settings)
    fit.predict(X)
    held = [weakref.ref(each) for each in (X, fit.posterior, fit.model.design.rows.X)]
    del X, fit
    gc.collect()
    assert [each() is None for each in held] == [True] * 3


def test_fits_on_several_threads_equal_those_made_one_at_a_time():
    def predictions(job):
        seed, settings = job
        X, y = regression(seed=seed)
        return bl.fit(X, y, **settings).predict(X).mean

    jobs = [(seed, settings) for seed in range(3) for settings in SETTINGS]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(predictions, jobs))
    np.testing.assert_allclose(together, list(map(predictions, jobs)), rtol=1e-9)


def test_ctrl_c_does_not_wait_for_the_compiler(monkeypatch):
    finish, finished = threading.Event(), threading.Event()

    def slow(*_):
        _thread.interrupt_main()
        finish.wait(60)
        finished.set()

    monkeypatch.setenv("BAYESLIN_CACHE", "")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(jax.stages.Lowered, "compile", slow)
        compiling.compiled(total, np.ones((3, 7)))
    assert not finished.is_set()
    finish.set()
    assert compiling.compiled(total, np.ones((3, 7)))(np.ones((3, 7))) == 21
