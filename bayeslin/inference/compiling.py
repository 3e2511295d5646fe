"""Compile a function once for each shape of its arguments, in memory and on disk.

This is the only file that uses experimental parts of JAX.
"""

import contextlib
import hashlib
import itertools
import os
import pickle
import platform
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache as once
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import serialize_executable

from bayeslin.inference import cache

MOST_IN_MEMORY = 32
OPTIONS = {"xla_backend_optimization_level": 1}  # quicker to compile, and no slower to run

_programs: OrderedDict[Any, Any] = OrderedDict()
_lock = threading.Lock()
_misses = itertools.count(1)


def compiled(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """The function in float64 machine code, for arguments shaped like the example.

    The function must be defined at the top of a module. Arguments are arrays and numbers, in
    tuples, dicts and NumPyro distributions. Strings, booleans and classes among them are
    constants of the program. Results come back as NumPy arrays.
    """
    leaves, tree = jax.tree.flatten(example)
    arrays = _arrays(leaves)
    constants = tuple(leaf if _is_constant(leaf) else None for leaf in leaves)
    shapes = tuple((array.shape, str(array.dtype)) for array in arrays)
    key = (function, tree, constants, shapes, _settings())
    with _lock, jax.enable_x64(True):
        if key not in _programs:
            if next(_misses) % MOST_IN_MEMORY == 0:
                jax.clear_caches()  # or JAX keeps megabytes of traces for every shape ever seen
            _programs[key] = _load_or_compile(key, arrays)
            while len(_programs) > MOST_IN_MEMORY:
                _programs.popitem(last=False)
        _programs.move_to_end(key)
        program = _programs[key]

    def call(*arguments: Any) -> Any:
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, program(*_arrays(jax.tree.leaves(arguments))))

    return call


def on_device(values: Any) -> Any:
    """The same values, moved to the device once, for use in many calls."""
    with jax.enable_x64(True):
        return jax.tree.map(lambda v: v if _is_constant(v) else jax.device_put(_array(v)), values)


def _is_constant(leaf: Any) -> bool:
    return isinstance(leaf, str | bool | type)


def _array(leaf: Any) -> Any:
    if isinstance(leaf, jax.Array) and leaf.dtype.itemsize == 8 and not leaf.weak_type:
        return leaf
    array = np.asarray(leaf)
    return (
        array.astype(float, copy=False)
        if array.dtype.kind == "f" or isinstance(leaf, int)
        else array
    )


def _arrays(leaves: list[Any]) -> list[Any]:
    return [_array(leaf) for leaf in leaves if not _is_constant(leaf)]


def _load_or_compile(key: Any, arrays: list[Any]) -> Any:
    function, tree, constants, *_ = key

    def flat(*arrays: Any) -> Any:
        _load_numpyro()
        given = iter(arrays)
        return function(*tree.unflatten([next(given) if c is None else c for c in constants]))

    # Our own source is part of the name. For anyone else's code, the traced program stands in.
    classes = [constant for constant in constants if isinstance(constant, type)]
    ours = _is_ours(tree) and all(c.__module__.startswith("bayeslin.") for c in classes)
    lowered = None if ours else jax.jit(flat).lower(*arrays)
    described = (function.__module__, function.__qualname__, tree, *key[2:])
    identity = (lowered.as_text(), key[3:]) if lowered else described
    name = hashlib.sha256(repr((_installation(), identity)).encode()).hexdigest()
    if (stored := cache.read(name)) is not None:
        with contextlib.suppress(Exception):  # whatever the reason, compiling again cures it
            return _load(stored)
    if lowered is None:
        lowered = jax.jit(flat).lower(*arrays)
    program = _compile(lowered)
    with contextlib.suppress(Exception):  # not every device can serialize its programs
        needs_solvers = "custom_call @lapack" in lowered.as_text()
        cache.write(name, pickle.dumps((needs_solvers, serialize_executable.serialize(program))))
    return program


def _compile(lowered: Any) -> Any:
    """Compile on another thread, because Ctrl-C cannot interrupt the compiler itself."""

    def work() -> Any:
        with jax.enable_x64(True):
            return lowered.compile(OPTIONS)

    pool = ThreadPoolExecutor(1, thread_name_prefix="bayeslin")
    job = pool.submit(work)
    pool.shutdown(wait=False)
    while wait([job], timeout=0.1).not_done:
        pass
    return job.result()


def _load_numpyro() -> None:
    """ArviZ registers NumPyro lazily, and `import numpyro.distributions` then runs it twice.

    The second copy lacks a submodule that `numpyro.factor` looks up, so put that back.
    """
    if "numpyro" in sys.modules:
        submodule = import_module("numpyro.distributions.distribution")
        sys.modules["numpyro"].distributions.distribution = submodule


def _load(stored: bytes) -> Any:
    needs_solvers, (code, inputs, outputs) = pickle.loads(stored)
    if needs_solvers:  # JAX links LAPACK only on tracing a call to it, and crashes without
        jax.jit(jax.numpy.linalg.cholesky).lower(np.eye(2))
    device = _device()
    return serialize_executable.deserialize_and_load(code, inputs, outputs, device.client, [device])


def _is_ours(tree: Any) -> bool:
    node = tree.node_data()
    home = node[0].__module__.partition(".")[0] if node else "builtins"
    return home in ("builtins", "bayeslin") and all(map(_is_ours, tree.children()))


def _device() -> Any:
    chosen = jax.config.jax_default_device
    return jax.devices(chosen)[0] if chosen is None or isinstance(chosen, str) else chosen


def _settings() -> tuple[Any, ...]:
    """Whatever the user may have changed that alters a program."""
    device, config = _device(), jax.config.values
    chosen = (config.get("jax_threefry_partitionable"), config.get("jax_default_matmul_precision"))
    return (str(device), device.device_kind, device.client.platform_version, *chosen)


@once
def _installation() -> tuple[Any, ...]:
    """The source, the libraries and the processor that a program was compiled with."""
    source = hashlib.sha256()
    for folder in ("model", "optimize", "inference"):  # all that is ever traced
        for path in sorted((Path(__file__).parents[1] / folder).rglob("*.py")):
            source.update(path.read_bytes())
    versions = [version(name) for name in ("jax", "jaxlib", "numpyro")]
    system = (platform.python_version(), platform.machine(), os.environ.get("XLA_FLAGS"))
    return source.hexdigest(), versions, system, _processor()


def _processor() -> str:
    """The instruction sets, which a shared home folder may see differ between machines."""
    with contextlib.suppress(OSError, StopIteration), open("/proc/cpuinfo") as lines:
        return next(line for line in lines if line.startswith(("flags", "Features")))
    return platform.processor() + platform.node()
