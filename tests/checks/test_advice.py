"""What `check` advises can be run as it is written, and mends the fault."""

import re

import numpy as np
import pandas as pd
import pytest

import bayeslin as bl


@pytest.fixture
def cars(rng):
    rows = 400
    data = pd.DataFrame({"make": rng.choice(["audi", "fiat", "saab"], rows)})
    data["engine size"], data["age"] = rng.uniform(1, 4, (2, rows))
    data["doors"], data["noise"] = rng.integers(2, 6, rows), rng.normal(0, 0.3, rows)
    return data


def following(step, right):
    """The right side of a formula, changed as the advice says."""
    if added := re.search(r"Add the term (.+?) to a formula", step):
        return f"{right} + {added[1]}"
    new, old = re.search(r"put (.+?) in place of (.+?)\.(?: |$)", step).groups()
    return right.replace(old, new)


CURVES = {
    "make + `engine size`": lambda d: d["engine size"] ** 2 + (d.make == "audi"),
    "make + age": lambda d: d.age * (d.make == "audi") + 3 * (d.make == "saab"),
    "make + doors": lambda d: 2.0 * (d.doors == 3),
    "make + log(age)": lambda d: np.sin(2 * d.age),
    "make + sqrt(age)": lambda d: 3 * np.sqrt(d.age) * (d.make == "fiat"),
    "poly(age, 2)": lambda d: np.sin(2.5 * d.age),
}


@pytest.mark.parametrize("prior", ["flat", "normal"])
@pytest.mark.parametrize("right", CURVES)
def test_the_advised_term_runs_and_removes_most_of_the_misfit(cars, right, prior):
    cars["y"] = CURVES[right](cars) + cars.noise
    fit = bl.fit(f"y ~ {right}", cars, prior=prior)
    step = bl.check(fit).loc["linearity", "next_step"]
    better = bl.fit(f"y ~ {following(step, right)}", cars, prior=prior)
    assert better.sigma**2 - 0.3**2 < (fit.sigma**2 - 0.3**2) / 2


def test_a_curve_in_the_fitted_values_is_never_blamed_on_a_text_column(cars):
    level = cars.make.map({"audi": 3.0, "fiat": 0.0, "saab": 1.0})
    cars["y"] = np.exp((level + cars.age + cars["engine size"]) / 2) + cars.noise
    right = "make + age + `engine size`"
    fit = bl.fit(f"y ~ {right}", cars)
    step = bl.check(fit).loc["linearity", "next_step"]
    assert bl.fit(f"y ~ {following(step, right)}", cars).sigma < 0.9 * fit.sigma


@pytest.mark.parametrize("values", [(0, 1), (1, 2)])
def test_a_response_of_two_values_is_sent_to_logistic_regression(cars, rng, values):
    cars["y"] = np.take(values, rng.random(len(cars)) < (cars.age / 5) ** 4)
    table = bl.check(bl.fit("y ~ age", cars))
    assert "logistic" in table.loc["normality", "next_step"]
    assert not re.search(r"log\(|sqrt\(|student_t|weights=", " ".join(table["next_step"]))


@pytest.mark.parametrize("kind", ["price", "count"])
def test_the_advised_transform_of_a_skewed_response_runs_and_helps(cars, rng, kind):
    size = np.exp(cars.age / 3 + 2 * cars.noise)
    cars["the y"] = size if kind == "price" else rng.poisson(size)
    before = bl.check(bl.fit("`the y` ~ age", cars)).loc["normality"]
    left = re.search(r"model (.+) in a formula", before["next_step"])[1]
    assert bl.check(bl.fit(f"{left} ~ age", cars)).loc["normality", "p_value"] > before["p_value"]


@pytest.mark.parametrize("shift", [100, 0])
def test_no_logarithm_is_advised_for_a_long_left_tail(cars, shift):
    cars["y"] = shift - np.exp(2 * cars.noise)
    step = bl.check(bl.fit("y ~ age", cars)).loc["normality", "next_step"]
    assert "skewed" in step
    assert "log(" not in step


def test_no_gaussian_process_is_advised_under_a_likelihood_that_it_lacks(cars):
    cars["y"] = cars.age**2 + cars.noise
    fit = bl.fit("y ~ age", cars, prior="flat", likelihood="student_t", method="map")
    step = bl.check(fit).loc["linearity", "next_step"]
    assert step.startswith("In a formula, put bs(age, df=5) in place of age.")
    assert "gp" not in step


def test_selection_is_advised_only_for_a_fit_that_it_takes(cars):
    cars["years"], cars["y"] = cars.age + cars.noise[::-1].to_numpy() / 10, cars.age + cars.noise
    exact, mode = (bl.fit("y ~ age + years", cars, method=m) for m in ("conjugate", "map"))
    assert "bl.select(fit)" in bl.check(exact).loc["collinearity", "next_step"]
    assert bl.select(exact).names[0] in ("age", "years")
    assert bl.check(mode).loc["collinearity", "next_step"].endswith("use prior='horseshoe'.")
