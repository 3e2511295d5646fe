"""The classes that a file may hold, under names that never change.

A class may move or be renamed: change its place here, and keep its key. A new field needs a
default, which older files then get. Any other change to the fields needs a new format version,
and a step in `saving.MIGRATIONS`. Priors, likelihoods and kernels go by their tables' names.
"""

from dataclasses import MISSING, fields, is_dataclass
from importlib import import_module
from typing import Any

from bayeslin.catalog import LIKELIHOODS, PRIORS
from bayeslin.gp.kernels.standard import KERNELS

STORED = {
    "fit": "results.fit.Fit",
    "compressed": "results.compressed.Compressed",
    # Posteriors
    "point": "posteriors.base.Point",
    "classical": "posteriors.classical.Classical",
    "robust_estimate": "posteriors.robust_estimate.RobustEstimate",
    "conjugate": "posteriors.conjugate.Conjugate",
    "linear_draws": "posteriors.draws.LinearDraws",
    "gp_point": "gp.posteriors.GPPoint",
    "gp_draws": "gp.posteriors.GPDraws",
    "gp_history": "gp.posteriors.GPHistory",
    "chains": "posteriors.base.Chains",
    "history": "posteriors.mode.History",
    "scales": "posteriors.scales.Scales",
    "grid": "gaussian.quadrature.Grid",
    "marginal": "gaussian.marginal.Marginal",
    "system": "gaussian.system.System",
    "spectrum": "gaussian.spectrum.Spectrum",
    "unshrunk": "gaussian.system.Unshrunk",
    # Models
    "linear_model": "model.linear.LinearModel",
    "placed_priors": "model.linear.Priors",
    "shrinkage": "model.priors.shrinkage.Shrinkage",
    "scale_family": "model.scale_family.ScaleFamily",
    "local_shrinkage": "model.priors.horseshoe.LocalShrinkage",
    "gp_model": "gp.model.GPModel",
    "gp_observed": "gp.observations.Observed",
    "gp_level": "gp.observations.Level",
    # Default priors
    "scale_free": "model.hyperparameters.ScaleFree",
    "half_student_t": "model.hyperparameters.HalfStudentT",
    "inverse_chi": "model.hyperparameters.InverseChi",
    "shifted_gamma": "model.hyperparameters.ShiftedGamma",
    "near": "gp.kernels.base.LogNormal",
    # Kernels made of others
    "kernel_sum": "gp.kernels.base.Sum",
    "kernel_product": "gp.kernels.base.Product",
    # Data
    "design": "data.design.Design",
    "basis": "data.formula.basis.Basis",
    "rows": "data.rows.Rows",
    "sparse_rows": "data.sparse.SparseRows",
    "moments": "data.compression.Moments",
    "totals": "results.saving.withheld.Totals",
    "scaling": "data.scaling.Scaling",
}
_NAMES = {f"bayeslin.{place}": name for name, place in STORED.items()}


def stated() -> dict[str, type]:
    """The priors, likelihoods and kernels, such as "laplace_prior" and "huber_noise"."""
    tables: dict[str, Any] = {"prior": PRIORS, "noise": LIKELIHOODS, "kernel": KERNELS}
    return {f"{name}_{role}": kind for role in tables for name, kind in tables[role].items()}


def name_of(kind: type) -> str | None:
    name = _NAMES.get(f"{kind.__module__}.{kind.__qualname__}")
    if name or not is_dataclass(kind):
        return name
    return next((name for name, listed in stated().items() if listed is kind), None)


def class_of(name: str) -> Any:
    """The class of this name, or None. Only modules that are listed above are ever imported."""
    if name not in STORED:
        return stated().get(name)
    module, _, kind = STORED[name].rpartition(".")
    return getattr(import_module(f"bayeslin.{module}"), kind)


def defaults_of(kind: Any) -> dict[str, Any]:
    """Every field of a dataclass or named tuple, with its default or `MISSING`."""
    if not is_dataclass(kind):
        return dict.fromkeys(kind._fields, MISSING) | kind._field_defaults
    return {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(kind)
    }


def restored(kind: Any, values: dict[str, Any]) -> Any:
    """An instance with these fields, which are not checked or computed again.

    A check that a later version makes stricter must not shut out a fit that is already saved.
    """
    values = defaults_of(kind) | values
    if absent := [name for name, value in values.items() if value is MISSING]:
        raise KeyError(f"{name_of(kind)} lacks {absent[0]}")
    if issubclass(kind, tuple):
        return kind(**values)
    instance = object.__new__(kind)
    vars(instance).update(values)
    return instance
