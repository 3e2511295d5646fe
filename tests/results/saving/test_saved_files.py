"""Files that earlier versions saved still open. Never edit or remake those files to pass."""

import json

import numpy as np
import pandas as pd
import pytest
from saved_fits import KINDS, SAVED, answers, assert_same_answers, fitted

import bayeslin as bl
from bayeslin.errors import ConvergenceNote
from bayeslin.results.saving import storage


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("v*/*.nc")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_an_earlier_file_answers_as_it_did_even_after_it_is_saved_again(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text())
    bl.load(path).save(tmp_path / "again.nc")
    for loaded in (bl.load(path), bl.load(tmp_path / "again.nc")):
        fit = bl.fit(loaded) if path.stem == "compressed" else loaded
        assert_same_answers(answers(fit, expected["new"]), expected, 1e-6)


def test_every_kind_of_fit_has_a_saved_file():
    saved = {path.stem for path in (SAVED / f"v{storage.VERSION}").glob("*.nc")}
    assert KINDS.keys() <= saved, "Run `python tests/saved_fits.py`, and commit what it adds."


@pytest.mark.parametrize(
    "kind",
    ["ridge_stated_priors", "normal_in_own_units", "principal_components", "terms"],
)
def test_a_file_of_format_1_has_the_model_that_a_new_fit_has(kind):
    old, new = bl.load(SAVED / "v1" / f"{kind}.nc"), fitted(kind)[0]
    assert old.describe() == new.describe()
    assert old.model.parameters.keys() == new.model.parameters.keys()
    assert old.idata.children.keys() == new.idata.children.keys()
    draws = new.posterior.chains.values
    np.testing.assert_allclose(*(list(f.model.log_priors(draws).values()) for f in (old, new)))


def test_a_file_of_format_1_keeps_a_default_prior_that_has_changed_since():
    assert "tau ~ HalfCauchy(0.183)" in bl.load(SAVED / "v1" / "horseshoe_gibbs.nc").describe()
    assert "tau ~ HalfStudentT(4, 0.183)" in fitted("horseshoe_gibbs")[0].describe()


def test_a_file_of_format_1_keeps_its_row_labels_history_and_kernel():
    def old(kind):
        return bl.load(SAVED / "v1" / f"{kind}.nc")

    assert old("frame").model.design.rows.index[0] == pd.Timestamp("2020-03-01", tz="Europe/Paris")
    mode = old("lasso_mode_wide")
    assert mode.penalty == 1
    np.testing.assert_allclose(mode.history.coef[-1], mode.coef, atol=1e-8)
    assert repr(old("gp_fixed").kernel) == repr(fitted("gp_fixed")[0].kernel)


def test_the_notes_of_format_1_that_tell_of_poor_convergence_become_doubts():
    notes = [
        note
        for kind in ("lasso_nuts", "lasso_mode_wide")
        for note in bl.load(SAVED / "v1" / f"{kind}.nc").posterior.notes
    ]
    assert [isinstance(note, ConvergenceNote) for note in notes] == [True, False]
