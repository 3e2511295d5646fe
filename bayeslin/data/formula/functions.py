"""The functions that any formula may call, and the check that it keeps to them.

Each works row by row, or remembers what it learned from the training rows.
"""

import ast
from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np

from bayeslin.data.formula.formulaic_calls import State, transform

ELEMENTWISE = (
    *("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "cbrt", "square", "power"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
    *("abs", "sign", "floor", "ceil", "round", "minimum", "maximum", "clip", "where"),
)
BASES = ("poly", "bs", "cr", "cs", "cc")
MAX_BASIS = 1_000  # columns
STATEFUL = ("center", "scale", "standardize", *BASES)
CONTRASTS = (
    *("Treatment", "Sum", "Helmert", "Diff", "Poly"),
    *(f"contr.{name}" for name in ("treatment", "sum", "helmert", "diff", "poly", "SAS")),
)
CALLABLE = {*ELEMENTWISE, *(f"np.{f}" for f in ELEMENTWISE), *STATEFUL, *CONTRASTS, "I", "C"}
CONSTANTS = {"pi", "np.pi", "np.e", *CONTRASTS}
SYNTAX = (
    *(ast.Constant, ast.List, ast.Tuple, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Load),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr),
    *(ast.USub, ast.UAdd, ast.Invert, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
OFFER = (
    "Compute that column beforehand and name it in the formula, or keep to arithmetic and "
    f"{', '.join(('I', 'C', *STATEFUL, *ELEMENTWISE))}."
)


def unlisted(node: ast.AST, variables: Container[str]) -> Iterator[str]:
    """The parts of an expression beyond the list."""
    if isinstance(node, ast.Call):
        if ast.unparse(node.func) not in CALLABLE:
            yield ast.unparse(node.func)
        for keyword in node.keywords:
            if keyword.arg in (None, "out") or str(keyword.arg).startswith("_"):
                yield ast.unparse(keyword)
        for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
            yield from unlisted(argument, variables)
    elif isinstance(node, ast.Name) and node.id in variables:
        return
    elif isinstance(node, SYNTAX):
        for child in ast.iter_child_nodes(node):
            yield from unlisted(child, variables)
    elif ast.unparse(node) not in CONSTANTS:
        yield ast.unparse(node) or type(node).__name__


def provide(name: str, states: Iterator[State]) -> object:
    """What a listed name stands for, or None. Each call that remembers takes the next state."""
    if name in ELEMENTWISE:
        return _without_output(getattr(np, name))
    if name in ("np", "pi", "I"):
        return {"np": np, "pi": np.pi, "I": lambda x: x}[name]
    if name in STATEFUL:
        return _stateful(name, states)
    return transform(name) if name in (*CONTRASTS, "contr") else None


def _stateful(name: str, states: Iterator[State]) -> Callable[..., object]:
    def call(x: np.ndarray, *args: Any, **given: Any) -> object:
        state = next(states)
        if name in BASES:
            sizes = [size for size in (*args[:1], given.get("df"), given.get("degree")) if size]
            # Past the number of distinct values, a polynomial's columns are rounding error.
            distinct = len(np.unique(x)) - 1 if name == "poly" and not state else MAX_BASIS
            limit = MAX_BASIS if given.get("raw") else min(distinct, MAX_BASIS)
            if max(sizes, default=0) > limit:
                raise ValueError(f"its degree or df can be at most {limit:,} here")
        if name == "bs":  # outside the training range the end pieces go on, as they do in R
            given.setdefault("extrapolation", "extend")
        return transform(name, state)(np.asarray(x), *args, **given)

    return call


def _without_output(function: Callable[..., object]) -> Callable[..., object]:
    """Refuse a further argument. In log(x, b), NumPy would write into b, not use it as a base."""

    def call(*args: object, **given: object) -> object:
        if isinstance(function, np.ufunc) and len(args) > function.nin:
            raise TypeError(f"{function.__name__} takes {function.nin} argument(s)")
        return function(*args, **given)

    return call


class FloatOperators(ast.NodeTransformer):
    """Make operators mean what they do for columns of floats, in which booleans are 0 and 1."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        names = {ast.BitAnd: "logical_and", ast.BitOr: "logical_or", ast.Pow: "float_power"}
        name = names.get(type(node.op))
        return _numpy(name, node.left, node.right) if name else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _numpy("logical_not", node.operand) if isinstance(node.op, ast.Invert) else node


def _numpy(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("np", ast.Load()), name, ast.Load()), list(args), [])
