import _thread
import threading

import numpy as np
import pytest
from arviz_stats.base import array_stats
from support import regression

import bayeslin as bl
from bayeslin.inference.engines.convergence import split_statistics
from bayeslin.inference.runtime import threads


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


@pytest.mark.parametrize("memory", [-0.3, 0.0, 0.9, 0.999])
@pytest.mark.parametrize("length", [1000, 61])
def test_the_quick_statistics_are_arvizs_defaults(rng, memory, length):
    draws = rng.standard_normal((4, length, 5))
    for t in range(1, length):
        draws[:, t] += memory * draws[:, t - 1]
    draws[0, :, 0] += 20  # one chain is elsewhere
    draws[0, :, 1] *= 5  # one chain is wider
    draws[..., 2] = np.round(draws[..., 2])  # many draws tie
    draws[..., 3] = np.exp(draws[..., 3])  # the tail is long
    r_hat, ess = split_statistics(draws)
    axes = {"chain_axis": 0, "draw_axis": 1}
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws, **axes))
    np.testing.assert_allclose(ess, array_stats.ess(draws, **axes), rtol=1e-3)


def test_the_warning_and_the_summary_give_one_r_hat_and_one_ess():
    with pytest.warns(bl.ConvergenceWarning) as caught:
        fit = bl.fit(*regression(20, 30), prior="horseshoe", draws=20, warmup=0)
    table, message = fit.summary(), str(caught[0].message)
    assert f"R-hat is {table.r_hat.max():.2f} for {table.r_hat.idxmax()!r}" in message
    assert f"size is {table.ess.min():.0f} for {table.ess.idxmin()!r}" in message
