"""Every call into formulaic, which is imported only once a formula needs it.

Beyond its public names, these rely on the tokenizer, on the `_context` and `_state` arguments,
and on the metadata of a basis. The tests compare the resulting columns with formulaic's own.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bayeslin.data.columns import level_name
from bayeslin.errors import InputError, unknown

State = dict[str, object]  # what a transform such as `scale` learned from the training rows


@contextmanager
def _as_syntax_error() -> Iterator[None]:
    from formulaic.errors import FormulaicError

    try:
        yield
    except FormulaicError as error:
        raise SyntaxError(str(error).partition("\n")[0]) from None


def tokens_of(text: str) -> list[tuple[str, str]]:
    """Each token's kind, such as "name", "operator" or "python", and its text. Nothing is run."""
    from formulaic.parser.algos import tokenize

    with _as_syntax_error():
        tokens: list[Any] = list(tokenize(text))
    return [(token.kind.value, token.token) for token in tokens]


def terms_of(right_side: str, dot: Iterable[str]) -> list[list[str]]:
    """The factors of each term, where "." stands for the names in `dot`."""
    from formulaic import Formula

    with _as_syntax_error():
        terms: Any = Formula(right_side, _context={"__formulaic_variables_available__": list(dot)})
    return [[factor.expr for factor in term.factors] for term in terms]


def transform(name: str, state: State | None = None) -> Callable[..., object]:
    """A function or contrast by name. One that remembers fills an empty `state`, or follows it."""
    from formulaic.transforms import TRANSFORMS

    found: Any = TRANSFORMS[name]
    return found if state is None else lambda *args, **given: found(*args, **given, _state=state)


def unwrapped(value: object) -> tuple[object, Iterable[object] | None]:
    """What a transform returned as an array, and the names of its columns if it has any."""
    fields = getattr(getattr(value, "__formulaic_metadata__", None), "column_names", None)
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, dict):
        return np.column_stack(list(value.values())), list(value)
    return value, fields


def coding(label: str, levels: tuple[str, ...], contrasts: object) -> dict[str, Any]:
    """The fields of a `Category` that these contrasts stand for."""
    from formulaic.transforms.contrasts import Contrasts, SASContrasts, TreatmentContrasts

    contrasts = contrasts() if isinstance(contrasts, type) else contrasts
    if isinstance(contrasts, TreatmentContrasts):
        if contrasts.base is TreatmentContrasts().base:
            return {"reference": len(levels) - 1 if isinstance(contrasts, SASContrasts) else 0}
        if (base := level_name(contrasts.base)) not in levels:
            raise InputError(unknown(f"reference level in {label},", base, levels))
        return {"reference": levels.index(base)}
    if not isinstance(contrasts, Contrasts):
        raise InputError(f"{label} needs contrasts such as Treatment('a') or Sum after the column.")
    if len(levels) < 2:
        return {}
    matrix = contrasts.get_coding_matrix(list(levels), reduced_rank=True)
    form = contrasts.get_factor_format(list(levels), reduced_rank=True)
    return {
        "contrasts": tuple(map(tuple, matrix.to_numpy(float).tolist())),
        "suffixes": tuple(form.format(name="", field=field) for field in matrix.columns),
    }
