import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_estimator,
    check_sample_weight_equivalence_on_dense_data,
)
from support import regression

import bayeslin as bl

ESTIMATORS = [bl.BayesLinRegressor(), bl.GPRegressor()]


# The checks fit noiseless and tiny data on purpose.
@pytest.mark.filterwarnings("ignore::bayeslin.DataWarning", "ignore::bayeslin.ConvergenceWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 50
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def test_a_gp_with_fixed_hyperparameters_takes_weights_as_repeats():
    fixed = bl.GPRegressor(bl.kernels.RBF(lengthscale=2.0, variance=1.0), sigma=0.5)
    check_sample_weight_equivalence_on_dense_data("GPRegressor", fixed)


@pytest.mark.parametrize(
    ("estimator", "prior"), list(zip(ESTIMATORS, ["normal", "gp"], strict=True))
)
def test_an_estimator_gives_what_fit_does_also_after_pickling(estimator, prior):
    (X, y), counts = regression(), np.resize([1, 2, 3], 60)
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(X, y, sample_weight=counts)))
    expected = bl.fit(X, y, prior=prior, counts=counts).predict(X)
    assert_allclose(fitted.predict(X, return_std=True), [expected.mean, expected.sd])


def test_a_search_over_penalties_in_a_pipeline_scores_as_ridge_does():
    (X, y), penalties = regression(), [0.1, 10, 1000]
    ours = make_pipeline(StandardScaler(), bl.BayesLinRegressor(standardize=False))
    grid = {"bayeslinregressor__prior": [bl.Normal(penalty=k) for k in penalties]}
    ours = GridSearchCV(ours, grid, n_jobs=2).fit(X, y)
    theirs = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": penalties})
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in (ours, theirs.fit(X, y))))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_frame_with_text_and_gaps_is_cross_validated_in_parallel(estimator):
    X, y = regression(columns=2)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "g": np.resize(["u", "v"], 60)})
    frame.loc[::15, "b"] = None
    estimator = clone(estimator).set_params(missing="fill")
    scores = cross_val_score(estimator, frame, y, cv=2, n_jobs=2)
    assert_allclose(scores, cross_val_score(estimator, frame, y, cv=2), rtol=1e-4)
    assert scores.min() > 0.3


def test_options_reach_the_method():
    with pytest.raises(TypeError, match="drawz"):
        bl.BayesLinRegressor(options={"drawz": 5}).fit(*regression())
