"""Turn a document of format 1 into one of format 2. Both are plain data.

Format 1 was a graph of records, `{"type", "id", "fields"}`, in which `{"type": "same", "id"}` stood
for an earlier one. The defaults written here are those of its time, and must not follow the code's.
"""

import math
import re

import numpy as np

from bayeslin.results.saving.storage import Stored
from bayeslin.results.saving.values import Table, without

DOUBTFUL = re.compile("not converged|poor approximation")
ROWS_LEFT_OUT = re.compile(r"Left out \d")
DISTRIBUTIONS = ("scale_free", "half_student_t", "inverse_chi", "shifted_gamma", "near")
MARKS = {"prior": "@prior", "noise": "@likelihood", "kernel": "@kernel"}  # by a type's last word
POSTERIORS = {
    "point": "point",
    "classical": "classical",
    "robust_estimate": "robust_estimate",
    "conjugate": "conjugate",
    "linear_draws": "draws",
    "gp_point": "point",
    "gp_draws": "draws",
}
SIGNED = ("Normal", "Cauchy", "Laplace", "StudentT", "Uniform", "TruncatedNormal")
DEFAULT_DF = {"@distribution": "shifted_gamma", "lower_bound": 2.0, "shape": 2.0, "rate": 0.1}


def migrated(document: Table) -> Table:
    content, head = _value(document["content"], {}), without(document, "content")
    if document["kind"] == "compressed":
        return head | {"data": content["design"]}
    posterior = content["posterior"]
    design, model = posterior["model"]["design"], without(posterior["model"], "design")
    posterior = without(posterior, "model")
    posterior["notes"] = [
        {"@doubt": note} if DOUBTFUL.search(note) else note for note in posterior["notes"]
    ]
    if document["kind"] == "gp":
        model["intercept"] = _intercept(model["intercept"])
    else:
        model = _linear_model(model)
    return head | content | {"data": design, "model": model, "posterior": posterior}


def _value(old: Stored, records: dict[int, Stored]) -> Stored:
    """A value in its new form. `records` has those that are already turned, by their ids."""
    if isinstance(old, list):
        return [_value(item, records) for item in old]
    if not isinstance(old, dict):
        return old
    match old["type"]:
        case "float64":
            return {"@scalar": old["value"]}
        case "tuple":
            return _value(old["items"], records)
        case "dict":
            pairs = [[key, _value(item, records)] for key, item in old["items"].items()]
            return {"@pairs": pairs} if any(key[:1] == "@" for key, _ in pairs) else dict(pairs)
        case "range":
            return {"@range": old["items"]}
        case "encoder":
            on_rows = (note for note in old["encoder"]["notes"] if ROWS_LEFT_OUT.match(note))
            return old["encoder"] | {"note_on_rows": next(on_rows, "")}
        case "distribution":
            return _positive(old["table"])
        case "index":
            return {"@index": old["index"]}
        case "frame":
            return {"@frame": old["columns"]}
        case "csr":
            parts = dict(zip(("values", "columns", "row_starts"), old["parts"], strict=True))
            return {"@sparse": parts | {"shape": old["shape"]}}
        case "class":  # that of the prior, which the model has too
            return None
        case "same":
            return records[old["id"]]
    fields = {name: _value(item, records) for name, item in old["fields"].items()}
    records[old["id"]] = _record(old["type"], fields)
    return records[old["id"]]


def _record(kind: str, fields: Table) -> Stored:
    name, _, role = kind.rpartition("_")
    if role in MARKS:
        return {MARKS[role]: name} | fields
    if kind in DISTRIBUTIONS:
        return {"@distribution": kind} | fields
    if kind in POSTERIORS:
        return {"kind": POSTERIORS[kind]} | fields
    match kind:
        case "kernel_sum" | "kernel_product":
            return {"@kernel": role} | fields
        case "shrinkage" | "local_shrinkage" | "scale_family":
            return {"is_elastic_net": kind == "shrinkage"} | without(fields, "family", "values")
        case "design":
            source = {"rows" if "X" in fields["source"] else "moments": fields["source"]}
            cached = {"moments": fields["moments"]} if fields.get("moments") else {}
            return without(fields, "source", "moments") | source | cached
        case "sparse_rows":
            return fields["csr"]
        case "system":
            return without(fields, "model")
        case "scales":
            return without(fields, "marginal")
    return fields


def _positive(table: Table) -> Table:
    """The prior of a positive parameter, which is what every one but the intercept's was."""
    name, parameters = table["name"], without(table, "name")
    found = {"@distribution": name} | {k: v for k, v in parameters.items() if math.isfinite(v)}
    if name in SIGNED and parameters.get("low", -math.inf) < 0:
        return {"@distribution": "positive_part", "base": found}
    return found


def _intercept(old: Stored) -> Stored:
    if isinstance(old, bool):
        return {"@distribution": "flat"} if old else 0.0
    return old.get("base", old)


def _linear_model(old: Table) -> Table:
    priors, basis = old["priors"], old.get("basis")
    prior, likelihood, free = old["prior"], old["likelihood"], priors["free"]
    widths = np.broadcast_to(priors.get("widths", np.inf), len(free))
    is_wide = np.isfinite(widths)  # the other free columns are flat, and come first
    columns = np.arange(len((basis or old["scaling"])["scale"]))
    hypers = {"tau": priors["tau"]} if priors["density"]["form"] == "tau" else {}
    if hypers and prior["@prior"] == "horseshoe":
        hypers["slab"] = priors["slab"]
    family_hypers = {"sigma": priors["sigma"]} | without(likelihood, "@likelihood")
    if likelihood["@likelihood"] == "student_t" and likelihood["df"] is None:
        family_hypers["df"] = DEFAULT_DF
    coefficients: Table = {
        **{name: priors[name] for name in ("density", "shrunk", "unit", "loc")},
        "hypers": hypers,
        "flat": free[~is_wide],
        "wide": free[is_wide],
        "widths": widths[is_wide],
        "named": [],
        "constant": np.setdiff1d(columns, np.append(priors["shrunk"], free)),
        "basis": basis,
    }
    return without(old, "priors", "basis") | {
        "prior": prior | {"@prior": "default"} if is_wide.any() else prior,  # no other one widened
        "family_hypers": family_hypers,
        "intercept": {"prior": _intercept(priors["intercept"]), "centre": old["scaling"]["centre"]},
        "coefficients": coefficients,
    }
