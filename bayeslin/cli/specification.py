"""From settings to the arguments of `bayeslin.fit`, refusing mistakes before any rows are read."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from bayeslin import api, methods
from bayeslin.catalog import TERMS, resolve_likelihood, resolve_prior
from bayeslin.cli.config import Settings, names_in
from bayeslin.data.design import check_missing
from bayeslin.data.formula.parsing import check_formula, parse
from bayeslin.errors import InputError, canonical, unknown
from bayeslin.gp.kernels.base import near
from bayeslin.model.distributions.stated import from_table

PASSED = ("method", "intercept", "sigma", "standardize", "seed")
KERNEL_PARTS = ("kernel", "sum", "product")
# What a prior or a likelihood without a name must be, if it has this keyword.
IMPLIED = {"kernel": "gp", "inducing": "gp", "l1_ratio": "elastic_net", "df": "student_t"}


@dataclass(frozen=True)
class Variables:
    """The part that each of a table's columns plays."""

    formula: str | None
    response: str | None
    weights: str | None
    counts: str | None
    missing: str
    ignored: tuple[str, ...]
    needed: tuple[str, ...]
    removed: tuple[str, ...]  # named only to be left out, as in y ~ . - id
    special_terms: tuple[str, ...] = ()

    def table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with each column that the formula names, and none that is ignored."""
        for name in filter(None, (self.response, self.weights, self.counts)):
            cells = frame[name].dropna() if frame[name].dtype.kind == "O" else frame[name].iloc[:0]
            if len(cells) and isinstance(cell := cells.iloc[0], str):
                raise InputError(
                    f"Column {name!r} must hold numbers, but it has text such as {cell!r}. "
                    "Choose another column."
                )
        if unread := [name for name in self.removed if name not in frame]:
            frame = frame.reindex(columns=[*frame, *unread])
        return frame.drop(columns=list(self.ignored), errors="ignore") if self.ignored else frame

    def arguments(self, frame: pd.DataFrame) -> Settings:
        """For `bayeslin.fit`."""
        frame = self.table(frame)
        given = {"X": self.formula, "data": frame} if self.formula else {"X": frame}
        roles = {"y": self.response, "weights": self.weights, "counts": self.counts}
        return given | roles | {"missing": self.missing}


def variables_of(settings: Settings, names: Sequence[str]) -> Variables:
    """The formula is vetted here, before any of it is evaluated."""
    formula, response = settings.get("formula"), settings.get("response")
    if bool(formula) == bool(response) or (formula and formula.strip().find("~") < 1):
        example = f"{names[-1]!r}" if names else "COLUMN"
        raise InputError(
            f"Say what to predict, in one way: --response {example}, or --formula as in "
            "'y ~ a + b'. In a config, the keys are response and formula."
        )
    weights, counts = settings.get("weights"), settings.get("counts")
    roles = [name for name in (response, weights, counts) if name]
    ignored = names_in(settings, "ignore")
    require_columns([*roles, *ignored], names)
    if both := set(roles) & set(ignored):
        raise InputError(f"The column {both.pop()!r} is both used and ignored. Choose one.")
    needed = kept = [name for name in names if name not in ignored]
    specials: tuple[str, ...] = ()
    if formula:
        check_formula(formula, kept, TERMS)
        parsed = parse(formula, kept, roles, special=TERMS)
        specials = tuple(call.label for call in parsed.specials)
        parts = [part.expression for part in parsed.parts]
        used = {*roles, *(name for e in [parsed.response, *parts] if e for name in e.columns)}
        needed = [name for name in kept if name in used]
    missing = settings.get("missing", "raise")
    check_missing(missing)
    removed = tuple(name for name in set(kept).difference(needed) if name in (formula or ""))
    return Variables(
        formula, response, weights, counts, missing, ignored, tuple(needed), removed, specials
    )


def require_columns(wanted: Sequence[str], names: Sequence[str]) -> None:
    for name in wanted:
        if name not in names:
            raise InputError(unknown("column", name, names))


def model_of(settings: Settings) -> Settings:
    """The keywords of `bayeslin.fit` that say nothing of the table."""
    model: Settings = {key: _value(key, settings[key]) for key in PASSED if key in settings}
    if (prior := settings.get("prior")) is not None:
        model["prior"] = resolve_prior(_prior(prior) if isinstance(prior, dict) else prior)
    family = settings.get("likelihood", "normal")
    model["likelihood"] = resolve_likelihood(_named(family) if isinstance(family, dict) else family)
    if str(model.get("method")).strip().lower() != "gp":  # which `fit` explains
        model["method"] = canonical("method", model.get("method", "auto"), methods.NAMES)
    options = settings.get("options", {})
    for key in options.keys() & inspect.signature(api.fit).parameters.keys():
        raise InputError(f"{key!r} is not an option of a method. Move it out of [options].")
    return model | options


def _prior(table: Settings) -> Settings:
    """The table for `resolve_prior`. If it has only priors by name, the rest have the default."""
    rest = dict(table)
    named = rest.pop("by_name", {})
    if not isinstance(named, dict):
        raise InputError(
            f"prior.by_name must be a table of terms or columns, but it is {named!r}. "
            'Under [prior.by_name], write a line such as age = "weak".'
        )
    for column, prior in named.items():
        if isinstance(prior, dict) and "name" not in prior:
            raise InputError(
                f"The prior on {column!r} has no name. "
                'Give one, as in { name = "normal", scale = 10 }.'
            )
    return _named(rest or {"name": "default"}) | {"by_name": named}


def _named(table: Settings) -> Settings:
    """The table with the name that its keywords imply, unless it has its own."""
    name = next((IMPLIED[keyword] for keyword in table if keyword in IMPLIED), "normal")
    return {"name": name} | _table(table)


def _table(table: Settings) -> Settings:
    return {key: _value(key, value) for key, value in table.items()}


def _value(key: str, value: object) -> object:
    """A table is a kernel where one belongs, and otherwise a hyperparameter's prior."""
    if isinstance(value, list):
        return [_value(key, item) for item in value]
    if not isinstance(value, dict):
        return value
    if key in KERNEL_PARTS:
        return _table(value)
    if value.keys() - {"spread"} == {"near"}:
        return near(value["near"], value.get("spread", 1.0))
    return from_table(value)
