"""Files of arrays and JSON: what goes in comes out, or there is a clear error."""

import os
import signal
import stat
import subprocess
import sys

import h5netcdf
import numpy as np
import pytest
import xarray as xr

from bayeslin.errors import InputError
from bayeslin.results.saving import storage

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and modes")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "tree é.nc"
    storage.write(path, {"old": np.arange(40.0), "text": "kept"})
    return path


def is_old(path):
    tree = storage.read(path)[0]
    return repr(tree) == repr({"old": np.arange(40.0), "text": "kept"})


def test_values_that_attributes_cannot_hold_come_back_as_they_were(path):
    tree = {
        "plain": [None, True, {"a": {}}, ["one"], [], 2**70, 0.1, "é😀\0\ud800", "x" * 100_000],
        "beyond JSON": [float("inf"), -float("inf"), float("nan")],
    }
    storage.write(path, tree)
    assert repr(storage.read(path)) == repr((tree, 2))


@pytest.mark.parametrize("key", ["a/b", "/", "", ".", "m² é", "document", "axis0_2", "x" * 999])
def test_an_array_may_have_any_key(key, path):
    storage.write(path, {key: np.ones(2)})
    assert storage.read(path)[0][key].tolist() == [1, 1]


def test_arrays_keep_their_type_shape_and_order(path, rng):
    square = rng.standard_normal((4, 4))
    arrays = [square, square.T, square[::2, 1:], np.array(2.5), np.empty((3, 0)), square > 0]
    arrays += [np.array([1, -2], "i1"), np.array(["2020-01-01", "NaT"], "M8[s]")]
    arrays += [np.broadcast_to(1.0, (2, 3, 4)), np.array([np.nan, 9.969209968386869e36])]
    arrays += [np.array([["söder", "a"], ["", "😀"]]).T]
    storage.write(path, arrays)
    found = storage.read(path)[0]
    for ours, theirs in zip(found, arrays, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert found[1].flags.f_contiguous


def test_an_array_that_occurs_twice_is_stored_once(path):
    large = np.arange(50_000.0)
    storage.write(path, [large, {"again": large}])
    assert path.stat().st_size < 1.1 * large.nbytes


def test_xarray_opens_the_file(path):
    storage.write(path, {"posterior": {"cov": np.eye(3)}})
    with xr.open_dataset(path, engine="h5netcdf") as found:
        assert found.attrs == {"format": "bayeslin", "format_version": 2}
        np.testing.assert_array_equal(found["posterior.cov"], np.eye(3))


def test_a_labelled_array_may_have_any_name_and_any_labels(path):
    labels = np.array(["a/b", "é😀", "nul\0", "\ud800"], dtype=object)
    names = ["g/h", "g_h", "s(a/b)"]
    arrays = {name: np.arange(4.0) + j for j, name in enumerate(names)}
    storage.write(
        path, {n: storage.Labelled("draws", a, {"g/h": labels}) for n, a in arrays.items()}
    )
    np.testing.assert_equal(storage.read(path)[0], arrays)
    with xr.open_dataset(path, group="draws") as found:
        assert found["s(a_b)"].to_series().to_dict() == {"a/b": 2, "é😀": 3, "nul?": 4, "?": 5}


def test_a_changed_byte_is_an_error_or_changes_nothing(path):
    whole, refused = path.read_bytes(), 0
    for position in range(0, len(whole), 7):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 16]) + whole[position + 1 :])
        try:
            assert is_old(path), position
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > 40  # the array alone has that many of the positions


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_file_that_is_cut_short_is_an_error(share, path):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        storage.read(path)


def test_another_kind_of_file_is_an_error(path):
    xr.Dataset({"a": ("x", [1.0])}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(InputError, match="not a file that bayeslin saved"):
        storage.read(path)
    path.write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="not a file that bayeslin saved"):
        storage.read(path)
    with pytest.raises(FileNotFoundError, match=r"absent\.nc"):
        storage.read(path.with_name("absent.nc"))


def test_a_newer_format_says_to_upgrade(path):
    with h5netcdf.File(path, "a") as file:
        file.attrs["format_version"] = storage.VERSION + 1
    with pytest.raises(InputError, match=rf"version {storage.VERSION + 1}.*Upgrade"):
        storage.read(path)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(path):
    with pytest.raises(KeyboardInterrupt), storage.replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert is_old(path) and list(path.parent.iterdir()) == [path]


def write_with_little_room(path, room, on_reaching_it):
    code = f"""
import resource, signal, h5netcdf, numpy as np
from bayeslin.results.saving import storage
signal.signal(signal.SIGXFSZ, signal.{on_reaching_it})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
try:
    storage.write({str(path)!r}, [np.ones(10), np.ones(100_000)])
except OSError as error:
    print(error)
"""
    return subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)


@posix
@pytest.mark.parametrize("room", [100, 400_000])
def test_a_full_disk_is_one_error_and_leaves_the_old_file(room, path):
    done = write_with_little_room(path, room, "SIG_IGN")
    assert (done.returncode, done.stderr) == (0, "")
    assert "File too large" in done.stdout and str(path) in done.stdout
    assert is_old(path) and list(path.parent.iterdir()) == [path]


@posix
def test_a_process_that_is_killed_as_it_writes_leaves_the_old_file(path):
    assert write_with_little_room(path, 400_000, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert is_old(path)


@posix
def test_a_rewritten_file_keeps_its_permissions_and_its_links(path):
    link = path.with_name("latest.nc")
    link.symlink_to(path)
    path.chmod(0o600)
    storage.write(link, "new")
    assert link.is_symlink() and storage.read(path)[0] == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_path_that_cannot_be_written_says_why(tmp_path):
    for given, cause in [
        (tmp_path, "a folder"),
        (tmp_path / "a" / "b.nc", "no folder"),
        (3, "name"),
    ]:
        with pytest.raises(InputError, match=cause):
            storage.write(given, {})
