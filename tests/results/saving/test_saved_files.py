"""Files that earlier versions saved still open. Never edit or remake those files to pass."""

import json
from dataclasses import MISSING

import pytest
from saved_fits import KINDS, SAVED, answers, assert_same_answers, stored_fields

import bayeslin as bl
from bayeslin import storage
from bayeslin.catalog import LIKELIHOODS, PRIORS
from bayeslin.gp.kernels.standard import KERNELS
from bayeslin.results.saving.stored import name_of

CURRENT = SAVED / f"v{storage.VERSION}"
RECORD = "Run `python tests/saved_fits.py`, and commit what it adds."
MIGRATE = "Otherwise raise storage.VERSION, and add a step to saving.MIGRATIONS."


@pytest.mark.parametrize("path", sorted(SAVED.glob("v*/*.nc")), ids=lambda path: path.stem)
def test_a_file_from_an_earlier_version_summarizes_and_predicts_as_it_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    fit = bl.fit(bl.load(path)) if path.stem == "compressed" else bl.load(path)
    assert_same_answers(answers(fit, expected["new"]), expected, 1e-6)


def test_every_kind_of_fit_has_a_saved_file():
    assert KINDS.keys() <= {path.stem for path in CURRENT.glob("*.nc")}, RECORD


def test_every_prior_likelihood_and_kernel_has_a_stored_name():
    for kind in (*PRIORS.values(), *LIKELIHOODS.values(), *KERNELS.values()):
        assert name_of(kind), f"Add {kind.__name__} to STORED in bayeslin/results/stored.py."


def test_the_stored_classes_keep_their_fields_and_new_ones_have_defaults():
    recorded, now = json.loads((CURRENT / "stored.fields").read_text()), stored_fields()
    assert now.keys() <= recorded.keys(), RECORD
    for name, before in recorded.items():
        assert name in now, f"Saved files hold the type {name!r}, so keep it. {MIGRATE}"
        lost = set(before) - now[name].keys()
        assert not lost, f"Saved files hold {lost} in {name!r}, so keep the field. {MIGRATE}"
        added = {field for field, default in now[name].items() if default is MISSING} - set(before)
        assert not added, f"Saved files lack {added} in {name!r}, so give a default. {MIGRATE}"
