"""The regularized horseshoe of Piironen and Vehtari (2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeslin.data.encoding import Encoder
from bayeslin.errors import InputError, is_number, positive
from bayeslin.model.distributions import standard as dist
from bayeslin.model.families.base import noise_scale
from bayeslin.model.hyperparameters import Hyper, checked_positive
from bayeslin.model.namespace import Array, Values, namespace, per_element
from bayeslin.model.priors.base import Column, Context, LinearPrior, Placement, as_columns
from bayeslin.model.priors.density import GlobalLocal, HasLocalDraws, Sample

MAX_EXPECTED = 5
LOCAL_QUANTILES = np.tan(np.pi / 2 * (np.arange(100) + 0.5) / 100)  # of the half-Cauchy
LATTICE_STEP, LATTICE_SIZE = 1.25, 32  # of the lattice on which a log local precision is drawn


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Horseshoe(LinearPrior):
    """`w_j ~ Normal(0, sd_j)` with `1/sd_j^2 = 1/(sigma tau local_j)^2 + 1/slab^2`.

    Each `local_j` is half-Cauchy, so a coefficient is either shrunk almost to zero or left
    almost alone. Use it where few of many columns matter. It has no mode.

    Parameters
    ----------
    expected
        A guess p0 at how many of the p columns matter, which gives tau the prior
        HalfStudentT(4, p0 / (p - p0) / sqrt(n)). The default is half of them, and at most 5.
    slab
        The sd of the largest effects, in units of y for one sd of a column. A number is fixed,
        a NumPyro distribution is its prior, and `inf` gives the plain horseshoe. By default it
        is learned, so that large effects follow a t with 4 degrees of freedom and scale 2 sd(y).
    tau
        The global scale as a number or a prior, in place of `expected`.
    free
        Columns or terms that stay unshrunk, by name or position.

    Examples
    --------
    >>> Horseshoe(expected=5)
    Horseshoe(expected=5.0)
    """

    expected: float | None = None
    slab: Hyper | None = None
    tau: Hyper | None = None
    free: Sequence[Column] = ()

    def __post_init__(self) -> None:
        if self.expected is not None and self.tau is not None:
            raise InputError("expected and tau each set the prior's strength. Give only one.")
        plain = is_number(self.slab) and self.slab == np.inf
        self.keep(
            expected=None if self.expected is None else positive("expected", self.expected),
            slab=np.inf if plain else checked_positive("slab", self.slab),
            tau=checked_positive("tau", self.tau),
            free=as_columns(self.free),
        )

    def density(self, form: str, strength: float) -> HorseshoeDensity:
        return HorseshoeDensity(form, strength)

    def flat_columns(self, encoder: Encoder) -> np.ndarray:
        return encoder.positions(self.free)

    @property
    def acts_on_terms(self) -> bool:
        return True

    def place(self, context: Context) -> Placement:
        p, unit = len(context.columns), context.scale[context.columns]
        expected = self.expected or min(p / 2, MAX_EXPECTED)
        if expected >= p:
            raise InputError(f"expected={expected:g}, but {p} columns are shrunk. Give fewer.")
        # A Cauchy tail would let tau grow until wide data's noise is fitted, and sigma vanishes.
        tau = dist.HalfStudentT(4.0, expected / (p - expected) / context.n**0.5)
        # Without standardizing, the default slab must hold the effect of the narrowest column.
        widest = float(np.max(unit / context.standard[context.columns]))
        slab = dist.InverseChi(4.0, 2 * context.predictor_spread * widest)
        hypers = {
            "tau": tau if self.tau is None else self.tau,
            "slab": slab if self.slab is None else self.slab,
        }
        return Placement(self.density("tau", context.mean_weight**-0.5), unit, np.zeros(p), hypers)

    def in_words(self) -> str:
        return (
            "A horseshoe prior expects most coefficients to be almost zero, and leaves the few "
            "strong ones nearly as they are."
        )


class HorseshoeDensity(GlobalLocal, HasLocalDraws):
    """`w_j ~ Normal(0, sd_j)`, where `local_j ~ HalfCauchy(1)` sets each column's own sd."""

    def sample(self, sample: Sample, values: Values, count: int) -> Array:
        local = sample("local", dist.HalfStudentT(1.0, 1.0), (count,))
        sd = self.sd(local, *map(per_element, _scales(values)))
        return sample("w", dist.Normal(0.0, sd), (count,))

    def common(self, sigma: Array, tau: Array) -> Array:
        return self.scale(sigma, tau)

    def sd(self, local: Array, sigma: Array, tau: Array, slab: Array) -> Array:
        """`sigma * tau * local` where that is small, and never more than the slab."""
        scale = self.common(sigma, tau) * local
        return scale / (1 + (scale / slab) ** 2) ** 0.5

    def log_prob_of_local(self, log_local: Array) -> Array:
        return -namespace(log_local).logaddexp(log_local, -log_local)

    def log_prob_at_draws(self, w: np.ndarray, values: Values) -> np.ndarray:
        """Each draw is paired with a local scale, so only the average over the draws is right."""
        scales = _scales(values)
        local = np.resize(LOCAL_QUANTILES, max(np.size(scales[1]), len(LOCAL_QUANTILES)))
        return dist.Normal(0.0, self.sd(local, *scales)).log_prob(w)

    def draw_sds(self, w: np.ndarray, values: Values, rng: np.random.Generator) -> np.ndarray:
        # The density of log(1 / local^2) is smooth, so a lattice with a random start draws from it.
        sigma, tau, slab = _scales(values)
        common = self.common(sigma, tau)
        rate = np.maximum((w / common) ** 2 / 2, 1e-12)[:, None]
        steps = rng.random(rate.shape) + np.arange(LATTICE_SIZE)
        precision = 12 / rate * np.exp(-LATTICE_STEP * steps)
        mass = np.sqrt(precision * (precision + (common / slab) ** 2)) / (1 + precision)
        below = np.cumsum(mass * np.exp(-rate * precision), axis=1)
        chosen = np.argmax(below >= rng.random(rate.shape) * below[:, -1:], axis=1)
        return self.sd(precision[np.arange(len(w)), chosen] ** -0.5, sigma, tau, slab)


def _scales(values: Values) -> tuple[Array, Array, Array]:
    return noise_scale(values), values["tau"], values["slab"]
