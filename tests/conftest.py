"""The published data, and a seeded generator."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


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
        table = pd.read_csv(published / f"{name}.csv")
        return table, json.loads((published / f"{name}.json").read_text())

    return read


@pytest.fixture
def rng():
    return np.random.default_rng(0)
