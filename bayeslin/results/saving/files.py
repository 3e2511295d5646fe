"""Save a fit to one netCDF file, and load it again. No pickle is involved."""

from collections.abc import Callable
from typing import Any

from bayeslin import __version__, storage
from bayeslin.errors import InputError, UnsupportedError
from bayeslin.results.fit import Fit
from bayeslin.results.saving.codec import Reader, Unknown, Writer

# For each past format version, a function from its tree to the next version's.
MIGRATIONS: dict[int, Callable[[Any], Any]] = {}


def save(saved: Any, path: Any, data: bool = True) -> None:
    """Write a fit or a compressed summary. Whatever is refused, is refused before writing."""
    kind = saved.model.kind if isinstance(saved, Fit) else "compressed"
    if kind == "gp" and not data:
        raise UnsupportedError(
            "A Gaussian process predicts from its training rows, so data=False cannot leave them "
            "out. Save it with data=True, or fit a linear model on a basis such as bs(x, df=10)."
        )
    tree = {"written_by": __version__, "kind": kind, "content": Writer(data).plain(saved)}
    storage.write(path, tree)


def load(path: Any) -> Any:
    """The fit or compressed summary that `save` wrote to this file.

    No code is taken from the file: a formula in it may call only a listed set of functions.

    Examples
    --------
    >>> import tempfile, bayeslin as bl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bl.fit([1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8], method="ols").save(f"{folder}/line.nc")
    ...     load(f"{folder}/line.nc").predict([5]).mean.round(2)
    array([9.85])
    """
    tree, version = storage.read(path)
    try:
        for past in range(version, storage.VERSION):
            tree = MIGRATIONS[past](tree)
        return Reader(awake=tree["kind"] == "gp").value(tree["content"])
    except Unknown as error:
        raise InputError(
            f"{path} holds {error}, which bayeslin {__version__} does not know. It was saved by "
            f"version {tree.get('written_by')}: upgrade bayeslin to open it."
        ) from None
    except InputError as error:
        raise InputError(f"{path} cannot be loaded. {error}") from error
    except (LookupError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise storage.damaged(path, repr(error)) from error
