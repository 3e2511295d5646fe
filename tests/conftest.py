"""What every test shares: a private cache, a plain plotting backend and the published data."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """An empty cache of compiled code, which the workers of one run share."""
    home = tmp_path_factory.getbasetemp()
    shared = home.parent if "PYTEST_XDIST_WORKER" in os.environ else home
    os.environ.setdefault("BAYESLIN_CACHE", str(shared / "compiled"))


@pytest.fixture(scope="session")
def published():
    """The folder of published data sets and answers, which is not part of this project."""
    folder = os.environ.get("BAYESLIN_REFERENCE_DATA")
    if not folder:
        pytest.skip("BAYESLIN_REFERENCE_DATA does not name the folder of published answers")
    return Path(folder)


@pytest.fixture(scope="session")
def reference(published):
    """`reference("nist/Longley")` gives that data set's table and its published answers."""

    def read(name):
        table = pd.read_csv(published / f"{name}.csv", float_precision="round_trip")
        return table, json.loads((published / f"{name}.json").read_text())

    return read


@pytest.fixture
def rng():
    return np.random.default_rng(0)
