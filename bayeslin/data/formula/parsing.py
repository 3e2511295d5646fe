"""From a formula's text to its response and terms.

formulaic works out the terms, but it sees only plain stand-in names: its parser can evaluate
code, and it mixes up names such as `a b` and a_b.
"""

import ast
import builtins
import inspect
import re
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, dropwhile
from pathlib import Path
from types import ModuleType

import numpy as np

from bayeslin.data.formula.expressions import Expression, Module
from bayeslin.data.formula.formulaic_calls import terms_of, tokens_of
from bayeslin.data.formula.functions import CALLABLE, CONSTANTS, OFFER, unlisted
from bayeslin.errors import InputError, unknown

STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
PIECE = re.compile(
    rf"`(?P<quoted>[^`]*)`|\bQ\(\s*(?P<q>{STRING})\s*\)|{STRING}"
    r"|(?P<word>[\w.]+)(?P<after>\s*(?:\(|=(?!=)))?"
)
STAND_IN = re.compile(r"\b_c(\d+)_\b")
RESERVED = {"in", "is", "and", "or", "not", "if", "else", "for", "True", "False", "None"}
BACKTICKS_HINT = " A name with spaces or symbols goes in backticks."
FACTOR_HINT = " R's factor(g) is written C(g)."
MAX_PRODUCTS = 300_000  # that a power such as (a + b + c)**2 may multiply out


@dataclass(frozen=True)
class Part:
    """A factor as written. `options` are the other arguments of a `C(...)` around it."""

    expression: Expression
    options: Expression | None = None
    written: bool = True  # False for a column that came in through "." or a whole frame

    @property
    def is_marked(self) -> bool:
        """Whether this is C(column)."""
        return self.options is not None and self.expression.is_column


@dataclass(frozen=True)
class SpecialCall:
    """A term such as `s(age, k=20)`, which the model computes itself from the argument."""

    function: str
    label: str
    argument: Part
    keywords: str  # a dict of literals, as Python source


@dataclass(frozen=True)
class Formula:
    response: Expression | None
    terms: tuple[tuple[Part, ...], ...]
    intercept: bool = True
    specials: tuple[SpecialCall, ...] = ()

    @property
    def parts(self) -> list[Part]:
        """The factors of the terms, and then the arguments of the special terms."""
        return [*chain(*self.terms), *(call.argument for call in self.specials)]


def columns_of(parts: Iterable[Part]) -> dict[str, None]:
    """The table's columns that these parts use, each once and in order."""
    return {name: None for part in parts for name in part.expression.columns}


def of_columns(names: Iterable[str]) -> Formula:
    """The formula that a frame stands for: each column is a term."""
    return Formula(None, tuple((_column(name, False),) for name in names))


def check_formula(formula: str, columns: Collection[str], special: Collection[str] = ()) -> None:
    """Refuse a formula that goes beyond the listed functions, without evaluating any of it.

    >>> check_formula("log(price) ~ bs(area, df=4) + C(district)", ["price", "area", "district"])
    """
    names = list(columns)
    text, variables = _with_stand_ins(formula, names), {f"_c{j}_" for j in range(len(names))}
    with _explained(formula, names):
        trees = [_tree(word) for kind, word in tokens_of(text) if kind == "python"]
    for tree in trees:
        if isinstance(tree, ast.Call) and _is_call(tree, special):
            _keywords(tree, names)
            tree = ast.Tuple(tree.args, ast.Load())
        for beyond in unlisted(tree, variables):
            hint = FACTOR_HINT if beyond == "factor" else ""
            raise InputError(
                f"The formula uses {_shown(beyond, names)!r}, which is neither a column nor "
                f"a function that a formula from a file may call. {OFFER}{hint}"
            )


def parse(
    formula: str,
    columns: Collection[str],
    taken: Collection[str] = (),
    special: Collection[str] = (),
) -> Formula:
    """The terms. A call to a function that `special` names is set apart from the others.

    "." stands for the columns that are not `taken`, in the response or in such a call.
    """
    names = list(columns)
    with _explained(formula, names):
        words, parts, calls = _words(_with_stand_ins(formula, names), names, special)
    left = next((words[:j] for j, word in enumerate(words) if word.startswith("~")), [])
    if len(left) > 1 or (left and left[0] not in parts):
        raise InputError(f"{formula!r} needs one response left of ~. Put arithmetic in I(...).")
    response = parts[left[0]].expression if left else None
    used = {*taken, *columns_of(call.argument for call in calls.values())}
    used.update(response.columns if response else ())
    rest = {f"_c{j}_": _column(name, False) for j, name in enumerate(names) if name not in used}
    with _explained(formula, names):
        terms, parts = terms_of(" ".join(words[len(left) :]), rest), rest | parts
    intercept = ["1"] in terms
    specials = tuple(calls[word] for word, *others in terms if word in calls and not others)
    terms = [term for term in terms if len(term) > 1 or term[0] not in ("1", *calls)]
    for word in chain(*terms):
        if word in calls:
            raise InputError(
                f"{calls[word].label} cannot be part of an interaction. Make it a term of its own."
            )
        if word not in parts:
            raise InputError(f"{formula!r} multiplies a term by a number. Write it as I(2 * x).")
    if left and [left[0]] in terms:
        raise InputError(f"{formula!r} has its response on both sides. Remove it from the right.")
    found = tuple(tuple(parts[word] for word in term) for term in terms)
    return Formula(response, found, intercept, specials)


def _words(
    text: str, names: list[str], special: Collection[str]
) -> tuple[list[str], dict[str, Part], dict[str, SpecialCall]]:
    """The tokens with _f0_, _f1_ and so on for the calls, and what each name stands for."""
    words: list[str] = []
    parts: dict[str, Part] = {}
    calls: dict[str, SpecialCall] = {}
    stand_ins: dict[str, str] = {}
    for kind, word in tokens_of(text):
        if kind == "python" and not STAND_IN.fullmatch(word := ast.unparse(tree := _tree(word))):
            word = stand_ins.setdefault(word, f"_f{len(stand_ins)}_")
            _refuse_nested(tree, names, special)
            if isinstance(tree, ast.Call) and _is_call(tree, special):
                calls[word] = _special_call(tree, names)
            else:
                parts[word] = _part(tree, names)
        elif found := STAND_IN.fullmatch(word):
            parts[word] = _column(names[int(found[1])], True)
        elif kind == "name" and word != ".":
            raise InputError(unknown("column", word, names) + BACKTICKS_HINT)
        _check_operator(word, words, len(names))
        words.append("%in%" if word == "in" else word)
    return words, parts, calls


def _is_call(node: ast.Call, functions: Collection[str]) -> bool:
    return ast.unparse(node.func) in functions


def _refuse_nested(tree: ast.expr, names: list[str], special: Collection[str]) -> None:
    for node in ast.walk(tree):
        if node is not tree and isinstance(node, ast.Call) and _is_call(node, special):
            inner, outer = (_shown(ast.unparse(each), names) for each in (node, tree))
            raise InputError(f"{inner} cannot be part of {outer}. Add it as a term of its own.")


def _special_call(call: ast.Call, names: list[str]) -> SpecialCall:
    function, label = ast.unparse(call.func), _shown(ast.unparse(call), names)
    if len(call.args) != 1 or isinstance(call.args[0], ast.Starred):
        raise InputError(
            f"{label} needs exactly one argument without a name, as in {function}(x). "
            "Give any others by name."
        )
    return SpecialCall(function, label, _part(call.args[0], names), _keywords(call, names))


def _keywords(call: ast.Call, names: list[str]) -> str:
    """The call's keywords as the source of a dict, if all their values are literals."""
    keys: list[ast.expr | None] = [ast.Constant(k.arg) if k.arg else None for k in call.keywords]
    keywords = ast.Dict(keys, [each.value for each in call.keywords])
    try:
        is_literal = len(ast.literal_eval(keywords)) == len(keys)
    except ValueError, TypeError:
        is_literal = False
    if not is_literal:
        raise InputError(
            f"The options of {_shown(ast.unparse(call), names)} must be plain values, such as "
            "20, 'text', True or [1, 2]. Write each out, and give it once."
        )
    return ast.unparse(keywords)


def _column(name: str, written: bool) -> Part:
    return Part(Expression(name, (name,)), written=written)


def _with_stand_ins(formula: str, names: list[str]) -> str:
    """The text with _c0_, _c1_ and so on for the columns."""
    place = {name: j for j, name in enumerate(names)}

    def swap(match: re.Match[str]) -> str:
        name = ast.literal_eval(match["q"]) if match["q"] else match["quoted"]
        if name is not None:
            if name not in place:
                raise InputError(unknown("column", name, names))
            return f"_c{place[name]}_"
        word = match["word"]
        if not word or word in RESERVED or re.fullmatch(r"[\d.]+", word):
            return match[0]
        if word in place and not match["after"]:
            return f"_c{place[word]}_"
        head, dot, rest = match[0].partition(".")  # as in x.clip(0)
        ours = dot and head in place and word not in CALLABLE | CONSTANTS
        return f"_c{place[head]}_.{rest}" if ours else match[0]

    return PIECE.sub(swap, formula)


def _shown(code: str, names: list[str]) -> str:
    def name(match: re.Match[str]) -> str:
        found = names[int(match[1])] if int(match[1]) < len(names) else match[0]
        return found if found.replace(".", "_").isidentifier() else f"`{found}`"

    return STAND_IN.sub(name, code)


@contextmanager
def _explained(formula: str, names: list[str]) -> Iterator[None]:
    try:
        yield
    except (SyntaxError, RecursionError) as error:
        reason = _shown(error.args[0], names).rstrip(".")
        hint = FACTOR_HINT if "as.factor(" in formula else BACKTICKS_HINT
        raise InputError(f"The formula {formula!r} cannot be read: {reason}.{hint}") from None


def _tree(code: str) -> ast.expr:
    tree = ast.parse(code.strip(), mode="eval").body
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(op=ast.BitXor()) if not isinstance(node.right, ast.Compare):
                raise InputError("Inside a function, ^ is not a power. Write **, as in I(x**2).")
    return tree


def _check_operator(word: str, before: list[str], columns: int) -> None:
    """Refuse a bar, and a power that does nothing or that makes too many terms."""
    if "|" in word:
        raise InputError(
            "A formula cannot have |, as in (1 | group). Add the group as a term: the prior "
            "then shrinks its levels."
        )
    # Brackets around an exponent change nothing: x**(2) is x**2.
    operator, *earlier_words = [
        *dropwhile(lambda earlier: earlier in ("(", "+"), reversed(before)),
        "",
    ]
    if operator not in ("**", "^") or not word.isdigit():
        return
    depth = count = 0
    has_several_terms = False
    for earlier in earlier_words:
        has_several_terms |= earlier in ("+", "*", "/", ".")
        depth += (earlier == ")") - (earlier == "(")
        count += columns if earlier == "." else earlier.startswith("_")
        if not depth:
            break
    if count == 1 or (count and not has_several_terms):
        power = "x**k" if word == "1" else f"x**{word}"  # the 1 may be the start of (1/2)
        raise InputError(f"In a formula, {power} is just x. For the power, write I({power}).")
    if count ** min(int(word), 64) > MAX_PRODUCTS:
        raise InputError(
            f"{count} terms to the power {word} make more than the limit of {MAX_PRODUCTS:,} "
            "products. Name the interactions that you need."
        )


def _part(tree: ast.expr, names: list[str]) -> Part:
    label = _shown(ast.unparse(tree), names)
    if isinstance(tree, ast.Call) and _is_call(tree, ["C"]) and tree.args:
        options = ast.Call(ast.Name("_options"), tree.args[1:], tree.keywords)
        part = Part(_expression(tree.args[0], label, names), _expression(options, label, names))
    else:
        part = Part(_expression(tree, label, names))
    if not part.expression.columns:
        raise InputError(f"The formula's term {label} uses no column of the table. Add it there.")
    return part


def _options(contrasts: object = None, *, levels: object = None) -> tuple[object, object]:
    return contrasts, levels


def _expression(tree: ast.expr, label: str, names: list[str]) -> Expression:
    """Number the columns, write in the caller's constants, and keep the caller's functions."""
    columns: dict[str, int] = {}
    outside: dict[str, object] = {}
    scope = _callers_scope()
    known = {name.partition(".")[0] for name in CALLABLE | CONSTANTS}
    bound = {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)}  # by a lambda

    class Resolved(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            if found := STAND_IN.fullmatch(node.id):
                return ast.Name(f"_{columns.setdefault(names[int(found[1])], len(columns))}")
            if node.id in known or node.id in bound:
                return node
            if node.id not in scope:
                choices = [*names, *sorted(known - {"np", "contr"})]
                hint = FACTOR_HINT if node.id == "factor" else BACKTICKS_HINT
                raise InputError(unknown("column or function", node.id, choices) + hint)
            value = scope[node.id]
            plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            cells = plain if isinstance(plain, list | tuple) else [plain]
            if len(cells) <= 1000 and all(type(cell) in (int, float, str, bool) for cell in cells):
                return _tree(repr(plain))
            outside[node.id] = Module(value.__name__) if isinstance(value, ModuleType) else value
            return node

    code = ast.unparse(Resolved().visit(tree))
    return Expression(label, tuple(columns), code, outside=outside)


def _callers_scope() -> Mapping[str, object]:
    """What names mean at the user's own line."""
    package, frame = Path(__file__).parents[2], inspect.currentframe()
    while frame and Path(frame.f_code.co_filename).is_relative_to(package):
        frame = frame.f_back
    scopes = (frame.f_locals, frame.f_globals) if frame else ()
    return ChainMap({"_options": _options}, *scopes, vars(builtins))
