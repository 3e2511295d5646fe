"""Save a fit or a summary of rows to one netCDF file, and read it again. No pickle is involved."""

from typing import NamedTuple

from bayeslin import __version__
from bayeslin.data.design import Design
from bayeslin.errors import InputError, UnsupportedError
from bayeslin.gp.model import GPModel
from bayeslin.model.linear import LinearModel
from bayeslin.posteriors.base import Posterior
from bayeslin.results.saving import storage
from bayeslin.results.saving.design import design_of, design_table
from bayeslin.results.saving.format_1 import migrated
from bayeslin.results.saving.linear import linear_of, linear_tables
from bayeslin.results.saving.names import Unknown, refused
from bayeslin.results.saving.storage import FilePath
from bayeslin.results.saving.values import Table, require_known
from bayeslin.results.saving.withheld import without_rows


class SavedFit(NamedTuple):
    """What a `Fit` is made of."""

    posterior: Posterior
    method: str
    seed: int


def save_fit(path: FilePath, fit: SavedFit, keeps_rows: bool) -> None:
    """Whatever is refused, is refused before anything is written."""
    model = fit.posterior.model
    if type(model) is LinearModel:
        kind, tables = "linear", linear_tables(model, fit.posterior)
    elif type(model) is not GPModel:
        raise refused(model)
    elif keeps_rows:
        from bayeslin.results.saving.gp import gp_tables  # which imports SciPy

        kind, tables = "gp", gp_tables(model, fit.posterior)
    else:
        raise UnsupportedError(
            "A Gaussian process predicts from its training rows, so data=False cannot leave them "
            "out. Save it with data=True, or fit a linear model on a basis such as bs(x, df=10)."
        )
    design = model.design if keeps_rows else without_rows(model.design)
    sections = {"method": fit.method, "seed": fit.seed, "model": tables[0], "posterior": tables[1]}
    storage.write(path, _document(kind, design) | sections)


def save_summary(path: FilePath, design: Design) -> None:
    storage.write(path, _document("compressed", design))


def read(path: FilePath) -> SavedFit | Design:
    """The fit in this file, or the design of a summary of rows."""
    document, version = storage.read(path)
    try:
        return _content(migrated(document) if version == 1 else document)
    except Unknown as error:
        raise InputError(
            f"{path} holds {error}, which bayeslin {__version__} does not know. It was saved by "
            f"version {document.get('written_by')}: upgrade bayeslin to open it."
        ) from None
    except InputError as error:
        is_ours = document.get("written_by") == __version__
        hint = "" if is_ours else " If a later version saved it, upgrade bayeslin to open it."
        raise InputError(f"{path} cannot be loaded. {error}{hint}") from error
    except (LookupError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise storage.damaged(path, repr(error)) from error


def _document(kind: str, design: Design) -> Table:
    return {"written_by": __version__, "kind": kind, "data": design_table(design)}


def _content(document: Table) -> SavedFit | Design:
    require_known(document, "written_by", "kind", "data", "method", "seed", "model", "posterior")
    design = design_of(document["data"])
    match document["kind"]:
        case "compressed":
            return design
        case "linear":
            posterior = linear_of(document["model"], document["posterior"], design)
        case "gp":
            from bayeslin.results.saving.gp import gp_of  # which imports SciPy

            posterior = gp_of(document["model"], document["posterior"], design)
        case kind:
            raise Unknown(f"the kind of model {kind!r}")
    return SavedFit(posterior, document["method"], document["seed"])
