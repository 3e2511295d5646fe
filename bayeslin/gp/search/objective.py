"""What the search maximizes, over one vector: the logs of the learned hyperparameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from bayeslin.gp.defaults import typical
from bayeslin.gp.model import GPModel
from bayeslin.gp.observations import Observed
from bayeslin.gp.sparse import condition
from bayeslin.model.hyperparameters import Hyper, bounds, is_fixed, log_prior
from bayeslin.model.namespace import Values

REACH = 20.0  # the search stays within a factor of exp(20) of where the prior and data point
STEP = 1e-5  # of the central difference that gives a prior's slope

PriorUse = Literal["none", "mode", "logs"]


def has_mode_in_logs(hyper: Hyper) -> bool:
    """Whether the mode that is sought is that of the logarithm, and not that of the value.

    A distribution that the user states is taken as it stands. The package's own priors are
    on the logarithm, which keeps the mode of sigma away from 0 when the rows are few.
    """
    return not (is_fixed(hyper) or hyper.is_stated)


@dataclass(frozen=True, eq=False)
class Objective:
    """The log evidence of `data`, plus the log priors.

    `priors` is "none" for maximum likelihood, "mode" for the posterior mode, or "logs" for the
    density of the logarithms, which a sampler explores.
    """

    model: GPModel
    data: Observed
    priors: PriorUse
    hypers: dict[str, Hyper]
    places: dict[str, np.ndarray]  # where each learned hyperparameter lies in the vector
    centre: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, model: GPModel, priors: PriorUse) -> Self:
        hypers, places, size = model.hypers, {}, 0
        for name, shape in model.shapes.items():
            places[name] = np.arange(size, size + np.prod(shape, dtype=int)).reshape(shape)
            size += places[name].size
        centre, lower, upper = np.empty((3, size))
        for name, place in places.items():
            centre[place] = middle = np.log(typical(hypers[name]))
            natural = np.log(model.noise_unit) if name == "sigma" else middle
            reach = REACH * (2 if name.endswith("variance") else 1)
            low, high = np.log(np.clip(bounds(hypers[name]), 1e-300, 1e300))
            lower[place] = np.maximum(np.minimum(middle, natural) - reach, low + 1e-9)
            upper[place] = np.minimum(np.maximum(middle, natural) + reach, high - 1e-9)
        return cls(model, model.data, priors, hypers, places, centre, lower, upper)

    def values(self, logs: np.ndarray) -> Values:
        """Every hyperparameter, the fixed ones included."""
        learned = {name: np.exp(logs[place]) for name, place in self.places.items()}
        return self.hypers | {name: v if v.ndim else float(v) for name, v in learned.items()}

    def __call__(self, logs: np.ndarray) -> tuple[float, Callable[[], np.ndarray]]:
        """The value, and a function for the gradient, which costs twice as much again."""
        values = self.values(logs)
        try:
            with np.errstate(all="ignore"):
                solved = condition(self.data, self.model.kernel.at(values), values["sigma"])
        except np.linalg.LinAlgError:
            return -np.inf, lambda: np.zeros(len(logs))
        prior, slope = (
            self._log_prior(logs) if self.priors != "none" else (0.0, np.zeros(len(logs)))
        )

        def gradient() -> np.ndarray:
            found = solved.gradient()
            for name, place in self.places.items():
                slope[place] += found[name] if place.ndim else np.sum(found[name])
            return slope

        value = solved.log_evidence + prior
        return (value if np.isfinite(value) else -np.inf), gradient

    def _log_prior(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        around = np.clip(logs + np.array([[-STEP], [0], [STEP]]), self.lower, self.upper)
        density = np.empty_like(around)
        for name, place in self.places.items():
            hyper, u = self.hypers[name], around[:, place]
            in_logs = self.priors == "logs" or has_mode_in_logs(hyper)
            density[:, place] = log_prior(hyper, np.exp(u)) + in_logs * u
        with np.errstate(invalid="ignore"):
            return density[1].sum(), (density[2] - density[0]) / (around[2] - around[0])
