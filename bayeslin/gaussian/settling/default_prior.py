"""The default prior: ridge, but for the few columns or terms that ridge cannot hold.

Ridge learns one strength for all. Among many columns that do nothing, it halves a lone large
effect, and is sure of the result. So some columns get a wide normal prior instead, wherever that
raises the evidence by more than their choice costs. The posterior is then still a closed form.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeslin.gaussian.settling.confounding import LeastSquares, unconfounded
from bayeslin.gaussian.spectrum import Spectrum, spectrum_of
from bayeslin.gaussian.system import System, system_of
from bayeslin.model.hyperparameters import is_fixed, log_prior
from bayeslin.model.linear import LinearModel

SLAB = 2.0  # a wide prior's sd, as a multiple of the column's effect when it is not shrunk
SKEPTICISM = 4  # a choice costs as if among this many more columns, which matters if they are few
SHORTLIST = 16  # columns tried together, since each large one hides behind the others
MAX_ROUNDS = 12
INDEPENDENT = 1e-14  # the least share of a column's variance that the others leave unexplained
DOUBTFUL = 6.0  # a squared z score below this gives odds of less than 20 to 1
# Ridge penalties to try, as multiples of the current one: the rest may need much more shrinking.
STRONGER = np.exp([0, 0.15, 0.4, 0.8, 1.4, 2.2, 3.5, 5.5, 9])
TERM_VARIANCES = np.geomspace(1, 1e12, 57)  # as multiples of the ridge prior's


class Proposal(NamedTuple):
    """Some shrunk columns, their prior sds over sigma, and the log odds in their favour."""

    gain: float
    columns: np.ndarray
    widths: np.ndarray


class Choice(NamedTuple):
    """Some wide columns with their prior sds, and the ridge regression that goes with them."""

    score: float  # the log posterior odds, up to a constant
    columns: np.ndarray
    slabs: np.ndarray
    penalty: float
    sigma: float
    residual: np.ndarray


def with_wide_priors(model: LinearModel) -> System:
    """The system of this model with normal noise, once its columns have the priors they need."""
    search = Search(system_of(model))
    if not search.has_choices:
        return search.system
    unshrunk = LeastSquares.of(search.system)
    for _ in range(MAX_ROUNDS):
        best = max([search.columns(), *search.terms()], key=lambda proposal: proposal.gain)
        if best.gain <= 0:
            break
        model, has_groups = _with_wide(model, best), bool(search.groups)
        del search  # on wide data it holds several arrays as large as X
        search = Search(system_of(model))
        # Without groups, the search among single columns has run to its end.
        if not (has_groups and search.has_choices):
            break
    if unshrunk is None or search.system.is_exact:
        return search.system
    final = unconfounded(search.system, search.penalty, unshrunk, SLAB)
    return search.system if final is model else system_of(final)


def _with_wide(model: LinearModel, proposal: Proposal) -> LinearModel:
    term, columns = model.coefficients, proposal.columns
    widened = term.widened(term.shrunk[columns], proposal.widths / term.unit[columns])
    return replace(model, coefficients=widened)


@dataclass(frozen=True, eq=False)
class Search:
    """Works along the directions of the spectrum, where ridge leaves independent residuals.

    With the penalty k, the residual along each has the variance `sigma^2 / shrinkage(k)`. A wide
    prior on a few columns is then a small regression of those residuals.
    """

    system: System

    @property
    def spectrum(self) -> Spectrum:
        return self.system.spectrum

    @property
    def has_choices(self) -> bool:
        return self.system.A.shape[1] > 1 and self.system.dof >= 2 and not self.system.is_exact

    @cached_property
    def penalty(self) -> float:
        """The ridge penalty that suits all the columns together."""
        best = float(np.mean(self._lengths)) or 1.0
        for steps in (np.arange(-48, 17), np.arange(-10, 11) / 10):
            k = best * np.exp(steps)
            best = k[np.argmax(self._log_ridge(k) + self._log_fit(self.spectrum.penalized_rss(k)))]
        return best

    def _log_ridge(self, k: np.ndarray) -> np.ndarray:
        """The part of the log posterior of log tau that does not depend on y."""
        priors = self.system.priors
        tau = 1 / (priors.density.strength * np.sqrt(k))
        volume = np.log(self.spectrum.shrinkage(k)).sum(-1) / 2
        return log_prior(priors.tau, tau) + np.log(tau) + volume

    def _log_fit(self, rss: np.ndarray) -> np.ndarray:
        """The rest, from the penalized RSS. A sigma that is not fixed is integrated out."""
        sigma = self.system.priors.sigma
        return -rss / (2 * sigma**2) if is_fixed(sigma) else -self.system.dof / 2 * np.log(rss)

    def _sigma(self, rss: float) -> float:
        sigma = self.system.priors.sigma
        return sigma if is_fixed(sigma) else math.sqrt(rss / self.system.dof)

    def _regression(self, columns: np.ndarray, k: np.ndarray) -> np.ndarray:
        """[these columns, y] with even noise, as (penalties, directions + 1, columns + 1)."""
        V, values, projection, rss = self.spectrum
        table = np.zeros((len(values) + 1, len(columns) + 1))
        table[:-1, :-1], table[:-1, -1] = (V[columns] * values).T, projection
        table[-1, -1] = math.sqrt(rss)
        root = np.ones((len(k), len(table), 1))
        root[:, :-1, 0] = np.sqrt(self.spectrum.shrinkage(k))
        return root * table

    @cached_property
    def _squares(self) -> np.ndarray:
        return self.spectrum.V**2

    @cached_property
    def _lengths(self) -> np.ndarray:
        """Each column's sum of squares."""
        return self._squares @ self.spectrum.values**2

    def _scores(self, now: Choice) -> tuple[np.ndarray, np.ndarray]:
        """Each column's product with the evened residuals, and its own evened length squared."""
        along = self.spectrum.values * np.sqrt(self.spectrum.shrinkage(now.penalty))
        return self.spectrum.V @ (along * now.residual[:-1]), self._squares @ along**2

    @cached_property
    def _ridge(self) -> Choice:
        """Where the search starts: no column is wide."""
        nothing, k = np.empty(0, dtype=int), np.array([self.penalty])
        residual = self._regression(nothing, k)[0, :, 0]
        rss = residual @ residual
        score = self._log_ridge(k)[0] + self._log_fit(rss)
        return Choice(float(score), nothing, np.empty(0), self.penalty, self._sigma(rss), residual)

    def columns(self) -> Proposal:
        """The best set of single columns. Each round can show more, as the noise seems smaller."""
        now, surprise = self._ridge, self._surprise(self._ridge)
        for _ in range(MAX_ROUNDS):
            before, now = now, self._best_of(self._shortlist(now.columns, surprise), now)
            is_settled = now.sigma > 0.8 * before.sigma
            if is_settled and set(now.columns) == set(before.columns):
                break
            surprise = self._surprise(now)
            if is_settled and surprise.max() < 2 * math.log(len(surprise)):  # as chance gives
                break
        if not len(now.columns):
            return Proposal(0.0, now.columns, now.slabs)
        rivals, slabs = self._rivals(now)
        columns = np.append(now.columns, rivals)
        # If any column could stand for a chosen one, as in a spectrum, ridge's sharing is right.
        is_few = len(columns) < min(len(surprise), self.system.dof)
        gain = is_few * (now.score - self._ridge.score)
        return Proposal(gain, columns, np.append(now.slabs, slabs) / now.sigma)

    def _rivals(self, now: Choice) -> tuple[np.ndarray, np.ndarray]:
        """The columns beside which a chosen one would be doubtful, and their own prior sds.

        To widen just one of two such columns would give it all the credit, with a narrow interval.
        """
        (V, values, *_), (scores, information) = self.spectrum, self._scores(now)
        table = self._regression(now.columns, np.array([now.penalty]))[0]
        Q, R = np.linalg.qr(table[:, :-1])
        inverse = np.linalg.inv(R)
        overlap = V @ (Q[:-1].T * values * np.sqrt(self.spectrum.shrinkage(now.penalty))).T
        slopes, variances = inverse @ (table[:, -1] @ Q), np.sum(inverse**2, axis=1)
        # Add each column in turn. `shifts` is its regression on the chosen ones.
        shifts = overlap @ inverse.T
        left = np.maximum(information - np.sum(overlap**2, axis=1), 1e-10 * information + 1e-100)
        added = (scores - overlap @ (now.residual @ Q)) / left
        squares = (slopes - added[:, None] * shifts) ** 2 / (variances + shifts**2 / left[:, None])
        doubts = squares < DOUBTFUL * now.sigma**2
        doubts &= squares < slopes**2 / variances / 2  # and not doubtful to begin with
        doubts[now.columns] = doubts[self._rows < self._wild_rows] = False
        rivals = np.flatnonzero(doubts.any(axis=1))
        sizes = now.slabs * np.sqrt(self._lengths[now.columns] / self._lengths[rivals, None])
        return rivals, np.max(sizes * doubts[rivals], axis=1, initial=0)

    def _best_of(self, tried: np.ndarray, now: Choice) -> Choice:
        """Put these columns in order, and find how many to widen, and the others' penalty."""
        count, penalties = self.system.A.shape[1], now.penalty * STRONGER
        table = self._regression(tried, penalties)
        order, sizes = _by_importance(table[0])
        order = order[: int(min(count, self.system.dof) // 2)]
        slabs, steps = SLAB * sizes[order] + 1e-100, np.arange(len(order))

        # With a row for each wide prior, one QR decomposition has the evidence of every first few.
        rows = np.zeros((len(table), table.shape[1] + len(order), len(order) + 1))
        rows[:, len(order) :], rows[:, steps, steps] = table[..., [*order, -1]], now.sigma / slabs
        R = np.linalg.qr(rows, mode="r")
        rss = np.cumsum(R[:, ::-1, -1] ** 2, axis=1)[:, ::-1]
        volumes = np.log(np.abs(R[:, steps, steps]) * slabs / now.sigma)
        costs = np.log((count + SKEPTICISM - steps) / (steps + 1))
        scores = self._log_ridge(penalties)[:, None] + self._log_fit(rss)
        scores[:, 1:] -= np.cumsum(volumes + costs, axis=1)

        at, size = np.unravel_index(scores.argmax(), scores.shape)
        slopes = np.linalg.solve(R[at, :size, :size], R[at, :size, -1])
        residual = table[at, :, -1] - table[at][:, order[:size]] @ slopes
        chosen, sigma = tried[order[:size]], self._sigma(rss[at, size])
        return Choice(scores[at, size], chosen, slabs[:size], float(penalties[at]), sigma, residual)

    def _surprise(self, now: Choice) -> np.ndarray:
        """The squared z score of each column that could still be chosen, on what is left of y."""
        scores, information = self._scores(now)
        squares = (scores / now.sigma) ** 2 / (information + 1e-100)
        squares[now.columns] = squares[self._rows < self._wild_rows] = 0
        return squares

    def _shortlist(self, chosen: np.ndarray, surprise: np.ndarray) -> np.ndarray:
        """The chosen columns, and those that best explain what they leave."""
        room = int(max(self.system.dof // 2 - len(chosen), 0))
        best = np.argsort(-surprise)[: min(SHORTLIST, room)]
        found = np.array(list(dict.fromkeys([*chosen, *best, *self._masked])), dtype=int)
        found = found[self._rows[found] >= self._wild_rows][: len(self.spectrum.values)]
        # Leave out what the earlier ones span, such as the last of a category's levels.
        left = np.linalg.qr((self.spectrum.V[found] * self.spectrum.values).T, mode="r").diagonal()
        return found[left**2 > INDEPENDENT * self._lengths[found]]

    @cached_property
    def _wild_rows(self) -> float:
        """How many rows may be outliers. So few cannot show that their levels need a wide prior."""
        return min(max(self.system.model.n / 100, 2), 20)

    @cached_property
    def _rows(self) -> np.ndarray:
        """About how many rows each column's effect rests on. For a level, those are its own."""
        model = self.system.model
        ratios = model.coefficients.unit / model.basis_scale[model.coefficients.shrunk]
        return self._lengths * ratios**2 / (2 * model.design.moments.mean_weight)

    @cached_property
    def _masked(self) -> np.ndarray:
        """What least squares finds most certain. Ridge is blind to an effect of `end - start`."""
        (V, values, projection, _), seen = self.spectrum, self.system.seen
        if self.system.dof < 2 * self.system.rank:
            return np.empty(0, dtype=int)
        inverse = seen / (values + ~seen)
        certainty = (V @ (inverse * projection)) ** 2 / (self._squares @ inverse**2 + 1e-100)
        return np.argsort(-certainty)[: SHORTLIST // 4]

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """The columns of each term that has several and, beside them, all the other columns."""
        model = self.system.model
        if not model.design.encoder.recipe:
            return []
        place = {column: j for j, column in enumerate(model.coefficients.shrunk.tolist())}
        each = [[place[j] for j in own if j in place] for own in model.basis_terms().values()]
        groups = [own for own in each if len(own) > 1]
        others = [own[0] for own in each if len(own) == 1]
        return [np.array(own) for own in [*groups, others] if groups and len(own) > 1]

    def terms(self) -> Iterator[Proposal]:
        """A strength of its own for each group that stands out."""
        if not self.groups:
            return
        scores, information = self._scores(self._ridge)
        squares = (scores / self._ridge.sigma) ** 2
        for group in self.groups:
            group = group[np.argsort(-squares[group] / (information[group] + 1e-100))]
            rows, is_rare = self._rows[group], self._rows[group] < self._wild_rows
            judged = group[~is_rare | (np.cumsum(rows * is_rare) >= self._wild_rows)]
            # The decomposition is spared for a term whose scores are the size that ridge expects.
            excess = np.sum(squares[judged] - information[judged])
            stands_out = excess > 2 * np.linalg.norm(information[judged])
            if stands_out and len(group) < min(len(scores), self.system.dof):
                yield self._term(group, judged)

    def _term(self, columns: np.ndarray, judged: np.ndarray) -> Proposal:
        """The width that suits some of a term's columns, for all of them."""
        cost = math.log(self.system.A.shape[1] + SKEPTICISM)
        table = self._regression(judged, np.array([self.penalty]))[0]
        own, k = spectrum_of(table[:, :-1], table[:, -1]), self.penalty / TERM_VARIANCES
        gains = np.log(own.shrinkage(k)).sum(-1) / 2 + self._log_fit(own.penalized_rss(k))
        gains -= self._log_fit(table[:, -1] @ table[:, -1])
        width = math.sqrt(1 / k[gains.argmax()] + 1 / self.penalty)
        return Proposal(float(gains.max()) - cost, columns, np.full(len(columns), width))


def _by_importance(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order the columns of [X, y] by backward elimination, with the largest slope that each had."""
    lengths = np.linalg.norm(table[:, :-1], axis=0) + 1e-100
    X, count = table[:, :-1] / lengths, len(lengths)
    inverse = np.linalg.inv(X.T @ X + 1e-15 * np.eye(count))
    # Gaussian elimination on the inverse drops a column, and updates the slopes in the last row.
    swept = np.vstack([inverse, inverse @ (table[:, -1] @ X)])
    slopes, variances = swept[-1], swept.diagonal()
    order, history, is_gone = np.empty(count, dtype=int), np.empty((count, count)), np.zeros(count)
    for position in reversed(range(count)):
        history[position] = slopes
        order[position] = j = (slopes**2 / variances + is_gone).argmin()
        swept -= swept[:, j, None] * (swept[j] / swept[j, j])
        swept[j, j], is_gone[j] = 1, np.inf
    return order, np.abs(history).max(axis=0, initial=0) / lengths
