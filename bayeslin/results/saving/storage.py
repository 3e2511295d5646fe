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
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from bayeslin.errors import InputError

if TYPE_CHECKING:
    from h5netcdf import Group
    from h5py import File

FORMAT = b"bayeslin"
VERSION = 2
DOCUMENT = "document"
# netCDF has no booleans, dates or durations, and no text in NumPy's layout.
AS_INTEGERS = {"b": "i1", "M": "i8", "m": "i8", "U": "u4", "S": "u1"}

type Stored = Any  # JSON's values, with arrays and numbers that are not finite among them
type FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Labelled:
    """An array for other programs to read too, in a group and with labels along its first axes."""

    group: str
    array: np.ndarray
    axes: dict[str, np.ndarray]


def write(path: FilePath, tree: Stored) -> None:
    """Write the tree. The keys "@array" and "@float" are reserved."""
    import h5netcdf

    image = io.BytesIO()  # HDF5 crashes the process if a write of its own fails, as on a full disk
    with h5netcdf.File(image, "w", libver=("v108", "v108")) as file:  # 1.8 checksums its headers
        file.attrs["format"] = np.bytes_(FORMAT)
        file.attrs["format_version"] = np.int32(VERSION)
        text = json.dumps(_split(tree, (), file, {}), allow_nan=False, separators=(",", ":"))
        _create(file, DOCUMENT, np.frombuffer(text.encode("ascii"), "S1"), {})
    with replacing(path) as stream:
        stream.write(image.getbuffer())


def read(path: FilePath) -> tuple[Stored, int]:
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


def damaged(path: FilePath, cause: object) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a file that bayeslin saved ({cause}). "
        "Copy it again from its source, or save it again."
    )


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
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


def _as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path must be a file's name, such as 'fit.nc', but got {path!r}.")
    return Path(path).expanduser()


def _version(path: FilePath, attributes: Mapping[str, Stored]) -> int:
    if "format" not in attributes or attributes["format"] != FORMAT:
        raise ValueError("it lacks the attribute format='bayeslin'")
    version = int(np.ravel(attributes["format_version"])[0])
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this bayeslin reads up to {VERSION}. "
            "Upgrade bayeslin to open it."
        )
    return version


def _split(value: Stored, keys: tuple[str, ...], file: Group, seen: dict[int, Stored]) -> Stored:
    """Strict JSON for the value that these keys lead to. Its arrays go to the file, each once."""
    if isinstance(value, dict):
        return {key: _split(item, (*keys, key), file, seen) for key, item in value.items()}
    if isinstance(value, list):
        return [_split(item, (*keys, str(j)), file, seen) for j, item in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        return {"@float": repr(float(value))}
    if isinstance(value, Labelled):
        group = file.groups.get(value.group) or file.create_group(value.group)
        return _reference(group, keys[-1], np.ascontiguousarray(value.array), value.axes)
    if not isinstance(value, np.ndarray):
        return value
    if id(value) not in seen:
        name = ".".join(key.lstrip("@") for key in keys)
        seen[id(value)] = _reference(file, "array" if name == DOCUMENT else name, value, {})
    return seen[id(value)]


def _reference(group: Group, name: str, array: np.ndarray, axes: dict[str, np.ndarray]) -> Stored:
    reference = {"@array": None, "dtype": array.dtype.str, "shape": list(array.shape)}
    if not array.size:  # to netCDF, a length of 0 means "unlimited"
        return reference
    transposed = array.flags.f_contiguous and not array.flags.c_contiguous  # which saves a copy
    array = np.ascontiguousarray(array.T if transposed else array)
    array = array.view(AS_INTEGERS.get(array.dtype.kind, array.dtype))
    return reference | {"@array": _create(group, name, array, axes), "transposed": transposed}


def _create(group: Group, name: str, array: np.ndarray, axes: dict[str, np.ndarray]) -> str:
    """Write a variable under this name, or under the nearest free one, and return its path."""
    dimensions = []
    for axis, (length, named) in enumerate(zip_longest(array.shape, axes.items())):
        dimension = _allowed(named[0]) if named else f"axis{axis}_{length}"
        if dimension not in group.dimensions:
            group.dimensions[dimension] = length
            if named:
                _create_labels(group, dimension, named[1])
        dimensions.append(dimension)
    name = _allowed(name)
    while name in group.variables or name in group.dimensions:
        name += "_"
    variable = group.create_variable(name, tuple(dimensions), array.dtype, data=array)
    variable.attrs["crc32"] = np.uint32(_checksum(array))
    return variable.name


def _create_labels(group: Group, dimension: str, labels: np.ndarray) -> None:
    """Only other programs read these. HDF5's text cannot hold a null or half a character."""
    import h5py

    if labels.dtype == object:
        texts = [str(label).encode(errors="replace").replace(b"\0", b"?") for label in labels]
        labels = np.array(texts, dtype=h5py.string_dtype())
    group.create_variable(dimension, (dimension,), labels.dtype, data=labels)


def _allowed(name: str) -> str:
    """The name without what netCDF forbids. A slash, for one, would make a group."""
    return re.sub(r"^\W|[/\x00-\x1f\ud800-\udfff]|\s$", "_", name[:60]) or "_"


def _join(plain: dict[str, Stored], file: File, variables: dict[str, np.ndarray]) -> Stored:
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


def _variable(file: File, name: str) -> np.ndarray:
    variable = file[name]
    array = variable[...]
    if _checksum(array) != np.ravel(variable.attrs["crc32"])[0]:
        raise ValueError(f"the checksum of {name} is wrong")
    return array


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(array.reshape(-1).view(np.uint8).data)
