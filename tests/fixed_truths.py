"""How often 95% intervals hold a fixed truth, for the tests and for the full run.

Calibration draws the truth from the prior, so it cannot show that a prior suits real data. Here
each case fixes a truth of a kind that analysts meet, and only the rows are drawn again.
"""

import warnings
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayeslin as bl

MIN_COVERAGE = 0.85


class Sample(NamedTuple):
    """A table, with the true values of some coefficients and of y at some new rows.

    A linear fit is judged by the coefficients, if there are any. `noise` says whether the new
    values of y are observations or means.
    """

    formula: str
    table: pd.DataFrame
    new: pd.DataFrame
    coef: dict | None = None
    noise: bool = False


def _sample(formula, draw, mean, rng, rows, coef=None, noise=False, sigma=1.0):
    table, new = draw(rows), draw(50)
    table["y"] = mean(table) + sigma * rng.standard_normal(rows)
    new["y"] = mean(new) + noise * sigma * rng.standard_normal(len(new))
    return Sample(formula, table, new, coef, noise)


def _columns(rng, count, rho=0.0):
    """Draws rows of columns whose correlation is rho to the power of their distance."""
    root = np.linalg.cholesky(rho ** np.abs(np.subtract.outer(*[np.arange(count)] * 2)))
    return lambda rows: pd.DataFrame(rng.standard_normal((rows, count)) @ root.T).add_prefix("x")


def _fixed(count):
    """The same standard normal effects in every run."""
    return np.random.default_rng(count).standard_normal(count)


def _levels(rng, columns=0):
    def draw(rows):
        table = _columns(rng, columns)(rows) if columns else pd.DataFrame(index=range(rows))
        return table.assign(g=pd.Categorical(np.arange(rows) % 50))

    effects = np.append(1.0, _fixed(49))
    return _sample("y ~ .", draw, lambda table: effects[table.g.cat.codes], rng, 250)


def first_level(rng):
    """50 levels of 5 rows, the first of them one sd above the average: its mean."""
    sample = _levels(rng)
    return sample._replace(new=sample.new[:1])


def levels_among_noise(rng):
    """The same beside 40 columns that do nothing: the mean at each level."""
    return _levels(rng, 40)


def interaction(rng):
    """72 rows, `x * g` with x near 80 and three levels: the slopes' differences."""

    def draw(rows):
        return pd.DataFrame({"x": rng.normal(80, 5, rows), "g": np.resize(list("abc"), rows)})

    def mean(table):
        return (table.x - 80) * np.where(table.g == "b", -0.02, 0.13)

    return _sample("y ~ x * g", draw, mean, rng, 72, {"x:g[T.b]": -0.15, "x:g[T.c]": 0.0})


def far_origin(rng):
    """100 years from 1875, `year + I(year**2)`: the square's coefficient."""

    def draw(rows):
        return pd.DataFrame({"year": rng.uniform(1875, 1975, rows)})

    def mean(table):
        return 0.0007 * (table.year - 1940) ** 2

    return _sample("y ~ year + I(year**2)", draw, mean, rng, 100, {"I(year ** 2)": 0.0007})


def lone_effect(rng):
    """300 x 50 with one effect of 0.5: that effect."""
    return _sample("y ~ .", _columns(rng, 50), lambda t: 0.5 * t.x0, rng, 300, {"x0": 0.5})


def lone_effect_wide(rng):
    """40 x 60 with one effect of 3: that effect."""
    return _sample("y ~ .", _columns(rng, 60), lambda t: 3 * t.x0, rng, 40, {"x0": 3.0})


def confounded(rng):
    """200 rows, 50 small confounders, and a treatment that they predict: its effect of 0."""

    def draw(rows):
        table = _columns(rng, 50)(rows)
        return table.assign(t=table.sum(axis=1) / 50**0.5 + 0.3 * rng.standard_normal(rows))

    return _sample(
        "y ~ .", draw, lambda t: t.iloc[:, :50].sum(axis=1) / 50**0.5, rng, 200, {"t": 0}
    )


def panel(rng):
    """40 units of 6 rows, whose effects go with their mean of x: the slope of -1 within them."""
    levels = _fixed(40)

    def draw(rows):
        unit = np.arange(rows) % 40
        return pd.DataFrame(
            {"x": levels[unit] + rng.normal(0, 0.3, rows), "g": pd.Categorical(unit)}
        )

    def mean(table):
        return 2 * levels[table.g.cat.codes] - table.x

    return _sample("y ~ x + g", draw, mean, rng, 240, {"x": -1.0})


def bad_leverage(rng):
    """100 rows with a slope of 2, ten of them moved to x near 8 and y near -5: the slope."""
    sample = _sample("y ~ .", _columns(rng, 1), lambda t: 2 * t.x0, rng, 100, {"x0": 2}, sigma=0.5)
    sample.table.loc[:9, ["x0", "y"]] = rng.normal([8, -5], 0.5, (10, 2))
    return sample


def repeated_rows(rng):
    """30 x 60 with small effects and ten of the rows repeated: new observations."""
    effects = _fixed(60) / 60**0.5
    sample = _sample("y ~ .", _columns(rng, 60), lambda t: t @ effects, rng, 30, noise=True)
    return sample._replace(table=sample.table.iloc[[*range(30), *range(10)]])


def tiny(rng):
    """6 x 2 with effects of 1 and -0.5: both."""
    coef = {"x0": 1.0, "x1": -0.5}
    return _sample("y ~ .", _columns(rng, 2), lambda t: t.x0 - t.x1 / 2, rng, 6, coef)


def p_near_n(rng):
    """40 x 35 with effects of sd 0.3: all of them."""
    effects = 0.3 * _fixed(35)
    coef = {f"x{j}": effect for j, effect in enumerate(effects)}
    return _sample("y ~ .", _columns(rng, 35), lambda t: t @ effects, rng, 40, coef)


def pure_noise(rng):
    """40 x 10 with no effect: new observations."""
    return _sample("y ~ .", _columns(rng, 10), lambda t: 0 * t.x0, rng, 40, noise=True)


CASES = [
    *(first_level, levels_among_noise, interaction, far_origin, lone_effect, lone_effect_wide),
    *(confounded, panel, bad_leverage, repeated_rows, tiny, p_near_n, pure_noise),
]


class Outcome(NamedTuple):
    """Averages over the runs. `silent` is the share of truths missed with no warning."""

    coverage: float
    error: float
    silent: float
    runs: int


def _judged(fit, sample):
    """Whether each interval holds its truth, and each estimate's error."""
    if sample.coef and fit.kernel is None:
        at, truth = [fit.names.index(name) for name in sample.coef], list(sample.coef.values())
        lower, upper, _ = (part[at] for part in fit.posterior.intervals(0.95)["coef"])
        estimate = fit.coef[at]
    else:
        found, truth = fit.predict(sample.new, noise=sample.noise), sample.new.y.to_numpy()
        estimate, lower, upper = found.mean, found.lower, found.upper
    return (lower <= truth) & (truth <= upper), estimate - truth


def measure(case, runs, **settings):
    """Fit the case this many times. A run that is refused misleads no one, and is passed over."""
    rng, found = np.random.default_rng(zlib.crc32(case.__name__.encode())), []
    for seed in range(runs):
        sample = case(rng)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                fit = bl.fit(sample.formula, sample.table, seed=seed, progress=False, **settings)
            except bl.InputError:
                continue
        covered, errors = _judged(fit, sample)
        found.append([covered.mean(), np.mean(errors**2), (not warned) * (1 - covered.mean())])
    coverage, square, silent = np.mean(found or [[np.nan] * 3], axis=0)
    return Outcome(coverage, square**0.5, silent, len(found))


class Truth(NamedTuple):
    """A cell of the grid on which the default prior is set beside plain ridge.

    Neighbouring columns have a correlation of 0.5, and the noise has unit sd. A large effect is
    eight standard errors of least squares, or 2 on wide data.
    """

    kind: str  # "sparse" has three large effects, "dense" is ridge's own, and "mixed" has both
    rows: int
    columns: int
    levels: int

    def effects(self, rng):
        """The columns' effects, the levels' effects, and the positions of the large ones."""
        sd = {"sparse": 0.0, "mixed": 0.5, "dense": 1.0}[self.kind] / self.columns**0.5
        coef = sd * rng.standard_normal(self.columns)
        large = rng.choice(self.columns, 3 * (self.kind != "dense"), replace=False)
        left = self.rows - self.columns - self.levels
        size = 8 / (0.6 * left) ** 0.5 if left > 0 else 2.0
        coef[large] = size * rng.choice([-1, 1], len(large))
        spread = sd * 2**0.5 if self.kind == "dense" else 1.0
        return coef, spread * rng.standard_normal(self.levels), large

    def compare(self, runs):
        """For ridge and for the default: the large effects' coverage, and the squared error."""
        rng, found = np.random.default_rng([self.rows, self.columns, self.levels]), []
        draw = _columns(rng, self.columns, 0.5)
        for _ in range(runs):
            (coef, levels, large), table = self.effects(rng), draw(self.rows)
            y = table @ coef + rng.standard_normal(self.rows)
            if self.levels:
                table["g"] = pd.Categorical(np.arange(self.rows) % self.levels)
                y += levels[table.g.cat.codes]
            for prior in ("normal", None):
                fit = bl.fit(table, y.to_numpy(), prior=prior)
                lower, upper, _ = fit.posterior.intervals(0.95)["coef"]
                at = large if len(large) else np.arange(self.columns)
                covered = (lower[at] <= coef[at]) & (coef[at] <= upper[at])
                error = np.sum((fit.coef[: self.columns] - coef) ** 2)
                if self.levels:
                    error += np.var(np.append(0, fit.coef[self.columns :]) - levels)
                found.append([covered.mean(), error])
        return np.reshape(found, (runs, 2, 2)).mean(axis=0)
