"""Lay the program's sites out as one vector, with a first guess at the mean and sd of each."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslin.data.rows import Rows
from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.priors import with_normal_prior
from bayeslin.gaussian.sampling.existence import sampled_system
from bayeslin.gaussian.system import system_of
from bayeslin.inference.general.target import Interval, ProgramTarget, Site
from bayeslin.model.distributions.base import REAL, Distribution, Shape
from bayeslin.model.families.noise import Noise
from bayeslin.model.hyperparameters import Hyper, is_fixed
from bayeslin.model.linear import LinearModel
from bayeslin.model.namespace import Array, Values
from bayeslin.model.terms.coefficients import on_basis
from bayeslin.model.terms.intercept import CENTRED

Guesses = dict[str, tuple[Array, Array]]  # by site: a value, and its sd given the other sites
NARROW = 1e-3  # of a prior's width. A guess widens in a few steps, whereas a wide one may overflow


class Start(NamedTuple):
    target: ProgramTarget
    centre: np.ndarray
    sd: np.ndarray
    notes: tuple[str, ...]


def starts_of(model: LinearModel) -> list[Start]:
    """A named prior that conflicts with the data can make a mode at each, so start from both."""
    term = model.coefficients
    if not term.named:
        return [start_of(model)]
    starts = []
    for factor in (1 / NARROW, NARROW):
        named = tuple(each._replace(scale=factor * each.scale) for each in term.named)
        starts.append(start_of(replace(model, coefficients=replace(term, named=named))))
    return starts


def start_of(model: LinearModel) -> Start:
    """Start from the Gaussian stand-in where the family has one, and otherwise from the priors."""
    program, rows = model.program_arguments()
    guesses, notes = _stand_in(model) if isinstance(model.likelihood, Noise) else ({}, ())
    typical, rng = model.typical_values(), np.random.default_rng(0)
    sites: dict[str, Site] = {}
    centres: list[np.ndarray] = []
    sds: list[np.ndarray] = []

    def place(name: str, prior: Hyper, shape: Shape = ()) -> Array:
        if is_fixed(prior):
            return prior
        guess = guesses.get(name) or _from_prior(prior, shape, typical.get(name, 0.0), rng)
        u, sd = (np.broadcast_to(each, shape) for each in guess)
        value, interval = u, None if prior.bounds == REAL else Interval.of(prior.bounds)
        if interval:
            u, sd = _unbounded(interval, value, sd)
            value = interval.value(u, prior)[0]
        places = sum(map(len, centres)) + np.arange(math.prod(shape)).reshape(shape)
        sites[name] = Site(places, interval)
        centres.append(np.ravel(u))
        sds.append(np.ravel(sd))
        return value

    program.sample(place)
    target = ProgramTarget(program, rows, sites)
    return Start(target, np.concatenate(centres), np.concatenate(sds), notes)


def draws_at(model: LinearModel, target: ProgramTarget, positions: np.ndarray) -> Values:
    """Every parameter at positions of (chain, draw, coordinate), the fixed ones included."""
    values = target.unfold(positions).values
    return {
        name: np.array(np.broadcast_to(values[name], positions.shape[:2] + parameter.shape))
        for name, parameter in model.parameters.items()
    }


def batch_size(rows: Rows) -> int:
    """At how many positions the program is evaluated at once, so that memory stays small."""
    return int(np.clip(2 ** int(np.log2(2**23 / len(rows))), 1, 256))


def _from_prior(
    prior: Distribution, shape: Shape, typical: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    if not prior.is_proper:
        return typical, NARROW * (abs(typical) or 1.0)
    lower, median, upper = np.quantile(prior.draw(rng, (200, *shape)), [0.25, 0.5, 0.75], axis=0)
    return median, NARROW * (upper - lower)


def _unbounded(interval: Interval, value: np.ndarray, sd: np.ndarray) -> tuple[Array, Array]:
    """The coordinate of a value, and its sd. A value beyond a bound is first moved inside."""
    sign, lower, upper = interval
    margin = np.minimum(sd, (upper - lower) / 100)
    above = np.clip(sign * value - lower, margin, upper - lower - margin)
    room = 1 - above / (upper - lower)
    return np.log(above / room), np.minimum(sd / (above * room), 0.5)


def _stand_in(model: LinearModel) -> tuple[Guesses, tuple[str, ...]]:
    """The posterior under normal noise and priors of about the same widths."""
    system, settled = sampled_system(model)
    if (guide := with_normal_prior(system.model)) is not system.model:
        system = system_of(guide)
    term, moments, marginal = model.coefficients, guide.design.moments, Marginal(system)
    sigma, tau = marginal.best()
    k = float(marginal.penalty(sigma, tau))
    w = system.spectrum.ridge(k)
    values = system.values(w)
    level_sd = sigma / np.sqrt(moments.weight)
    guesses: Guesses = {
        "w": (w, sigma / np.sqrt(np.sum(system.A**2, axis=0) + k)),
        CENTRED: (values["intercept"] + values["coef"] @ model.intercept.centre, level_sd),
        "intercept": (values["intercept"], level_sd),
        "sigma": (sigma, sigma * (2 * model.n + 2 * len(w)) ** -0.5),
        "tau": (tau, tau * (2 + 2 * len(w)) ** -0.5),
    }
    offsets = np.sqrt(moments.weight) * (moments.mean[:-1] - model.scaling.centre)
    lengths = np.linalg.norm(term.to_basis(np.vstack([moments.root[:, :-1], offsets])), axis=0)
    precisions = (lengths / sigma) ** 2
    precisions[system.priors.free] += (sigma * system.priors.widths) ** -2.0
    for site, columns, _ in term.unshrunk_priors({"sigma": sigma}):
        guesses[site] = on_basis(values)[columns], precisions[columns] ** -0.5
    for name, value in settled.values.items() if settled else ():
        guesses[name] = value, value * min(4 / model.n**0.5, 0.5)
    return guesses, settled.notes if settled else ()
