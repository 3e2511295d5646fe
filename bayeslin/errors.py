"""The errors and warnings that bayeslin gives, and the checks that many arguments share."""

import difflib
import inspect
import math
import numbers
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """The data or an argument cannot be used. The message gives the cause and the remedy."""


class UnsupportedError(InputError):
    """This method or fit does not have what was asked for. The message names one that does."""


class UnknownKeyword(TypeError):
    """A method, a prior or a likelihood was given a keyword that it does not have."""


class ConvergenceWarning(UserWarning):
    """A sampler or an optimizer stopped before its answer could be trusted."""


class DataWarning(UserWarning):
    """The data are degenerate or incomplete, and the message says how that was handled."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    package, frame, level = Path(__file__).parent, inspect.currentframe(), 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


class ConvergenceNote(str):
    """A note which says that a method did not reach an answer that can be trusted."""


def doubted(*messages: str) -> tuple[str, ...]:
    """Give a `ConvergenceWarning` for each message, and return them as notes for the summary."""
    for message in messages:
        warn(message, ConvergenceWarning)
    return tuple(map(ConvergenceNote, messages))


def listing(items: Iterable[Any], most: int = 12) -> str:
    """The items, quoted and separated by commas, cut short if there are many."""
    shown = [repr(item.item() if hasattr(item, "item") else item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(number: float, noun: str) -> str:
    """Such as "1 row" and "2,500 rows"."""
    return f"{number:,.0f} {noun}{'s' * (round(number) != 1)}"


def unknown(kind: str, received: Any, choices: Iterable[Any]) -> str:
    """The message for a name that is not among the choices, with the nearest one."""
    choices = list(choices)
    folded = {str(choice).lower(): str(choice) for choice in choices}
    nearest = difflib.get_close_matches(str(received).lower(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    offer = f"Choose from {listing(choices, 20)}." if choices else "There are none."
    return f"Unknown {kind} {received!r}.{hint} {offer}"


def canonical(kind: str, name: object, choices: Iterable[str]) -> str:
    """The choice that a name means, ignoring case, spaces, hyphens and underscores."""
    for choice in choices:
        if _plain(choice) == _plain(name):
            return choice
    raise InputError(unknown(kind, name, choices))


def is_among(name: object, choices: Iterable[str]) -> bool:
    """Whether `canonical` would find this name."""
    return _plain(name) in map(_plain, choices)


def _plain(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).lower()


def is_number(value: Any) -> bool:
    """Whether this is one real number: a Python or NumPy scalar, or an array with no axes."""
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        value = value.item()
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def positive(name: str, value: Any, zero: bool = False) -> float:
    """The value as a float, if it is finite and above zero (or zero, where that is allowed)."""
    if not (is_number(value) and math.isfinite(value) and (value > 0 or (zero and value == 0))):
        wanted = "zero or more" if zero else "above zero"
        raise InputError(f"{name} must be a finite number, {wanted}, but got {value!r}.")
    return float(value)


def whole(name: str, value: Any, least: int = 1) -> int:
    """The value as an int, if it is a whole number of at least `least`."""
    if not (is_number(value) and math.isfinite(value) and value == int(value) and value >= least):
        raise InputError(f"{name} must be a whole number, {least} or more, but got {value!r}.")
    return int(value)


def fraction(name: str, value: Any) -> float:
    """The value as a float, if it lies strictly between 0 and 1."""
    if not (is_number(value) and 0 < value < 1):
        raise InputError(f"{name} must be a number between 0 and 1, such as 0.9, not {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """The value as a bool, if it is one. The string "no" would otherwise count as true."""
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"{name} must be True or False, but got {value!r}.")
    return bool(value)
