"""The sections "model" and "posterior" of a Gaussian process."""

from functools import partial

from bayeslin.data.design import Design
from bayeslin.gp.model import GPModel
from bayeslin.gp.observations import ConstantMean, Observed
from bayeslin.gp.posteriors import GPDraws, GPHistory, GPPoint
from bayeslin.posteriors.base import Posterior
from bayeslin.results.saving.posteriors import Kinds, posterior_of, posterior_table
from bayeslin.results.saving.values import Table, record_of, table_of

KINDS: Kinds = {"point": GPPoint, "draws": GPDraws}


def gp_tables(model: GPModel, posterior: Posterior) -> tuple[Table, Table]:
    data = table_of(model.data, level=table_of(model.data.level))
    return table_of(model, "design", data=data), posterior_table(posterior, KINDS)


def gp_of(model: Table, posterior: Table, design: Design) -> Posterior:
    data = record_of(Observed, model["data"], level=record_of(ConstantMean, model["data"]["level"]))
    placed = record_of(GPModel, model, design=design, data=data)
    return posterior_of(posterior, placed, KINDS, partial(record_of, GPHistory))
