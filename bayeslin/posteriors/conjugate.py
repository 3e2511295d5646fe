"""The exact posterior under a flat or normal prior: a mixture over sigma and tau."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from bayeslin.data.rows import Rows, blocks
from bayeslin.gaussian.named_update import Update
from bayeslin.gaussian.spectrum import Spectrum
from bayeslin.gaussian.system import Affine, System
from bayeslin.model.families.noise import LocationScale
from bayeslin.model.families.student_t import StudentT
from bayeslin.model.namespace import Array, Values
from bayeslin.posteriors.base import Chains, Intervals, Parts
from bayeslin.posteriors.classical import intervals_of
from bayeslin.posteriors.draws import Draws, LinearDraws
from bayeslin.posteriors.draws_limit import require_room_for_draws
from bayeslin.posteriors.integrated import Densities, ridge_densities
from bayeslin.posteriors.mixture import Mixture, normal_or_t
from bayeslin.posteriors.scales import Scales

INDISTINCT = 1e-5  # components that differ by less than this share of the variance act as one


@dataclass(frozen=True, eq=False)
class Conjugate(LinearDraws):
    """At each node of `scales`, the coefficients are ridge regression plus normal or t noise.

    Summaries and predictions are sums over the nodes. The draws are made only if asked for.
    """

    integrates_coefficients: ClassVar[bool] = True

    drawn: Array = field(default=None, kw_only=True)  # `chains` makes the draws
    system: System
    spectrum: Spectrum
    scales: Scales
    shape: tuple[int, int]  # chains and draws
    seed: int

    def given(self, sigma: np.ndarray, tau: np.ndarray) -> tuple[Array, Array, Array]:
        """The mean and variance of w along each direction, and the prior's variance."""
        prior = self.model.coefficients.density.variance(sigma, tau) + 0 * sigma
        _, values, projection, _ = self.spectrum
        precision = values**2 + (sigma**2 / prior)[:, None]
        return values * projection / precision, sigma[:, None] ** 2 / precision, prior

    @cached_property
    def _nodes(self) -> tuple[Array, Array, Array]:
        return self.given(self.scales.sigma, self.scales.tau)

    def _updates(self, sigma: np.ndarray, tau: np.ndarray) -> list[Update]:
        """What named priors change at these nodes, where sigma is learned."""
        update = self.system.named_update
        return list(update.at(sigma, self.scales.marginal.penalty(1.0, tau))) if update else []

    @cached_property
    def _node_updates(self) -> list[Update]:
        return self._updates(self.scales.sigma, self.scales.tau)

    def _moments(
        self, affine: Affine, sigma: np.ndarray, tau: np.ndarray, updates: list[Update]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of some quantities at some nodes, each (quantities, nodes)."""
        mean, variance, prior = self.given(sigma, tau)
        loc = affine.base[:, None] + affine.along @ mean.T
        square = affine.along**2 @ variance.T + np.outer(affine.unseen, prior)
        square += np.outer(affine.unshrunk, sigma**2)
        loadings = np.hstack([affine.along, affine.on_noise]) if updates else affine.along
        for nodes, cov, _, shift, narrowing, _ in updates:
            shared = loadings @ cov
            loc[:, nodes] += shared @ shift.T
            square[:, nodes] = np.maximum(square[:, nodes] - shared**2 @ narrowing.T, 0)
        return loc, square

    def _components(self, affine: Affine, noise: Array = 0.0) -> LocationScale:
        noisy, scales = affine._replace(unshrunk=affine.unshrunk + noise), self.scales
        loc, square = self._moments(noisy, scales.sigma, scales.tau, self._node_updates)
        return normal_or_t(loc, np.sqrt(square), scales.df)

    @cached_property
    def _marginals(self) -> dict[str, Mixture]:
        at_zero = self.system.fitted(np.zeros((1, len(self.model.scaling.centre))))
        both = {"intercept": at_zero, "coef": self.system.slopes()}
        return {
            name: Mixture(self._components(each), self.scales.mass) for name, each in both.items()
        }

    @cached_property
    def estimates(self) -> Values:
        mass, V = self.scales.mass, self.spectrum.V
        latent = np.append(mass @ self._nodes[0], np.zeros(self.system.unshrunk.root.shape[1]))
        for update in self._node_updates:
            latent += update.cov @ (mass[update.nodes] @ update.shift)
        along, noise = np.split(latent, [V.shape[1]])
        return self.system.values(V @ along, np.append(0.0, noise)) | self.scales.estimates(
            self.model
        )

    @cached_property
    def sds(self) -> Values:
        intercept, coef = (self._marginals[name].sd for name in ("intercept", "coef"))
        return {"intercept": intercept[0], "coef": coef} | self.scales.sds(self.model)

    def cov_of(self, columns: np.ndarray) -> np.ndarray:
        system, mass, (mean, variance, prior) = self.system, self.scales.mass, self._nodes
        picked = self.model.coefficients.to_basis(
            1.0 * (columns[:, None] == range(len(self.model.scaling.sd)))
        )
        on_w, on_noise = system.loadings(picked)
        along = on_w @ self.spectrum.V
        within = (along * (mass @ variance)) @ along.T
        within += (mass @ self.scales.sigma**2) * on_noise @ on_noise.T
        means = along @ mean.T
        for update in self._node_updates:
            shared = np.hstack([along, on_noise]) @ update.cov
            means[:, update.nodes] += shared @ update.shift.T
            within -= (shared * (mass[update.nodes] @ update.narrowing)) @ shared.T
        if (is_open := system.unseen(np.sum(on_w**2, axis=1), along) > 0).any():
            within += (
                (mass @ prior) * (on_w @ on_w.T - along @ along.T) * np.outer(is_open, is_open)
            )
        if np.isfinite(self.scales.df):
            within[within != 0] *= StudentT().variance(df=self.scales.df)
        between = (means - (means @ mass)[:, None]) * np.sqrt(mass)
        return within + between @ between.T

    def intervals(self, level: float) -> dict[str, Intervals]:
        found = {name: intervals_of(each, level) for name, each in self._marginals.items()}
        return found | self.scales.intervals(self.model, level)

    def predictive(self, rows: Rows, noise: bool) -> Parts:
        for part in blocks(len(rows), rows.X.shape[1] + len(self.scales.mass)):
            fitted = self.system.fitted(rows.X[part])
            nodes = self._components(fitted, noise / rows.weights[part])
            for which, mixture in _merged(nodes, self.scales.mass):
                yield part.start + which, mixture

    def with_draws(self, drawn: Chains) -> LinearDraws:
        return LinearDraws(self.model, drawn)

    def leave_one_out(self, draws: Draws, rows: Rows) -> Densities:
        """Only sigma and tau are left to reweight, which is reliable even at a high leverage."""
        sigma = draws.flat["sigma"]
        tau = draws.flat.get("tau", np.ones(len(sigma)))
        at = self.system.fitted(np.asarray(rows.X))
        mean, variance = self._moments(at, sigma, tau, self._updates(sigma, tau))
        mean, relative = (np.ascontiguousarray(each.T) for each in (mean, variance / sigma**2))
        return ridge_densities(rows, mean, relative, sigma)

    @cached_property
    def chains(self) -> Chains:
        rng, V = np.random.default_rng(self.seed), self.spectrum.V
        require_room_for_draws(len(self.system.unshrunk.centre), *self.shape)
        count = self.shape[0] * self.shape[1]
        sigma, tau = self.scales.draw(count, rng)
        mean, variance, prior = self.given(sigma, tau)
        z = rng.standard_normal((count, len(V)))
        if V.shape[0] == V.shape[1]:
            w = (mean + np.sqrt(variance) * z) @ V.T
        else:
            sd = np.sqrt(prior)[:, None]
            w = (mean + (np.sqrt(variance) - sd) * (z @ V)) @ V.T + sd * z
        noise = sigma[:, None] * rng.standard_normal(
            (count, 1 + self.system.unshrunk.root.shape[1])
        )
        for nodes, cov, loadings, shift, _, rescaling in self._updates(sigma, tau):
            deviation = np.hstack([w[nodes] @ V - mean[nodes], noise[nodes, 1:]])
            along, free = np.hsplit(
                (shift + rescaling * (deviation @ loadings)) @ cov.T, [V.shape[1]]
            )
            w[nodes] += along @ V.T
            noise[nodes, 1:] += free
        values = self.system.values(w, noise) | {"sigma": sigma}
        values |= {"tau": tau} if "tau" in self.model.hypers else {}
        return Chains({n: v.reshape(*self.shape, *v.shape[1:]) for n, v in values.items()}, {})


def _merged(nodes: LocationScale, mass: np.ndarray) -> Iterator[tuple[np.ndarray, Mixture]]:
    """Positions of rows, and their mixture: of one component where the nodes nearly coincide.

    That one has the right mean and variance. What it misses are the skewness, which comes from
    the spread of the nodes' means, and the kurtosis, which comes from that of their scales.
    """
    mean, square = (nodes.loc @ mass)[:, None], (nodes.scale**2 @ mass)[:, None]
    between = ((nodes.loc - mean) ** 2 @ mass)[:, None]
    uneven = ((nodes.scale - np.sqrt(square)) ** 2 @ mass)[:, None]
    missed = between * np.sqrt(between / (square + 1e-300)) + uneven
    is_alike = (missed <= INDISTINCT * square).ravel()
    scale = np.sqrt(square + between / nodes.noise.variance(**nodes.values))
    if len(alike := np.flatnonzero(is_alike)):
        yield alike, Mixture(replace(nodes, loc=mean[alike], scale=scale[alike]))
    if len(apart := np.flatnonzero(~is_alike)):
        yield apart, Mixture(replace(nodes, loc=nodes.loc[apart], scale=nodes.scale[apart]), mass)
