"""The user's own folder of compiled programs. Nothing that goes wrong here fails a fit."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

MAX_BYTES = 200_000_000
SUFFIX = ".compiled"


def folder() -> Path | None:
    """Where programs are kept: `BAYESLIN_CACHE` if it is set. An empty value turns that off."""
    chosen = os.environ.get("BAYESLIN_CACHE")
    if chosen is not None:
        return Path(chosen) if chosen else None
    import platformdirs

    return platformdirs.user_cache_path("bayeslin")


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    """What was written under the key, if it is whole and this user wrote it."""
    if (home := folder()) is None:
        return None
    path = home / (key + SUFFIX)
    try:
        with path.open("rb") as file:
            # Loading a program runs it, so a file that someone else could have written is unsafe.
            status = os.fstat(file.fileno())
            if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022):
                return None
            checksum, content = file.read(32), file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # the longest unused is the first to go
    return content if checksum == _checksum(key, content) else None


def write(key: str, content: bytes) -> None:
    """Write beside the final name and rename, so that no reader sees half a file."""
    if (home := folder()) is None:
        return
    with contextlib.suppress(OSError):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, temporary = tempfile.mkstemp(SUFFIX, dir=home)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(_checksum(key, content) + content)
            os.replace(temporary, home / (key + SUFFIX))
        finally:
            Path(temporary).unlink(missing_ok=True)
        _trim(home)


def _trim(home: Path) -> None:
    files = [(path.stat(), path) for path in home.glob("*" + SUFFIX)]
    total = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
