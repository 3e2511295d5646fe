"""Compile a function once for each layout of its arguments, in memory and on disk.

A program is reused only under a name that covers all that went into it. Our own code, and the
libraries that it calls, are named by our source and their versions. Any other code may read a
global or have been edited, so it is traced on every use, and named by what it traced to.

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
import uuid
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache as once
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import serialize_executable
from jax.stages import Compiled, Lowered

from bayeslin.inference.runtime import cache
from bayeslin.inference.runtime.arguments import Array, Layout, moved_to_device, split
from bayeslin.model.forking import require_working_jax

MAX_IN_MEMORY = 32
OPTIONS = {"xla_backend_optimization_level": 1}  # quicker to compile, and no slower to run
# A traced program with one of these calls back into Python, or reads an array that its text omits.
OUTSIDE_REFERENCES = ("_callback", "jax.const")

_programs: OrderedDict[str, Compiled] = OrderedDict()
_lock = threading.Lock()
_traces = itertools.count(1)


def compiled(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """The function in float64 machine code, for arguments laid out like the example.

    The function must be defined at the top of a module. `arguments.py` says what the
    arguments may be. Results come back as NumPy arrays.
    """
    require_working_jax()
    layout, arrays = split(example)
    with _lock, jax.enable_x64(True):
        program = _program(function, layout, arrays)

    def call(*arguments: Any) -> Any:
        given, arrays = split(arguments)
        if (given.tree, given.constants) != (layout.tree, layout.constants):
            raise TypeError(f"{function.__name__} was compiled for other arguments than these.")
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, program(*arrays))

    return call


def on_device(values: Any) -> Any:
    """The same values, moved to the device once, for use in many calls."""
    require_working_jax()
    with jax.enable_x64(True):
        return moved_to_device(values)


def _program(function: Callable[..., Any], layout: Layout, arrays: list[Array]) -> Compiled:
    traced = once(lambda: _trace(function, layout, arrays))
    is_ours = function.__module__.startswith("bayeslin.") and layout.is_ours
    text = "" if is_ours else traced().text
    if any(reference in text for reference in OUTSIDE_REFERENCES):
        return _compile(traced().lowered)
    code = (function.__module__, function.__qualname__, text)
    identity = (_installation(), _settings(), code, layout.described())
    name = hashlib.sha256(repr(identity).encode()).hexdigest()
    if name not in _programs:
        _programs[name] = _load_or_compile(name, traced)
        while len(_programs) > MAX_IN_MEMORY:
            _programs.popitem(last=False)
    _programs.move_to_end(name)
    return _programs[name]


class Traced(NamedTuple):
    """A program that is ready to compile, and its text."""

    lowered: Lowered
    text: str


def _trace(function: Callable[..., Any], layout: Layout, arrays: list[Array]) -> Traced:
    if next(_traces) % MAX_IN_MEMORY == 0:
        jax.clear_caches()  # or JAX keeps megabytes for every trace that was ever made

    def program(*arrays: Array) -> Any:
        _load_numpyro()
        return function(*layout.filled(arrays))

    # What comes out of JAX's own disk cache cannot be serialized again: the copy loads, and then
    # fails to run. So a program that we will store gets a name which that cache has never seen.
    unique = uuid.uuid4().hex if cache.folder() else ""
    program.__name__ += unique
    # Without the unused arguments, the text would not show which of them the program reads.
    lowered = jax.jit(program, keep_unused=True).lower(*arrays)
    return Traced(lowered, lowered.as_text().replace(unique, ""))


def _load_or_compile(name: str, traced: Callable[[], Traced]) -> Compiled:
    if (stored := cache.read(name)) is not None:
        with contextlib.suppress(Exception):  # whatever the reason, compiling again cures it
            return _load(stored)
    program, needs_solvers = _compile(traced().lowered), "custom_call @lapack" in traced().text
    with contextlib.suppress(Exception):  # not every device can serialize its programs
        cache.write(name, pickle.dumps((needs_solvers, serialize_executable.serialize(program))))
    return program


def _compile(lowered: Lowered) -> Compiled:
    """Compile on another thread, because Ctrl-C cannot interrupt the compiler itself."""

    def work() -> Compiled:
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


def _load(stored: bytes) -> Compiled:
    needs_solvers, (code, inputs, outputs) = pickle.loads(stored)
    if needs_solvers:  # JAX links LAPACK only on tracing a call to it, and crashes without
        jax.jit(jax.numpy.linalg.cholesky).lower(np.eye(2))
    device = _device()
    return serialize_executable.deserialize_and_load(code, inputs, outputs, device.client, [device])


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
    for folder in (
        "data",
        "model",
        "optimize",
        "gaussian",
        "inference",
        "gp",
    ):  # all that is ever traced
        for path in sorted((Path(__file__).parents[2] / folder).rglob("*.py")):
            source.update(path.read_bytes())
    versions = [version(name) for name in ("jax", "jaxlib", "numpyro")]
    system = (platform.python_version(), platform.machine(), os.environ.get("XLA_FLAGS"))
    return source.hexdigest(), versions, system, _processor()


def _processor() -> str:
    """The instruction sets, which a shared home folder may see differ between machines."""
    with contextlib.suppress(OSError, StopIteration), open("/proc/cpuinfo") as lines:
        return next(line for line in lines if line.startswith(("flags", "Features")))
    return platform.processor() + platform.node()
