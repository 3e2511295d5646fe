import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def houses():
    """Two measurements, two categories of unequal shares, a flag and a price."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "area": rng.uniform(40, 200, 80),
            "age": rng.integers(0, 90, 80),
            "district": rng.choice(["east", "north", "west"], 80, p=[0.5, 0.3, 0.2]),
            "kind": rng.choice(["flat", "house"], 80),
            "garden": rng.random(80) < 0.4,
        },
        index=pd.Index(range(100, 180), name="id"),
    )
    effect = table.district.map({"east": 0, "north": 0.3, "west": -0.2})
    return table.assign(price=np.exp(11 + table.area / 100 + effect + rng.normal(0, 0.1, 80)))
