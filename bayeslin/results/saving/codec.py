"""Fits as trees of plain values and arrays, and back.

Whatever JSON lacks is a dict with a "type". A file chooses among the types written here and
those that `stored` lists, and can have nothing else imported or called.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayeslin.data.arrays import is_frame
from bayeslin.data.design import Design
from bayeslin.data.encoding import Encoder
from bayeslin.data.sparse import is_sparse
from bayeslin.errors import InputError, UnsupportedError
from bayeslin.gaussian.system import System
from bayeslin.model.distributions.stated import is_numpyro, to_table
from bayeslin.model.hyperparameters import describe
from bayeslin.results.saving.stored import class_of, defaults_of, name_of, restored
from bayeslin.results.saving.withheld import is_wide, without_rows


class Unknown(InputError):
    """The file has a type or a field that a later version added."""


@dataclass
class Writer:
    """Writes each record once, with an "id" by which the others refer to it."""

    data: bool  # whether to keep the training rows
    seen: dict[int, tuple[int, Any]] = field(default_factory=dict)  # holding it keeps id() unique

    def plain(self, value: Any) -> Any:
        if isinstance(value, np.floating):  # unlike a float it has a shape, and divides by zero
            return {"type": "float64", "value": float(value)}
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float | np.ndarray):
            return value
        if name := name_of(type(value)):
            return self._record(name, value)
        if isinstance(value, type) and (name := name_of(value)):
            return {"type": "class", "name": name}
        if type(value) is list:
            return [self.plain(item) for item in value]
        if type(value) is tuple:
            return {"type": "tuple", "items": self.plain(list(value))}
        if type(value) is dict:
            return {"type": "dict", "items": self._each(value)}
        if isinstance(value, range):
            return {"type": "range", "items": [value.start, value.stop, value.step]}
        if isinstance(value, Encoder):
            return {"type": "encoder", "encoder": value.to_json()}
        if isinstance(value, Dormant) or is_numpyro(value):
            table = value.table if isinstance(value, Dormant) else to_table(value)
            return {"type": "distribution", "table": table, "text": describe(value)}
        if is_sparse(value):
            parts = [value.data, value.indices, value.indptr]
            return {"type": "csr", "parts": parts, "shape": self.plain(list(value.shape))}
        return _from_labelled(value)

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.plain(value) for name, value in values.items()}

    def _record(self, name: str, value: Any) -> dict[str, Any]:
        if id(value) in self.seen:
            return {"type": "same", "id": self.seen[id(value)][0]}
        number = len(self.seen)
        self.seen[id(value)] = (number, value)
        if isinstance(value, Design) and not self.data:
            value = without_rows(value)
        held = {key: getattr(value, key) for key in defaults_of(type(value))}
        if isinstance(value, Design):
            del held["fingerprint"]
            if value.has_rows:
                held["source"] = value.rows  # which refuses an X that has changed since
            if value.has_rows and not is_wide(value):  # this spares each load a pass over the rows
                held["moments"] = vars(value).get("moments")
        if isinstance(value, System):  # for wide data, A and b are the rows in thin disguise
            del held["A"], held["b"]
            held["spectrum"] = value.spectrum
        return {"type": name, "id": number, "fields": self._each(held)}


@dataclass
class Reader:
    awake: bool  # whether distributions become NumPyro's own, which imports JAX
    seen: dict[int, Any] = field(default_factory=dict)

    def value(self, plain: Any) -> Any:
        if isinstance(plain, list):
            return [self.value(item) for item in plain]
        if not isinstance(plain, dict):
            return plain
        match plain["type"]:
            case "float64":
                return np.float64(plain["value"])
            case "tuple":
                return tuple(self.value(plain["items"]))
            case "dict":
                return self._each(plain["items"])
            case "range":
                return range(*plain["items"])
            case "encoder":
                return Encoder.from_json(plain["encoder"])
            case "distribution":
                dormant = Dormant(plain["table"], plain["text"])
                return dormant.awake() if self.awake else dormant
            case "index" | "frame":
                return _to_labelled(plain)
            case "csr":
                return _to_sparse(plain)
            case "same":
                return self.seen[plain["id"]]
            case "class":
                return _known(plain["name"])
        kind = _known(plain["type"])
        self.seen[plain["id"]] = _record(kind, self._each(plain["fields"]))
        return self.seen[plain["id"]]

    def _each(self, plain: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(item) for name, item in plain.items()}


def _known(name: str) -> Any:
    if (kind := class_of(name)) is None:
        raise Unknown(f"a {name!r}")
    return kind


def _record(kind: Any, values: dict[str, Any]) -> Any:
    cached = {}
    if kind is Design and (moments := values.pop("moments", None)) is not None:
        cached["moments"] = moments
    if kind is System:  # another least-squares problem with the same RSS at every w
        V, singular, projection, rss = cached["spectrum"] = values.pop("spectrum")
        values["A"] = np.vstack([(V * singular).T, np.zeros(len(V))])
        values["b"] = np.append(projection, np.sqrt(rss))
    for name in values.keys() - defaults_of(kind).keys():
        raise Unknown(f"the field {name!r} of a {name_of(kind)!r}")
    record = Design(**values) if kind is Design else restored(kind, values)
    if cached:
        vars(record).update(cached)
    return record


def _to_sparse(plain: dict[str, Any]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(tuple(plain["parts"]), shape=tuple(plain["shape"]))
    matrix.check_format()  # SciPy's loops trust the indices
    return matrix


def _from_labelled(value: Any) -> dict[str, Any]:
    """Row labels, or the frame of a Gaussian process's inducing points."""
    import pandas as pd

    from bayeslin.results.saving.labels import from_index

    if isinstance(value, pd.Index):
        return {"type": "index", "index": from_index(value)}
    if is_frame(value):
        columns = [pd.Index(value[name].to_list(), name=name) for name in value.columns]
        return {"type": "frame", "columns": [from_index(column) for column in columns]}
    raise UnsupportedError(
        f"A file cannot hold a {type(value).__name__}, as loading it would run code that is not "
        "bayeslin's. Fit again with the built-in priors, kernels and likelihoods."
    )


def _to_labelled(plain: dict[str, Any]) -> Any:
    import pandas as pd

    from bayeslin.results.saving.labels import to_index

    if plain["type"] == "index":
        return to_index(plain["index"])
    return pd.DataFrame({column.name: column for column in map(to_index, plain["columns"])})
