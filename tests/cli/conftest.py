"""Run the commands in this process, in a folder of their own."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from bayeslin.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`run("fit ...")` must succeed. Its result has `stdout`, `stderr` and `table()`."""
    monkeypatch.chdir(tmp_path)

    def run(line, succeeds=True):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert (result.exit_code == 0) == succeeds, result.output
        result.table = lambda **options: pd.read_csv(io.StringIO(result.stdout), **options)
        return result

    return run


@pytest.fixture
def refused(run):
    """The one message of a command that must fail."""

    def refused(line):
        result = run(line, succeeds=False)
        assert result.stdout == ""
        assert result.stderr.count("Error:") == 1
        return result.stderr.partition("Error: ")[2]

    return refused


@pytest.fixture
def houses(tmp_path):
    """A table that is also in houses.csv."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "area": rng.uniform(40, 200, 120).round(1),
            "rooms": rng.integers(1, 6, 120),
            "district": rng.choice(["east", "north", "west"], 120),
        }
    )
    mean = 50 + 3 * table.area + 40 * (table.district == "west")
    table["price"] = (mean + rng.normal(0, 20, 120)).round(2)
    table.to_csv(tmp_path / "houses.csv", index=False)
    return table
