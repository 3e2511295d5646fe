"""Versioned netCDF files of arrays and JSON, written whole or not at all.

A file holds one tree of dicts, lists, text, numbers and arrays. Each array is a variable, and
all the rest is one JSON text, since netCDF's attributes cannot hold None, booleans or dicts.
"""

import io
import json
import math
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from bayeslin.errors import InputError

FORMAT = b"bayeslin"
VERSION = 1
DOCUMENT = "document"
AS_INTEGERS = {"b": "i1", "M": "i8", "m": "i8"}  # netCDF has no booleans, dates or durations


def write(path: Any, tree: Any) -> None:
    """Write the tree. Keys that begin with "@" are reserved."""
    import h5netcdf

    variables: dict[str, np.ndarray] = {}
    text = json.dumps(_split(tree, "root", variables, {}), allow_nan=False, separators=(",", ":"))
    variables[DOCUMENT] = np.frombuffer(text.encode("ascii"), "S1")
    image = io.BytesIO()  # HDF5 crashes the process if a write of its own fails, as on a full disk
    with h5netcdf.File(image, "w", libver=("v108", "v108")) as file:  # 1.8 checksums its headers
        file.attrs["format"] = np.bytes_(FORMAT)
        file.attrs["format_version"] = np.int32(VERSION)
        for name, array in variables.items():
            axes = {f"axis{axis}_{length}": length for axis, length in enumerate(array.shape)}
            for dimension in sorted(axes.keys() - set(file.dimensions)):
                file.dimensions[dimension] = axes[dimension]
            variable = file.create_variable(name, tuple(axes), array.dtype, data=array)
            variable.attrs["crc32"] = np.uint32(_checksum(array))
    with replacing(path) as stream:
        stream.write(image.getbuffer())


def read(path: Any) -> tuple[Any, int]:
    """The tree, and the format version that it was written in."""
    import h5py

    with open(_as_path(path), "rb") as stream:
        try:
            with h5py.File(stream, "r") as file:
                version = _version(path, file.attrs)
                text = _variable(file, DOCUMENT).tobytes()
                variables: dict[str, np.ndarray] = {}
                return json.loads(text, object_hook=lambda d: _join(d, file, variables)), version
        except InputError:
            raise
        except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
            raise damaged(path, error) from error


def damaged(path: Any, cause: Any) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a file that bayeslin saved ({cause}). "
        "Copy it again from its source, or save it again."
    )


@contextmanager
def replacing(path: Any) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` only once it is complete and on the disk."""
    target = _as_path(path).resolve()  # through a link, to the file that it stands for
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Give another name.")
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "x+b") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:  # the draft's name would mean nothing to the user
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path must be a file's name, such as 'fit.nc', but got {path!r}.")
    return Path(path).expanduser()


def _version(path: Any, attributes: Any) -> int:
    if "format" not in attributes or attributes["format"] != FORMAT:
        raise ValueError("it lacks the attribute format='bayeslin'")
    version = int(np.ravel(attributes["format_version"])[0])
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this bayeslin reads up to {VERSION}. "
            "Upgrade bayeslin to open it."
        )
    return version


def _split(value: Any, key: str, variables: dict[str, Any], seen: dict[int, Any]) -> Any:
    """Strict JSON for the value. Its arrays go to `variables`, each once."""
    if isinstance(value, dict):
        return {name: _split(item, name, variables, seen) for name, item in value.items()}
    if isinstance(value, list):
        return [_split(item, key, variables, seen) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"@float": repr(float(value))}
    if not isinstance(value, np.ndarray):
        return value
    if id(value) not in seen:
        seen[id(value)] = _reference(value, key, variables)
    return seen[id(value)]


def _reference(array: np.ndarray, key: str, variables: dict[str, Any]) -> dict[str, Any]:
    reference = {"@array": None, "dtype": array.dtype.str, "shape": list(array.shape)}
    if not array.size:  # to netCDF, a length of 0 means "unlimited"
        return reference
    # A slash in a name would be a group, so only plain characters of the key are kept.
    name = f"{re.sub(r'[^A-Za-z0-9_]', '_', key)[:40] or 'array'}_{len(variables)}"
    transposed = array.flags.f_contiguous and not array.flags.c_contiguous  # which saves a copy
    array = np.ascontiguousarray(array.T if transposed else array)
    variables[name] = array.view(AS_INTEGERS.get(array.dtype.kind, array.dtype))
    return reference | {"@array": name, "transposed": transposed}


def _join(plain: dict[str, Any], file: Any, variables: dict[str, np.ndarray]) -> Any:
    if "@float" in plain:
        return float(plain["@float"])
    if "@array" not in plain:
        return plain
    name, dtype = plain["@array"], np.dtype(plain["dtype"])
    if name is None:
        return np.empty(0, dtype).reshape(plain["shape"])
    if name not in variables:
        array = _variable(file, name).view(dtype)
        variables[name] = (array.T if plain["transposed"] else array).reshape(plain["shape"])
    return variables[name]


def _variable(file: Any, name: str) -> np.ndarray:
    variable = file[name]
    array = variable[...]
    if _checksum(array) != np.ravel(variable.attrs["crc32"])[0]:
        raise ValueError(f"the checksum of {name} is wrong")
    return array


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(array.reshape(-1).view(np.uint8).data)
