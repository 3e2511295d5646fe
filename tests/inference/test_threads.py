import _thread
import threading

import numpy as np
import pytest
from arviz_stats.base import array_stats
from support import regression

import bayeslin as bl
from bayeslin.inference import threads
from bayeslin.inference.convergence import split_statistics


def lasso(**options):
    return bl.fit(*regression(), prior="laplace", method="nuts", **options)


def test_the_draws_do_not_depend_on_how_the_run_is_cut_up(monkeypatch):
    whole = lasso(draws=300)
    monkeypatch.setattr(threads, "PIECE_SECONDS", 1e-4)
    np.testing.assert_array_equal(lasso(draws=300).draws(), whole.draws())


def test_ctrl_c_stops_the_chains_and_leaves_the_process_usable():
    before = lasso().coef
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        lasso(warmup=10_000_000)
    for worker in threading.enumerate():
        if worker.name.startswith("bayeslin"):
            worker.join(20)
            assert not worker.is_alive()
    np.testing.assert_array_equal(lasso().coef, before)


def test_progress_shows_when_asked_or_in_a_long_notebook_run(capsys, monkeypatch):
    lasso()
    assert capsys.readouterr() == ("", "")
    lasso(progress=True)
    assert "100%" in capsys.readouterr().err
    monkeypatch.setitem(threads.sys.modules, "ipykernel", object())
    monkeypatch.setattr(threads, "QUIET_SECONDS", 0)
    lasso()
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("memory", [-0.3, 0.0, 0.9])
def test_the_quick_statistics_agree_with_arviz(rng, memory):
    draws = rng.standard_normal((4, 1000, 5))
    for t in range(1, 1000):
        draws[:, t] += memory * draws[:, t - 1]
    draws[0, :, 0] += 2
    r_hat, ess = split_statistics(draws)
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws, method="split", **axes))
    np.testing.assert_allclose(ess, array_stats.ess(draws, method="mean", **axes), rtol=0.03)
