"""The classes that a file may hold, under names that never change.

A class may move or be renamed: change its place here, and keep its key. A new field needs a
default, which older files then get. Any other change to the fields needs a new format version,
and a step in `saving.MIGRATIONS`.
"""

from dataclasses import MISSING, fields, is_dataclass
from importlib import import_module
from typing import Any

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
    "local_shrinkage": "model.horseshoe.LocalShrinkage",
    "gp_model": "model.gp.GPModel",
    "gp_observed": "model.gp_data.Observed",
    "gp_level": "model.gp_data.Level",
    # Priors and likelihoods
    "flat_prior": "model.priors.Flat",
    "normal_prior": "model.priors.Normal",
    "laplace_prior": "model.priors.Laplace",
    "elastic_net_prior": "model.priors.ElasticNet",
    "horseshoe_prior": "model.horseshoe.Horseshoe",
    "gp_prior": "model.gp.GP",
    "normal_noise": "model.likelihoods.NormalNoise",
    "student_t_noise": "model.likelihoods.StudentT",
    "huber_noise": "model.likelihoods.Huber",
    "scale_free": "model.hyperparameters.ScaleFree",
    "half_student_t": "model.hyperparameters.HalfStudentT",
    "inverse_chi": "model.hyperparameters.InverseChi",
    "shifted_gamma": "model.hyperparameters.ShiftedGamma",
    "near": "model.covariance.LogNormal",
    # Kernels
    "rbf_kernel": "model.kernels.RBF",
    "matern_kernel": "model.kernels.Matern",
    "rational_quadratic_kernel": "model.kernels.RationalQuadratic",
    "periodic_kernel": "model.kernels.Periodic",
    "linear_kernel": "model.kernels.Linear",
    "constant_kernel": "model.kernels.Constant",
    "kernel_sum": "model.covariance.Sum",
    "kernel_product": "model.covariance.Product",
    # Data
    "design": "data.design.Design",
    "rows": "data.rows.Rows",
    "sparse_rows": "data.sparse.SparseRows",
    "moments": "data.compression.Moments",
    "totals": "results.withheld.Totals",
    "scaling": "data.scaling.Scaling",
}
_NAMES = {f"bayeslin.{place}": name for name, place in STORED.items()}


def name_of(kind: type) -> str | None:
    return _NAMES.get(f"{kind.__module__}.{kind.__qualname__}")


def class_of(name: str) -> Any:
    """Only the modules that a file needs are imported, and only those listed above."""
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
