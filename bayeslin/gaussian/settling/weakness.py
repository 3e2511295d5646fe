"""Warn where the weak prior is not weak, because the data say less of a column than it does."""

import numpy as np

from bayeslin.errors import listing, warn
from bayeslin.gaussian.settling.confounding import LeastSquares
from bayeslin.gaussian.system import System


def warn_if_not_weak(system: System) -> None:
    """Under that prior each w has sd 1, which least squares' errors should be well below."""
    model, unshrunk = system.model, LeastSquares.of(system)
    if unshrunk is None:
        return
    shrunk, encoder = model.coefficients.shrunk, model.design.encoder
    named = [column for each in model.prior.by_name(encoder) for column in each.columns]
    errors = unshrunk.sigma * np.linalg.norm(unshrunk.root, axis=1)
    is_decided = unshrunk.is_identified & (np.hypot(errors, unshrunk.estimate / 3) > 1)
    if names := [encoder.names[j] for j in shrunk[is_decided] if j not in named]:
        warn(
            f"The weak prior is stronger than the data for {listing(names, 6)}, since other "
            "columns nearly repeat them. If they are in a product or a power, centre the "
            "variable, as in center(year) * group. Otherwise compare with prior='flat'."
        )
