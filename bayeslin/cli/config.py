"""Join a TOML config and the flags into one table of settings, with every key checked."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bayeslin.errors import InputError, unknown

Settings = dict[str, Any]  # as TOML gives them; `KEYS` has the type of each
TEXT, NAMES, FLAG, WHOLE, TABLE = (str,), (list, str), (bool,), (int,), (dict,)
WORDS = {
    str: "text in quotes",
    list: "a list",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict: "a table",
}
MODEL_KEYS = {
    **dict.fromkeys(["response", "formula", "weights", "counts", "missing", "method"], TEXT),
    "ignore": NAMES,
    "prior": (str, dict),
    "likelihood": (str, dict),
    "sigma": (float, int, dict),
    "intercept": (bool, dict),
    "standardize": FLAG,
    "seed": WHOLE,
    "options": TABLE,
}
PATHS = ("data", "held_out", "output", "summary", "report")
KEYS = {
    **MODEL_KEYS,
    **dict.fromkeys([*PATHS, "scheduler"], TEXT),
    "level": (float,),
    "rows": FLAG,
    "stream": FLAG,
    "file": TABLE,
    "models": TABLE,
}
FILE_KEYS = {
    **dict.fromkeys(["encoding", "separator", "decimal", "thousands", "date_format"], TEXT),
    **dict.fromkeys(["header_row", "first_row", "footer_rows"], WHOLE),
    "sheet": (str, int),
    "keep_totals": FLAG,
    **dict.fromkeys(["na", "text", "numbers"], NAMES),
}
# The table in which each flag's key lies, where that is not the top.
HOMES = {
    **dict.fromkeys(["penalty", "tau", "l1_ratio", "free", "kernel", "inducing"], "prior"),
    **dict.fromkeys(["draws", "chains", "warmup", "target_accept", "solver", "guide"], "options"),
    **dict.fromkeys(FILE_KEYS, "file"),
}


def is_config(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def settings_of(config: Path | None, changes: Iterable[str] = (), **flags: object) -> Settings:
    """The config, overlaid by the flags and then by each `KEY=VALUE` of `changes`.

    >>> settings_of(None, ["options.tol=1e-9"], prior="lasso", penalty=3.0)
    {'prior': {'name': 'lasso', 'penalty': 3.0}, 'options': {'tol': 1e-09}}
    """
    settings = {} if config is None else _read(config)
    given = {key: value for key, value in flags.items() if value not in (None, ())}
    settings = overlaid(settings, {key: given[key] for key in given if key not in HOMES})
    for key, value in given.items():
        if key in HOMES:
            value = list(value) if isinstance(value, tuple) else value
            settings = overlaid(settings, {HOMES[key]: {key: value}})
    for change in changes:
        settings = overlaid(settings, _checked(_change(change), Path(), f"--set {change}"))
    return settings


def overlaid(base: Settings, over: Settings) -> Settings:
    """The settings joined key by key. A response and a formula replace each other."""
    if {"response", "formula"} & over.keys():
        base = {key: base[key] for key in base if key not in ("response", "formula")}
    return _joined(base, over)


def _joined(base: Settings, over: Settings) -> Settings:
    """A table that has a `name` is a new thing, and replaces the old."""
    joined = dict(base)
    for key, value in over.items():
        # Under by_name, "name" is a column like any other.
        if isinstance(value, dict) and key in base and ("name" not in value or key == "by_name"):
            old = {"name": base[key]} if isinstance(base[key], str) else base[key]
            value = _joined(old, value) if isinstance(old, dict) else value
        joined[key] = value
    return joined


def _read(path: Path) -> Settings:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(
            f"The config {path} is not TOML in UTF-8: {error}. Text needs quotes, and a path "
            "with backslashes needs single ones."
        ) from None
    return _checked(table, path.parent, f"the config {path}") | {"config": path}


def _change(text: str) -> Settings:
    key, equals, value = text.partition("=")
    # A shell strips quotes, so a value that is not TOML is taken as text.
    for attempt in (text, f"{key}='''{value}'''") if equals else ():
        try:
            return tomllib.loads(attempt)
        except tomllib.TOMLDecodeError:
            continue
    raise InputError(
        f"--set takes KEY=VALUE, such as prior.penalty=3, but got {text!r}. A part of the key "
        "that has brackets or spaces needs double quotes."
    )


def _checked(table: Settings, folder: Path, where: str) -> Settings:
    """The table with its paths counted from the folder. The resolver checks priors and options."""
    _require(table, KEYS, where)
    _require(table.get("file", {}), FILE_KEYS, f"[file] of {where}")
    models = table.get("models", {})
    _require(models, dict.fromkeys(models, TABLE), f"[models] of {where}")
    for name, model in models.items():
        _require(model, MODEL_KEYS, f"[models.{name}] of {where}")
    return table | {key: folder / Path(table[key]).expanduser() for key in PATHS if key in table}


def _require(table: Settings, keys: Mapping[str, tuple[type, ...]], where: str) -> None:
    for key, value in table.items():
        if key not in keys:
            if key in HOMES or key in KEYS:
                home = f"under [{HOMES[key]}]" if key in HOMES else "above the first [table]"
                raise InputError(f"The key {key!r} is misplaced in {where}. It belongs {home}.")
            raise InputError(f"In {where}: {unknown('key', key, keys)}")
        wrong_item = isinstance(value, list) and not all(isinstance(v, str) for v in value)
        if type(value) not in keys[key] or wrong_item:
            wanted = " or ".join(WORDS[kind] for kind in keys[key])
            wanted = "a list of text in quotes" if wrong_item and list in keys[key] else wanted
            raise InputError(f"In {where}, {key} must be {wanted}, but it is {value!r}.")


def names_in(settings: Settings, key: str) -> tuple[str, ...]:
    """A setting that is one name or several."""
    value = settings.get(key, ())
    return (value,) if isinstance(value, str) else tuple(value)
