"""Which parameters a plot shows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayeslin.checks.inputs import linear_model, require
from bayeslin.errors import InputError, unknown
from bayeslin.model.linear import LinearModel
from bayeslin.model.parameters import Parameter
from bayeslin.plot import style
from bayeslin.results.fit import Fit

MAX_PANELS = 24


class Element(NamedTuple):
    """One number of the model: a parameter, or its element at `position`."""

    label: str
    parameter: Parameter
    position: int

    @property
    def is_positive(self) -> bool:
        return self.parameter.support == "positive"

    @property
    def is_coefficient(self) -> bool:
        return self.parameter.name == "coef"

    def estimate(self, fit: Fit) -> float:
        return np.ravel(fit.posterior.estimates[self.parameter.name])[self.position]

    def draws(self, fit: Fit) -> np.ndarray:
        """Its draws, (chain, draw)."""
        return np.atleast_3d(fit.posterior.chains.values[self.parameter.name])[..., self.position]


def elements_of(fit: Fit, names: str | Iterable[str] | None) -> list[Element]:
    """Those with these labels in the fit's summary, or all that it learned."""
    model = require(fit).model
    known = [
        Element(label, model.parameters[name], position)
        for name in model.learned
        for position, label in enumerate(model.labels(name))
    ]
    if names is None:
        return known
    by_label, labels = {element.label: element for element in known}, style.listed(names)
    if len(labels) > MAX_PANELS:
        raise InputError(f"A figure holds {MAX_PANELS} parameters, not {len(labels)}. Name fewer.")
    for label in labels:
        if label not in by_label:
            raise InputError(unknown("parameter", label, by_label))
    return [by_label[str(label)] for label in labels]


def model_with_columns(fit: Fit) -> LinearModel:
    """The fit's model, if it has coefficients to plot."""
    model = linear_model(fit)
    if not fit.names:
        raise InputError("This fit has no columns, so there is nothing to plot. Use summary.")
    return model


def largest(fit: Fit, columns: np.ndarray | None = None) -> np.ndarray:
    """These columns, or all that vary, in falling order of their effect per sd."""
    scaling = model_with_columns(fit).scaling
    columns = np.flatnonzero(scaling.varies) if columns is None else columns
    return columns[np.argsort(-np.abs(fit.coef * scaling.spread)[columns], kind="stable")]
