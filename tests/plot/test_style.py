"""What holds for every plot."""

import itertools
from functools import cache

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import regression

import bayeslin as bl

NAMES = ["$a_$", "_b", r"US$ \frac{", "a long name " * 9]
OF_ROWS = ["predictive", "ppc", "calibration", "residuals"]
OF_FITS = [*OF_ROWS, "coef", "prior_posterior", "contours", "trace"]


@cache
def fitted(kind):
    X, y = regression(20)
    x, frame, y = X[:, 0], pd.DataFrame(X, columns=NAMES), pd.Series(y, name="$y_$")
    return {
        "named": lambda: bl.fit(frame, y, draws=100),
        "one": lambda: bl.fit(x, 1e7 * y, weights=np.arange(1, 21), draws=100, chains=1),
        "wide": lambda: bl.fit(*regression(40, 500), draws=100),
        "sparse": lambda: bl.fit(sparse.csr_array(X), y, draws=100),
        "compressed": lambda: bl.fit(bl.compress(X, y), draws=100),
        "mode": lambda: bl.fit(frame, y, prior="laplace", method="map", history=True),
        "huber": lambda: bl.fit(frame, y, likelihood="huber", method="mle"),
        "horseshoe": lambda: bl.fit(*regression(), prior="horseshoe"),
        "gp": lambda: bl.fit(frame, y, prior="gp"),
    }[kind]()


REFUSED = {
    "one": {"contours": "two columns"},
    "compressed": dict.fromkeys(OF_ROWS, "rows"),
    "mode": {"calibration": "method='nuts'", "trace": "method='nuts'"},
    "huber": {"prior_posterior": "no prior", "trace": "method='nuts'"},
    "gp": {"coef": "no coefficients", "contours": "no coefficients", "trace": "method='nuts'"},
}


def texts(figure):
    """All that is written on the figure."""
    figure.draw_without_rendering()
    found, keys = list(figure.texts), list(figure.legends)
    for ax in figure.axes:
        found += [ax.title, *ax.texts]
        keys += [ax.get_legend()] if ax.get_legend() else []
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_major_ticks(), strict=False)
            found += [
                axis.label,
                axis.offsetText,
                *(t.label1 for x, t in ticks if low <= x <= high),
            ]
    found += [text for key in keys for text in (*key.get_texts(), key.get_title())]
    return [text for text in found if text.get_visible() and text.get_text()]


def assert_readable(figure):
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts(figure)]
    for name, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), name
    for (one, first), (other, second) in itertools.combinations(boxes, 2):
        assert not first.overlaps(second), (one, other)


@pytest.mark.parametrize("name", OF_FITS)
@pytest.mark.parametrize(
    "kind", ["named", "one", "wide", "sparse", "compressed", "mode", "huber", "horseshoe", "gp"]
)
def test_a_plot_is_readable_or_is_refused_before_a_figure_opens(kind, name):
    plot, fit, settings = getattr(bl.plot, name), fitted(kind), mpl.rcParams.copy()
    if remedy := REFUSED.get(kind, {}).get(name):
        with pytest.raises(bl.InputError, match=remedy):
            plot(fit)
        assert not plt.get_fignums()
    else:
        assert_readable(np.ravel(plot(fit))[0].figure)
    assert mpl.rcParams == settings


def test_names_show_as_typed():
    X, y = regression(20)
    mode, found = fitted("mode"), bl.path(pd.DataFrame(X, columns=NAMES), y, cv=3)
    for ax in (
        bl.plot.coef(mode),
        bl.plot.path(found),
        bl.plot.descent(dict.fromkeys(NAMES, mode)),
    ):
        assert_readable(ax.figure)  # drawing would fail if a name were read as mathematics
        written = " ".join(text.get_text() for text in texts(ax.figure)).replace(r"\$", "$")
        assert all(name in written for name in NAMES[:3])


def test_coef_fits_its_labels_into_small_axes_and_leaves_the_title_free():
    ax = plt.subplots(figsize=(5, 3), layout="constrained")[1]
    bl.plot.coef(fitted("wide"), ax=ax).set_title("A title")
    assert_readable(ax.figure)


@pytest.mark.parametrize("name", [*OF_FITS, "descent", "path", "selection"])
def test_the_wrong_kind_of_object_is_named(name):
    with pytest.raises(bl.InputError, match=r"takes the result of bl\..*ndarray"):
        getattr(bl.plot, name)(np.ones(3))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("trace", {"names": "sigmaa"}, "Did you mean 'sigma'"),
        ("coef", {"columns": []}, "nothing to plot"),
        ("coef", {"ax": [1, 2]}, "one matplotlib Axes"),
        ("contours", {"columns": [0, 1, 2]}, "two columns"),
        ("residuals", {"show": "qq"}, "quantiles"),
        ("descent", {}, "history=True"),
        ("ppc", {"y": [1.0]}, "their X"),
        ("predictive", {"X": np.ones((2, 4))}, "y is missing"),
        ("predictive", {"level": 95}, "between 0 and 1"),
    ],
)
def test_a_bad_option_names_the_remedy(name, options, message):
    with pytest.raises(bl.InputError, match=message):
        getattr(bl.plot, name)(fitted("named"), **options)


@pytest.mark.parametrize("name", OF_FITS)
@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_is_drawn_or_refused_but_never_crashes(name, slope):
    X = regression(20, 2)[0]
    with pytest.warns(bl.DataWarning):
        fit = bl.fit(X, 7 + slope * X[:, 0], draws=100)
    try:
        ax = np.ravel(getattr(bl.plot, name)(fit))[0]
    except bl.InputError as error:
        assert "exact" in str(error)
    else:
        ax.figure.draw_without_rendering()
        assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()
