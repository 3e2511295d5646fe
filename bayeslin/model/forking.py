"""Refuse to run JAX in a forked process, where it would wait for ever for its parent's threads."""

import os
import sys

from bayeslin.errors import UnsupportedError

_has_lost_threads = False


def require_working_jax() -> None:
    """Raise if this process was forked from one in which JAX had started."""
    if _has_lost_threads:
        raise UnsupportedError(
            "This fit needs JAX, which hangs in a process that was forked after JAX started. "
            "Start the workers by spawn, as in multiprocessing.get_context('spawn').Pool(), "
            "or use joblib or threads."
        )


def _after_fork() -> None:
    global _has_lost_threads
    bridge = sys.modules.get("jax._src.xla_bridge")
    _has_lost_threads = bridge is not None and bool(bridge._backends)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
