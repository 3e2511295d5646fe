import pickle

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import RANSACRegressor, Ridge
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


@pytest.mark.parametrize(("estimator", "prior"), list(zip(ESTIMATORS, [None, "gp"], strict=True)))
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


@pytest.mark.parametrize("prior", ["weak", {"b": dist.Normal(5.0, 0.1), "c": "flat", ...: "weak"}])
def test_a_weak_prior_or_priors_by_name_survive_cloning_and_pickling(prior):
    X, y = regression(columns=3)
    frame, estimator = pd.DataFrame(X, columns=list("abc")), bl.BayesLinRegressor(prior)
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(frame, y)))
    assert_allclose(fitted.coef_, bl.fit(frame, y, prior=prior).coef)
    assert_allclose(clone(fitted).fit(frame, y).coef_, fitted.coef_)
    assert estimator.get_params()["prior"] is prior
    assert "'weak'" in repr(fitted)


def test_options_reach_the_method():
    with pytest.raises(TypeError, match="drawz"):
        bl.BayesLinRegressor(options={"drawz": 5}).fit(*regression())


def test_ransac_can_pass_its_own_random_state():
    X, y = regression(100, 2)
    spoiled = np.where(np.arange(100) < 10, y + 50, y)
    model = RANSACRegressor(bl.BayesLinRegressor(), min_samples=10, random_state=0).fit(X, spoiled)
    assert not model.inlier_mask_[:10].any()


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_generators_in_the_same_state_give_the_same_seed(make):
    models = (bl.BayesLinRegressor(random_state=make(k)).fit(*regression()) for k in (1, 1, 2))
    first, same, other = (model.fit_.seed for model in models)
    assert first == same != other


def test_select_from_model_keeps_or_drops_a_text_column_whole(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    frame.insert(0, "g", rng.choice(list("pqrs"), 200))
    frame["h"] = rng.choice(list("uvw"), 200)
    effect = frame.g.map({"p": 0, "q": 3, "r": -2, "s": 1})
    y = effect + 2 * frame.b + rng.normal(0, 0.3, 200)
    selector = SelectFromModel(bl.BayesLinRegressor()).fit(frame, y)
    assert list(selector.get_feature_names_out()) == ["g", "b"]
    assert selector.transform(frame).shape == (200, 2)
    expected = [effect.std(), 0, 2 * frame.b.std(), 0]
    assert_allclose(selector.estimator_.feature_importances_, expected, atol=0.08)
    assert_allclose(selector.estimator_.coef_, bl.fit(frame, y).coef)


def test_weights_that_sum_to_less_than_the_rows_warn_and_the_remedy_works():
    (X, y), weights = regression(100), np.full(100, 0.03)
    with pytest.warns(bl.DataWarning, match=r"sums to 3 over 100 rows.*sample_weight\.mean\(\)"):
        bl.BayesLinRegressor().fit(X, y, sample_weight=weights)
    mended = bl.BayesLinRegressor().fit(X, y, sample_weight=weights / weights.mean())
    assert_allclose(mended.coef_, bl.fit(X, y).coef, rtol=1e-6)
