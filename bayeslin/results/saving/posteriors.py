"""The section "posterior" of a file: estimates, draws, or the formula of an exact posterior."""

from collections.abc import Callable, Mapping

import numpy as np

from bayeslin.gaussian.marginal import Marginal
from bayeslin.gaussian.spectrum import Spectrum
from bayeslin.gaussian.system import System, Unshrunk
from bayeslin.model.base import Model
from bayeslin.model.distributions.quadrature import Grid
from bayeslin.model.namespace import Values
from bayeslin.posteriors.base import Chains, Posterior
from bayeslin.posteriors.conjugate import Conjugate
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.scales import Scales
from bayeslin.results.saving.names import look_up, name_in
from bayeslin.results.saving.storage import Labelled
from bayeslin.results.saving.values import (
    Table,
    from_stored,
    record_of,
    table_of,
    to_stored,
    without,
)

Kinds = Mapping[str, type[Posterior]]


def posterior_table(posterior: Posterior, kinds: Kinds) -> Table:
    kind, extras = name_in(kinds, posterior), dict(posterior.extras)
    if "history" in extras:
        extras["history"] = extras["history"]._asdict()
    written = {"extras": to_stored(extras)}
    if isinstance(posterior, Conjugate):
        written |= _formula_tables(posterior)
    elif isinstance(posterior, Draws):
        values, stats = posterior.drawn.values, posterior.drawn.stats
        written["drawn"] = {
            "values": _labelled("posterior", values, posterior.model),
            "stats": _labelled("sample_stats", stats, posterior.model),
        }
    return {"kind": kind} | table_of(posterior, "model", **written)


def posterior_of(
    table: Table, model: Model, kinds: Kinds, history_of: Callable[[Table], object]
) -> Posterior:
    """`history_of` reads an optimizer's steps, which each kind of model records in its own way."""
    kind, extras = look_up(kinds, "kind of posterior", table["kind"]), from_stored(table["extras"])
    if "history" in extras:
        extras["history"] = history_of(table["extras"]["history"])
    built = {"model": model, "extras": extras}
    if issubclass(kind, Conjugate):
        built |= _formula_of(table, model)
    elif issubclass(kind, Draws):
        built["drawn"] = record_of(Chains, table["drawn"])
    return record_of(kind, without(table, "kind"), **built)


def _labelled(group: str, values: Values, model: Model) -> Table:
    """Arrays of (chain, draw, ...), with the dimensions and labels that they have in `idata`."""
    found = {}
    for name, draws in values.items():
        axes = {"chain": np.arange(draws.shape[0]), "draw": np.arange(draws.shape[1])}
        parameter = model.parameters.get(name)
        if parameter and parameter.dimension and draws.shape[2:] == parameter.shape:
            axes[parameter.dimension] = np.array(parameter.coordinates, dtype=object)
        found[name] = Labelled(group, np.asarray(draws), axes)
    return found


def _formula_tables(posterior: Conjugate) -> Table:
    """The system goes by its spectrum, because for wide data A and b are the rows in disguise."""
    system, grid = posterior.system, posterior.scales.tau_grid
    parts = {"unshrunk": table_of(system.unshrunk), "spectrum": table_of(system.spectrum)}
    return {
        "system": table_of(system, "model", "A", "b", **parts),
        "spectrum": table_of(posterior.spectrum),
        "scales": table_of(posterior.scales, "marginal", tau_grid=grid and table_of(grid)),
    }


def _formula_of(table: Table, model: Model) -> dict[str, object]:
    system, grid = _system_of(table["system"], model), table["scales"]["tau_grid"]
    parts = {"tau_grid": grid and record_of(Grid, grid), "marginal": Marginal(system)}
    return {
        "system": system,
        "spectrum": record_of(Spectrum, table["spectrum"]),
        "scales": record_of(Scales, table["scales"], **parts),
    }


def _system_of(table: Table, model: Model) -> System:
    """Another least-squares problem with this spectrum, and so with the same RSS at every w."""
    spectrum = record_of(Spectrum, table["spectrum"])
    system = record_of(
        System,
        without(table, "spectrum"),
        model=model,
        A=np.vstack([(spectrum.V * spectrum.values).T, np.zeros(len(spectrum.V))]),
        b=np.append(spectrum.projection, np.sqrt(spectrum.rss)),
        unshrunk=record_of(Unshrunk, table["unshrunk"]),
    )
    vars(system)["spectrum"] = spectrum
    return system
