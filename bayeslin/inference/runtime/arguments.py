"""Split the arguments of a compiled program into its arrays and the layout that gives them meaning.

Arguments are arrays and numbers, in tuples, dicts and dataclasses. Strings, booleans and classes
among them are constants of the program. So is a NumPyro distribution: its own way to flatten itself
is never used, because the order of its fields differs between processes.
"""

import threading
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from bayeslin.model.distributions.stated import is_numpyro

Array = np.ndarray | jax.Array

_introduced: set[type] = set()
_lock = threading.Lock()


class Layout(NamedTuple):
    """Everything about some arguments but the values in their arrays."""

    tree: Any  # JAX's PyTreeDef
    constants: tuple[object, ...]  # for each leaf, or None where it is an array
    shapes: tuple[tuple[tuple[int, ...], np.dtype], ...]

    def filled(self, arrays: tuple[Array, ...]) -> tuple[Any, ...]:
        """The arguments, with these arrays in their places."""
        given = iter(arrays)
        return self.tree.unflatten([next(given) if c is None else c for c in self.constants])

    def described(self) -> str:
        """The place, the meaning and the shape of every array, in the same words in any process."""
        constants = [type(c) if is_numpyro(c) else c for c in self.constants]
        return repr((_nodes(self.tree), constants, self.shapes))

    @property
    def is_ours(self) -> bool:
        """Whether the arguments bring in no class of the user's, nor an unlisted distribution."""
        classes = [node[0] for node, _ in _nodes(self.tree) if node]
        classes += [c if isinstance(c, type) else type(c) for c in self.constants]
        return all(
            kind.__module__.partition(".")[0] in ("builtins", "bayeslin") for kind in classes
        )


def split(arguments: tuple[Any, ...]) -> tuple[Layout, list[Array]]:
    """The layout of the arguments, and their arrays in its order."""
    leaves, tree = jax.tree.flatten(arguments, is_leaf=_is_leaf)
    arrays = [_array(leaf) for leaf in leaves if not _is_constant(leaf)]
    constants = tuple(leaf if _is_constant(leaf) else None for leaf in leaves)
    return Layout(tree, constants, tuple((a.shape, a.dtype) for a in arrays)), arrays


def moved_to_device(values: Any) -> Any:
    """The same values, with each array on JAX's default device."""
    return jax.tree.map(
        lambda leaf: leaf if _is_constant(leaf) else jax.device_put(_array(leaf)),
        values,
        is_leaf=_is_leaf,
    )


def _is_leaf(node: object) -> bool:
    """JAX asks this of each node before it looks inside, so a dataclass is introduced here."""
    kind = type(node)
    if kind not in _introduced and is_dataclass(kind):
        with _lock:
            _introduce(kind)
    return is_numpyro(node)


def _introduce(kind: type) -> None:
    """Let JAX take a dataclass apart, and rebuild it without the checks of its constructor."""
    names = [field.name for field in fields(kind)]

    def rebuilt(_: None, values: Iterable[object]) -> object:
        instance: object = object.__new__(kind)
        vars(instance).update(zip(names, values, strict=True))
        return instance

    if kind not in _introduced:
        jax.tree_util.register_pytree_node(
            kind, lambda node: ([getattr(node, name) for name in names], None), rebuilt
        )
        _introduced.add(kind)


def _nodes(tree: Any) -> list[tuple[Any, int]]:
    """Each node's class and keys, or None for a leaf, with the number of its children."""
    children = tree.children()
    return [(tree.node_data(), len(children)), *(n for child in children for n in _nodes(child))]


def _is_constant(leaf: object) -> bool:
    return isinstance(leaf, str | bool | type) or is_numpyro(leaf)


def _array(leaf: object) -> Array:
    """The leaf as an array, in float64 if it is a Python number or holds floats."""
    if isinstance(leaf, jax.Array) and leaf.dtype.itemsize == 8 and not leaf.weak_type:
        return leaf
    array = np.asarray(leaf)
    is_real = array.dtype.kind == "f" or isinstance(leaf, int)
    return array.astype(float, copy=False) if is_real else array
