import shlex
from pathlib import Path

import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet

import bayeslin as bl
from bayeslin.cli.config import settings_of
from bayeslin.cli.specification import model_of

CONFIGS = Path(__file__).parents[2] / "configs"
EXAMPLES = {
    "lasso": "nuts",
    "ridge": "conjugate",
    "elastic_net": "svi",
    "gp": "map",
    "by_name": "conjugate",
}
START = 'data = "houses.csv"\nresponse = "price"\n'


def example(name):
    return shlex.quote(str(CONFIGS / f"{name}.toml"))


def test_every_example_is_tested_and_its_data_is_scikit_learns():
    assert {path.stem for path in CONFIGS.glob("*.toml")} == {*EXAMPLES, "compare"}
    expected = np.column_stack(load_diabetes(return_X_y=True, scaled=False))
    assert_allclose(pd.read_csv(CONFIGS / "diabetes.csv"), expected)


@pytest.mark.parametrize(("name", "method"), EXAMPLES.items())
def test_an_example_runs_as_it_is_from_any_folder(run, name, method):
    result = run(f"fit {example(name)} -o fit.nc")
    assert result.stdout.startswith(f"progression by {method}: 442 rows")
    assert "Warning" not in result.stderr
    assert 0.45 < bl.load("fit.nc").score(pd.read_csv(CONFIGS / "diabetes.csv")).r2 < 0.55


def test_the_elastic_net_example_is_scikit_learns_as_its_comment_says(run):
    table = run(f"fit {example('elastic_net')} --summary -").table()
    X, y = load_diabetes(return_X_y=True, scaled=False)
    theirs = ElasticNet(alpha=1, l1_ratio=0.9, tol=1e-12).fit(X / X.std(axis=0), y)
    assert_allclose(table.per_sd.dropna(), theirs.coef_, atol=1e-5)


def test_the_comparison_example_ranks_the_single_column_last(run):
    table = run(f"compare {example('compare')} -o -").table(index_col="model")
    assert set(table.index[:3]) == {"flat", "ridge", "lasso"}
    assert table.elpd_diff["bmi alone"] < -3 * table.dse["bmi alone"]


def test_flags_take_precedence_and_paths_count_from_the_config(run, houses, tmp_path):
    (tmp_path / "setup").mkdir()
    Path("setup/a.toml").write_text(
        'data = "../houses.csv"\nformula = "price ~ area"\noutput = "a.nc"\nmethod = "map"\n'
        '[prior]\nname = "lasso"\npenalty = 1\nfree = ["area"]\n',
        "utf-8-sig",
    )
    run("fit setup/a.toml")
    assert bl.load("setup/a.nc").names == ["area"]
    run("fit --config setup/a.toml --penalty 500 -y price -o b.nc")
    expected = bl.fit(houses, "price", prior=bl.Laplace(penalty=500, free="area"), method="map")
    assert_allclose(bl.load("b.nc").coef, expected.coef)


def test_a_table_is_a_hyperparameters_prior_and_a_model_may_replace_the_prior():
    changes = [
        "sigma={name='HalfNormal', scale=3}",
        "prior.kernel={sum=['linear', {name='rbf', variance={name='Gamma', concentration=2}}]}",
        "intercept={name='normal', loc=5}",
    ]
    model = model_of(settings_of(None, changes))
    assert repr(model["sigma"]) == "HalfNormal(3)"
    assert repr(model["intercept"]) == "Normal(5, 1)"
    assert repr(model["prior"].kernel.leaves()[1].variance) == "Gamma(2, 1)"
    assert settings_of(None, ["prior.name=flat"], penalty=3.0)["prior"] == {"name": "flat"}


def test_priors_by_name_give_the_fit_that_python_does(run, houses):
    Path("a.toml").write_text(
        START + 'method = "svi"\n[options]\nguide = "full"\n[prior]\nname = "laplace"\n'
        '[prior.by_name]\narea = { name = "normal", loc = 2, scale = 0.1 }\n'
        'rooms = { name = "HalfNormal", scale = 2 }\n"district[T.west]" = "flat"\n'
    )
    table = run("fit a.toml --summary -").table(index_col="parameter")
    named = {"area": bl.Normal(loc=2, scale=0.1), "rooms": dist.HalfNormal(2.0)}
    prior = named | {"district[T.west]": "flat", ...: "laplace"}
    expected = bl.fit(houses, "price", prior=prior, method="svi", guide="full").summary()
    assert_allclose(table, expected)


NAMED = "--set prior.by_name.area.name=normal --set prior.by_name.area.scale=0.5"
AREA = {"area": bl.Normal(scale=0.5)}
PRIORS = {
    "--prior weak": "weak",
    "--set prior.by_name.rooms=flat": {"rooms": "flat"},
    f"--prior weak {NAMED}": AREA | {...: "weak"},
    f"{NAMED} --set prior.by_name.rooms=weak": AREA | {"rooms": "weak"},
    f"--penalty 9 {NAMED}": AREA | {...: bl.Normal(penalty=9)},
    "--free area": bl.Normal(free="area"),
}


@pytest.mark.parametrize(("flags", "prior"), PRIORS.items(), ids=list(PRIORS))
def test_flags_give_the_prior_that_python_does(run, houses, flags, prior):
    table = run(f"fit houses.csv -y price --sigma 20 {flags} --summary -").table(index_col=0)
    assert_allclose(table, bl.fit(houses, "price", prior=prior, sigma=20).summary())


def test_a_column_called_name_or_formula_replaces_no_other_prior():
    columns = ["response", "name", "formula"]
    settings = settings_of(None, [f"prior.by_name.{column}=flat" for column in columns])
    assert list(model_of(settings)["prior"].named) == columns


MISTAKES = {
    '[prior.by_name]\naera = "weak"': "Did you mean 'area'?",
    '[prior.by_name]\narea = { name = "normal" }': 'as in { name = "normal", scale = 10 }',
    '[prior.by_name]\narea = { name = "normal", loc = 3 }': "so it needs scale",
    "[prior.by_name]\narea = { scale = 3 }": "The prior on 'area' has no name",
    '[prior.by_name]\narea = { name = "HalfNormel" }': "Did you mean 'HalfNormal'?",
    '[prior]\nby_name = "area"': "must be a table of terms or columns",
    'methd = "nuts"': "Unknown key 'methd'. Did you mean 'method'?",
    '[file]\nseperator = ";"': "Did you mean 'separator'?",
    "[prior]\npenalti = 1": "Did you mean 'penalty'?",
    "[options]\ndraw = 100": "Did you mean 'draws'?",
    '[likelihood]\nname = "student_t"\ndff = 3': "Did you mean 'df'?",
    '[prior]\nkernel = { name = "rbf", lenghtscale = 1 }': "Did you mean 'lengthscale'?",
    'sigma = { name = "HalfNormal", scal = 1 }': "Did you mean 'scale'?",
    "[prior]\nalpha = 1": "scikit-learn's Ridge(alpha=a)",
    "draws = 100": "belongs under [options]",
    '[file]\nmethod = "nuts"': "above the first [table]",
    "[options]\nseed = 1": "out of [options]",
    'seed = "one"': "seed must be a whole number",
    "level = 95.0": "between 0 and 1",
    "[file]\nna = [-999]": "a list of text in quotes",
    "[prior]\nfree = 1.5": "Unknown column",
    "method = nuts": "line 3",
    "[models.a]\n[models.b]": "bayeslin compare",
    '[models.a]\nprio = "flat"': "[models.a]",
}


@pytest.mark.parametrize(("text", "words"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_in_a_config_is_named_with_its_remedy(refused, houses, text, words):
    Path("a.toml").write_text(START + text)
    assert words in refused("fit a.toml")


@pytest.mark.parametrize("term", ["np.save('made', area)", "I(area.to_csv('made.npy'))"])
def test_a_configs_formula_runs_no_code(refused, houses, term):
    Path("a.toml").write_text(f'data = "houses.csv"\nformula = "price ~ {term}"')
    assert "a formula from a file may call" in refused("fit a.toml")
    assert not Path("made.npy").exists()
