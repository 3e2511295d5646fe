"""Where to start climbing. Guesses come in bands, and each band offers its highest."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from bayeslin.gp.kernels.base import LogNormal
from bayeslin.gp.search.objective import Objective
from bayeslin.model.distributions.standard import HalfStudentT

NOISE_SHARES = (0.5, 0.03)  # of the variance of y
MAX_ALONE = 20  # the columns, at most, for which each is tried as the only one that matters
MAX_PERIODS = 300

Band = list[np.ndarray]


def lengthscale_bands(objective: Objective, count: int) -> list[Band]:
    """`count` bands from the data's width down to their spacing, then one with a column short."""
    model, Z = objective.model, objective.data.X / objective.model.unit
    places = [
        place
        for name, place in objective.places.items()
        if name.endswith("lengthscale")
        and name.replace("lengthscale", "period") not in objective.hypers  # which has no units
        and (name in model.defaults or not isinstance(objective.hypers[name], LogNormal))
    ]
    if not places or len(Z) < 2:
        return [[objective.centre]]
    gaps = np.partition(cdist(Z[:: len(Z) // 100 + 1], Z), 1, axis=1)[:, 1]
    rungs = np.linspace(np.log(2), np.log(np.clip(np.median(gaps), 1e-6, 0.3)), 2 * count)
    varies = np.ptp(Z, axis=0) > 0

    def guesses(shift: np.ndarray | float) -> Band:
        """The terms of a sum start at different scales, or they would stay alike."""
        shares = np.arange(1, len(places) + 1) / len(places)
        found = np.tile(objective.centre, (min(len(places), 2), 1))
        for logs, order in zip(found, (shares, shares[::-1]), strict=False):
            for place, share in zip(places, order, strict=True):
                logs[place] = np.squeeze(np.log(model.unit) + share * shift * varies)
        return list(found)

    bands = [[g for rung in band for g in guesses(rung)] for band in np.split(rungs, count)]
    bands[0].append(objective.centre)
    if count > 1 and 1 < varies.sum() <= MAX_ALONE:
        alone = np.where(np.eye(len(varies)), -3.0, 2.0)[varies]
        bands.append([g for shift in alone for g in guesses(shift)])
    return bands


def period_bands(objective: Objective) -> list[Band]:
    """A scan of each learned period. Its peaks are one cycle apart over the data's width."""
    bands, width = [], np.ptp(objective.data.X, axis=0).max()
    for name, place in objective.places.items():
        if name.endswith("period"):
            hyper = objective.hypers[name]
            # Twice a period fits too, so stay closer than that to a stated guess.
            reach = 0.3 * hyper.spread if isinstance(hyper, LogNormal) else 1.2
            for j in place.flat:
                middle = objective.centre[j]
                low = max(middle - reach, objective.lower[j])
                high = min(middle + reach, objective.upper[j])
                cycles = width * (np.exp(-low) - np.exp(-high))
                count = int(np.clip(5 * cycles, 5, MAX_PERIODS))
                band = np.tile(objective.centre, (count, 1))
                band[:, j] = -np.log(np.linspace(np.exp(-high), np.exp(-low), count))
                bands.append(list(band))
    return bands


def screened(objective: Objective, bands: list[Band]) -> list[np.ndarray]:
    """The highest point of each band, over a few levels of noise, and the highest first."""
    winners = []
    for band in bands:
        points = [point for logs in band for point in _noise_levels(objective, logs)]
        points = [np.clip(point, objective.lower, objective.upper) for point in points]
        values = [objective(point)[0] for point in points]
        winners.append((max(values), points[int(np.argmax(values))]))
    return [point for _, point in sorted(winners, key=lambda winner: -winner[0])]


def _noise_levels(objective: Objective, logs: np.ndarray) -> Iterator[np.ndarray]:
    sigma = objective.hypers["sigma"]
    if not isinstance(sigma, HalfStudentT):
        yield logs
    if "sigma" in objective.places and not isinstance(sigma, LogNormal):
        for share in NOISE_SHARES:
            point = logs.copy()
            point[objective.places["sigma"]] = np.log(objective.model.noise_unit * np.sqrt(share))
            yield point
