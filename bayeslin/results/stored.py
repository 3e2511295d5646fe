"""The classes that a file may hold, under names that never change.

A class may move or be renamed: change its place here, and keep its key. A new field needs a
default, which older files then get. Any other change to the fields needs a new format version,
and a step in `saving.MIGRATIONS`. Priors, likelihoods and kernels go by their tables' names.
"""

from dataclasses import MISSING, fields, is_dataclass
from importlib import import_module
from typing import Any

from bayeslin.model.kernels import KERNELS
from bayeslin.model.resolve import LIKELIHOODS, PRIORS

STORED = {
    "fit": "results.fit.Fit",
    "compressed": "results.compressed.Compressed",
    # Posteriors
    "point": "results.posterior.Point",
    "classical": "results.classical.Classical",
    "robust_estimate": "results.robust_estimate.RobustEstimate",
    "conjugate": "results.conjugate.Conjugate",
    "linear_draws": "results.draws.LinearDraws",
    "gp_point": "results.gp.GPPoint",
    "gp_draws": "results.gp.GPDraws",
    "gp_history": "results.gp.GPHistory",
    "chains": "results.posterior.Chains",
    "history": "results.mode.History",
    "scales": "results.scales.Scales",
    "grid": "model.quadrature.Grid",
    "marginal": "model.marginal.Marginal",
    "system": "model.system.System",
    "spectrum": "model.spectrum.Spectrum",
    "unshrunk": "model.system.Unshrunk",
    # Models
    "linear_model": "model.linear.LinearModel",
    "placed_priors": "model.linear.Priors",
    "shrinkage": "model.shrinkage.Shrinkage",
    "scale_family": "model.scale_family.ScaleFamily",
    "local_shrinkage": "model.horseshoe.LocalShrinkage",
    "gp_model": "model.gp.GPModel",
    "gp_observed": "model.gp_data.Observed",
    "gp_level": "model.gp_data.Level",
    # Default priors
    "scale_free": "model.hyperparameters.ScaleFree",
    "half_student_t": "model.hyperparameters.HalfStudentT",
    "inverse_chi": "model.hyperparameters.InverseChi",
    "shifted_gamma": "model.hyperparameters.ShiftedGamma",
    "near": "model.covariance.LogNormal",
    # Kernels made of others
    "kernel_sum": "model.covariance.Sum",
    "kernel_product": "model.covariance.Product",
    # Data
    "design": "data.design.Design",
    "basis": "data.basis.Basis",
    "rows": "data.rows.Rows",
    "sparse_rows": "data.sparse.SparseRows",
    "moments": "data.compression.Moments",
    "totals": "results.withheld.Totals",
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
