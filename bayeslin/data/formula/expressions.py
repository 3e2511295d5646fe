"""One factor of a formula, such as `log(area)`, with all that is needed to compute it again."""

import ast
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from bayeslin.data.columns import MISSING, Cells, Columns, Labels
from bayeslin.data.formula.formulaic_calls import State
from bayeslin.data.formula.functions import OFFER, FloatOperators, provide, unlisted
from bayeslin.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Module:
    """A module by its name, which unlike the module itself can be pickled and copied."""

    name: str


@dataclass(frozen=True)
class Expression:
    """`code` calls its `columns` _0, _1 and so on, so that their own names can be anything."""

    label: str  # as the user sees it
    columns: tuple[str, ...]
    code: str = "_0"
    states: str = "[]"  # what calls such as scale and bs learned, in their order, as JSON
    outside: dict[str, object] = field(default_factory=dict, compare=False)  # the user's functions

    @property
    def is_column(self) -> bool:
        return self.code == "_0"

    @property
    def has_state(self) -> bool:
        """Whether it learned centres, knots or the like from the training rows."""
        return self.states != "[]"

    def require_listed(self) -> None:
        """Refuse code that a file may not hold. Nothing is evaluated."""
        variables = {f"_{j}" for j in range(len(self.columns))}
        beyond = [*self.outside, *unlisted(ast.parse(self.code, mode="eval").body, variables)]
        if beyond:
            raise InputError(
                f"The formula's term {self.label} uses {beyond[-1].removeprefix('_0')!r}, which "
                f"a saved fit may not: it would run code from a file. {OFFER}"
            )

    def learned(self, cells: Columns) -> Expression:
        """The expression with the centres, knots and the like of these rows."""
        states: list[State] = []

        def fresh() -> Iterator[State]:
            while True:
                states.append({})
                yield states[-1]

        self._run(cells, fresh())
        return replace(self, states=json.dumps(states, default=lambda array: array.tolist()))

    def evaluate(self, cells: Columns) -> object:
        if self.is_column:
            return cells[self.columns[0]]
        return self._run(cells, iter(json.loads(self.states, object_hook=_restored_state)))

    def _run(self, cells: Columns, states: Iterator[State]) -> object:
        tree = ast.fix_missing_locations(FloatOperators().visit(ast.parse(self.code, mode="eval")))
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        scope = {name: found for name in names if (found := provide(name, states)) is not None}
        for name, value in self.outside.items():
            scope[name] = import_module(value.name) if isinstance(value, Module) else value
        scope |= {f"_{j}": _series(cells[name]) for j, name in enumerate(self.columns)}
        try:
            _require_comparable(tree, {f"_{j}": cells[name] for j, name in enumerate(self.columns)})
            with np.errstate(all="ignore"):  # the caller looks for values that are not finite
                return eval(compile(tree, "<formula>", "eval"), {"__builtins__": {}, **scope})
        except Exception as error:
            raise InputError(
                f"The formula's term {self.label} cannot be computed: {str(error).rstrip('.')}. "
                "Check its arguments, and what its columns hold."
            ) from error


def _require_comparable(tree: ast.AST, cells: Columns) -> None:
    """Refuse to compare text with a number: they are never equal, so the term would be constant."""

    def values(side: ast.expr) -> list[object]:
        if isinstance(side, ast.Name) and side.id in cells:
            return getattr(cells[side.id], "values", [0.0])[:1]
        return [side.value] if isinstance(side, ast.Constant) else []

    for node in ast.walk(tree):
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        if len({isinstance(value, str) for side in sides for value in values(side)}) > 1:
            raise TypeError("it compares text with a number or a date")


def _series(cells: Cells) -> pd.Series:
    import pandas as pd

    if isinstance(cells, Labels):
        return pd.Series(np.array([*cells.values, MISSING], dtype=object)[cells.codes])
    return pd.Series(cells, copy=True)


def _restored_state(state: dict[str, object]) -> dict[str | int, object]:
    """Undo what JSON does to a state: poly's keys are integers, and lists were arrays."""
    return {
        int(key) if key.isdigit() else key: np.array(value) if isinstance(value, list) else value
        for key, value in state.items()
    }
