"""Find coordinates in which the program's posterior is close to standard normal."""

import numpy as np

from bayeslin.errors import InputError, doubted
from bayeslin.gaussian.marginal import MINOR_MODE
from bayeslin.inference.engines.normal_fit import NormalFit, energy_of, fitted_normal, particles
from bayeslin.inference.general.start import Start, batch_size
from bayeslin.inference.general.target import Information, Interval, ProgramTarget, Site, Whitened
from bayeslin.model.namespace import Array

MAX_COORDINATES = 2000  # each step multiplies by a matrix of this size
MIN_PARTICLES = 64
SEVERAL_MODES = (
    "The priors that are given by name conflict with the data, so the posterior has two modes, "
    "and this fit may show only the larger. Widen those priors."
)


def whitened(starts: list[Start], rng: np.random.Generator) -> tuple[Whitened, tuple[str, ...]]:
    """Fit a normal, measure from it what the data say of each site, and fit a normal again.

    The starts share one target, and the one whose normal holds the most mass is taken.
    """
    start, size = starts[0], len(starts[0].centre)
    if size > MAX_COORDINATES:
        raise InputError(
            f"This model has no fast route, and the general one takes up to {MAX_COORDINATES:,} "
            f"parameters, but there are {size:,}. Give fewer columns, or only normal priors "
            "by name."
        )
    z = particles(max(MIN_PARTICLES, 4 * size), size, rng)
    batch = min(batch_size(start.target.rows), MIN_PARTICLES)
    target = _with_blank_information(start.target, start.centre)
    energy = energy_of(target, size, batch)
    fits = [fitted_normal(energy, each.centre, np.diag(each.sd), z) for each in starts]
    best, *others = sorted(fits, key=lambda fit: -fit.log_mass)
    notes = doubted(SEVERAL_MODES) if any(_is_rival(best, other) for other in others) else ()
    target, centre, sd = _measured(Whitened(target, best.centre, best.root), z)
    final = fitted_normal(energy_of(target, size, batch), centre, np.diag(sd), z)
    return Whitened(target, final.centre, final.root), notes


def _is_rival(best: NormalFit, other: NormalFit) -> bool:
    """Whether the other normal has mass, and lies over five sds of either one away."""
    gaps = (np.linalg.solve(each.root, best.centre - other.centre) for each in (best, other))
    return bool(
        other.log_mass - best.log_mass > np.log(MINOR_MODE) and min(map(np.linalg.norm, gaps)) > 5
    )


def _with_blank_information(target: ProgramTarget, position: np.ndarray) -> ProgramTarget:
    """The same coordinates in the layout of the measured ones, so that one program serves both."""
    sites = dict(target.sites)
    for name, prior in target.unfold(position).priors.items():
        places, transform = sites[name]
        if transform is None and (precision := prior.precision()) is not None:
            # A prior that is the same for every element is also the same along any other axes.
            axes = np.eye(places.size) if places.ndim and np.size(precision) == 1 else None
            blank = Information(np.ones(places.shape), np.zeros(places.shape), axes, 0.0)
            sites[name] = Site(places, blank)
    return target._replace(sites=sites)


def _measured(first: Whitened, z: np.ndarray) -> tuple[ProgramTarget, np.ndarray, np.ndarray]:
    """The target whose sites follow their priors, with the mean and sd of its coordinates."""
    target, centre, sd = first.target, first.centre.copy(), np.linalg.norm(first.root, axis=1)
    correlation = (first.root / sd[:, None]) @ (first.root / sd[:, None]).T
    # The covariance of the unbounded sites, given the bounded ones, which are the hyperparameters.
    is_free = np.ones(len(sd), dtype=bool)
    for places, transform in target.sites.values():
        is_free[places] = not isinstance(transform, Interval)
    shared = correlation[:, ~is_free]
    cov = (correlation - shared @ np.linalg.solve(shared[~is_free], shared.T)) * np.outer(sd, sd)

    sites, priors = dict(target.sites), target.unfold(first.position(z)).priors
    for name, (places, blank) in target.sites.items():
        if not isinstance(blank, Information):
            continue
        variances, mean, axes = cov[places, places], centre[places], None
        if blank.axes is not None:
            variances, axes = np.linalg.eigh(cov[np.ix_(places, places)])
            mean = mean @ axes
        at_particles: Array = priors[name].precision()
        of_prior = np.mean(at_particles + np.zeros((len(z), *places.shape)), axis=0)
        of_data = np.maximum(1 / np.maximum(variances, 1e-16 * variances.max()) - of_prior, 0)
        sites[name] = Site(places, Information(of_data, (of_data + of_prior) * mean, axes))
        centre[places], sd[places] = 0.0, 1.0
    return target._replace(sites=sites), centre, sd
