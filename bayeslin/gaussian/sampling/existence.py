"""The Gaussian system behind a sampler, and the refusal of data that leave no posterior."""

from bayeslin.errors import InputError
from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.named_modes import at_best_sigma
from bayeslin.gaussian.robust.reweighting import COLLAPSED, Settled, settle
from bayeslin.gaussian.system import System, system_of
from bayeslin.model.linear import LinearModel


def sampled_system(model: LinearModel) -> tuple[System, Settled | None]:
    """The model's own system, or under robust noise that of its settled row weights."""
    settled = None if model.likelihood.is_normal else settle(model)
    if settled and settled.collapsed:
        raise InputError(COLLAPSED)
    system = system_of(settled.reweighted() if settled else at_best_sigma(model))
    system.require_independent()
    if Marginal(system).collapses:
        raise InputError(
            "The model fits y exactly, so sigma collapses to 0 and there is nothing to sample. "
            "Use method='conjugate' for that limit, or state the noise with sigma=."
        )
    return system, settled
