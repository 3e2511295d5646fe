"""Read a factor such as `I(a * b**2)` as a product of powers, to find the terms below it."""

import ast
from collections import Counter

from bayeslin.data.formula.expressions import Expression

MAX_POWER = 20
RESCALINGS = ("I", "center", "scale", "standardize")


def powers_of(expression: Expression) -> Counter[str]:
    """The power of each variable. Anything that is no product, such as log(x), is a variable.

    Examples
    --------
    >>> dict(powers_of(Expression("", ("a", "b"), "I(_0 * (_1 - 5) ** 2 / 100)")))
    {'a': 1, 'b': 2}
    """
    if expression.is_column:
        return Counter(expression.columns)
    tree = ast.parse(expression.code, mode="eval").body
    names = {f"_{j}": name for j, name in enumerate(expression.columns)}

    def is_constant(node: ast.expr) -> bool:
        return not any(isinstance(part, ast.Name) and part.id in names for part in ast.walk(node))

    def powers(node: ast.expr) -> Counter[str]:
        if is_constant(node):
            return Counter()
        match _as_operator(node):
            case ast.UnaryOp(ast.USub(), operand):
                return powers(operand)
            case ast.BinOp(left, ast.Mult(), right):
                return powers(left) + powers(right)
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Div(), right) if is_constant(right):
                return powers(left)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right) if is_constant(left):
                return powers(right)
            case ast.BinOp(left, ast.Pow(), ast.Constant(int() | float() as power)) if (
                power in range(1, MAX_POWER + 1)
            ):
                return Counter({name: times * int(power) for name, times in powers(left).items()})
            case ast.Call(ast.Name(function), [argument, *_]) if function in RESCALINGS:
                return powers(argument)
        return Counter([_spelled_out(node, names)])

    return powers(tree)


def is_raw_polynomial(expression: Expression) -> bool:
    """Whether the factor's columns are x, x^2 and so on."""
    match ast.parse(expression.code, mode="eval").body:
        case ast.Call(ast.Name("poly"), arguments, keywords):
            given = [*arguments[2:], *(each.value for each in keywords if each.arg == "raw")]
            return any(isinstance(value, ast.Constant) and value.value for value in given)
    return False


def _as_operator(node: ast.expr) -> ast.expr:
    """square(x) and power(x, k) as `x**k`."""
    if isinstance(node, ast.Call) and node.args:
        function = ast.unparse(node.func).removeprefix("np.")
        if function in ("square", "power"):
            return ast.BinOp(node.args[0], ast.Pow(), [*node.args, ast.Constant(2)][1])
    return node


def _spelled_out(node: ast.expr, names: dict[str, str]) -> str:
    """The code with the columns' own names, so that it reads the same in every factor."""
    copy = ast.parse(ast.unparse(node).replace("np.", ""), mode="eval")
    for part in ast.walk(copy):
        if isinstance(part, ast.Name):
            part.id = names.get(part.id, part.id)
    return ast.unparse(copy)
