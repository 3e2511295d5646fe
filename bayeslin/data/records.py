"""Frozen dataclasses as plain JSON values, and back, with every field's type checked."""

from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

_hints = cache(get_type_hints)


def to_plain(value: object) -> Any:
    """Dicts, lists, text and numbers. A field that holds a dict of live objects is left out.

    A class that a field may hold among others gives its `stored_as`, to be told from them.
    """
    if is_dataclass(value):
        held = {field.name: getattr(value, field.name) for field in fields(value)}
        plain = {name: to_plain(item) for name, item in held.items() if not isinstance(item, dict)}
        return {"type": value.stored_as} | plain if hasattr(value, "stored_as") else plain
    return [to_plain(item) for item in value] if isinstance(value, tuple) else value


def from_plain(kind: Any, plain: Any) -> Any:
    """Build only what the annotation `kind` allows. Anything else is a TypeError or KeyError."""
    if isinstance(kind, UnionType):
        options = [option for option in get_args(kind) if option is not NoneType]
        if plain is None and NoneType in get_args(kind):
            return None
        if len(options) == 1:
            return from_plain(options[0], plain)
        return from_plain({option.stored_as: option for option in options}[plain["type"]], plain)
    if get_origin(kind) is tuple and isinstance(plain, list):
        return tuple(from_plain(get_args(kind)[0], item) for item in plain)
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(plain, dict):
        hints = _hints(kind)
        return kind(**{key: from_plain(hints[key], plain[key]) for key in plain.keys() - {"type"}})
    if type(plain) is kind or (kind is float and type(plain) is int):
        return plain
    raise TypeError(f"expected {getattr(kind, '__name__', kind)}, found {type(plain).__name__}")
