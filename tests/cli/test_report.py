import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
import statsmodels.formula.api as smf
from matplotlib.colors import to_rgb

import bayeslin as bl
from bayeslin.cli import report, words
from bayeslin.plot.style import BLUE

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = '"><img src=x onerror=alert(1)>'


class Page(HTMLParser):
    """A page's tags with their attributes, and its pieces of text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts += [" ".join(data.split())] * bool(data.strip())

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


@pytest.fixture
def small_pictures(monkeypatch):
    monkeypatch.setattr(report, "DPI", 20)


@pytest.fixture
def browse(tmp_path):
    """Open a local file in Chromium, and return what it printed."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    offline = ["quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--disable-gpu", "--no-first-run", *(f"--disable-{x}" for x in offline)]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def browse(path, *more):
        command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", *more, path.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return browse


def test_a_browser_shows_the_report_alone_and_markup_stays_text(run, houses, browse, tmp_path):
    houses["district"] = houses.district.replace("west", "west" + IMAGE)
    houses.rename(columns={"area": SCRIPT, "price": "</title><b>$p$"}).to_csv("h.csv", index=False)
    run("fit h.csv -y '</title><b>$p$' --report report.html")
    (tmp_path / "inbox").mkdir()
    sent = Path("report.html").rename(tmp_path / "inbox" / "report.html")
    picture = tmp_path / "page.png"
    page = Page(browse(sent, "--dump-dom", f"--screenshot={picture}", "--window-size=1000,4500"))

    assert not page.all("script") + page.all("b") + page.all("link")
    assert {SCRIPT, f"district[T.west{IMAGE}]", "A model of </title><b>$p$"} <= set(page.texts)
    assert [image["src"][:15] for image in page.all("img")] == ["data:image/png;"] * 5
    sections = [f"#{section['id']}" for section in page.all("section")]
    assert sections == ["#model", "#estimates", "#predictions", "#checks", "#convergence"]
    assert {link["href"] for link in page.all("a")} == set(sections)
    # Only the plots have this blue, so the browser has drawn them, all down the page.
    is_blue = np.abs(matplotlib.image.imread(picture)[..., :3] - to_rgb(BLUE)).max(axis=2) < 0.03
    assert np.ptp(np.flatnonzero(is_blue.any(axis=1))) > 1500


def test_the_report_sets_the_coefficients_beside_least_squares(run, houses, small_pictures):
    run("fit houses.csv -y price --penalty 30 -o fit.nc")
    page = Page(run("report fit.nc --level 0.9 --held-out houses.csv").stdout)
    fit, theirs = bl.load("fit.nc"), smf.ols("price ~ area + rooms + district", houses).fit()
    ours = fit.summary(0.9).loc["area", ["estimate", "lower", "upper"]]
    expected = [*ours, theirs.params["area"], *theirs.conf_int(0.1).loc["area"]]
    start = page.texts.index("area") + 1
    assert list(map(float, page.texts[start : start + 6])) == pytest.approx(expected, rel=1e-3)
    assert f"A rise of 1 in area goes with {ours.estimate:.3g} (" in page.text
    assert f"{fit.score(houses).coverage_95:.1%}" in page.texts
    assert set(bl.check(fit).index) <= set(page.texts)


KINDS = {
    "--prior lasso --method map": "The answer comes from an optimizer. It converged.",
    "--prior gp": "A Gaussian process has no coefficients.",
    "--likelihood huber --method mle": "Huber noise",
    "--prior weak": "A weak prior rules out only absurdly large effects",
    "--no-rows": "The assumptions were not checked. The fit holds no training rows",
    "--prior lasso --method map --solver proximal --set options.max_iter=1": "do not rely on",
}


@pytest.mark.parametrize(("flags", "sentence"), KINDS.items(), ids=list(KINDS))
def test_each_kind_of_fit_has_a_report(run, houses, small_pictures, flags, sentence):
    run(f"fit houses.csv -f 'price ~ area + rooms' {flags} -o fit.nc")
    assert sentence in Page(run("report fit.nc").stdout).text


def test_a_sampler_that_has_not_converged_is_the_first_thing_said(run, houses, small_pictures):
    result = run("fit houses.csv -y price --prior lasso --method gibbs --draws 10 --report -")
    assert "Warning: The sampler has not converged" in result.stderr
    assert "--draws 1000" in result.stderr
    text = Page(result.stdout).text
    assert text.index("do not rely on") < text.index("The model takes")
    assert "4 chains of 10 draws" in text


def test_the_words_tell_each_prior_by_name_from_that_of_the_rest(houses):
    named = {"area": bl.Normal(loc=3, scale=1), ...: bl.Normal(free="district")}
    priors = words.the_model(bl.fit(houses, "price", prior=named, sigma=20))[1]
    assert priors.startswith("These have priors of their own: area ~ Normal(scale=1.0, loc=3.0).")
    assert "a little towards zero" in priors
    assert "It leaves these alone: district. " in priors
    alone = bl.fit("price ~ area", data=houses, prior={"area": "flat"})
    assert words.the_model(alone)[1] == "These have priors of their own: area ~ flat."


def test_the_effect_of_a_column_in_thousands_is_for_a_round_step(houses):
    fit = bl.fit("price ~ area", data=houses.assign(area=100 * houses.area))
    (sentence,) = words.main_effects(fit, fit.summary())
    assert sentence.startswith(f"A rise of 100 in area goes with {100 * fit.coef[0]:.3g} (")


def test_an_effect_is_put_in_words_only_if_its_column_can_move_alone(houses):
    fit = bl.fit("price ~ area + I(area**2) + district", data=houses)
    assert fit.summary().lower["area"] > 0
    (sentence,) = words.main_effects(fit, fit.summary())
    assert sentence.startswith("For district, west in place of east goes with")
