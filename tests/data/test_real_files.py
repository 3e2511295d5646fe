import numpy as np
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bayeslin as bl
from bayeslin.data.files.reading import read_table


@pytest.mark.parametrize(
    ("name", "shape", "text", "column", "gaps"),
    [
        ("ames_housing.csv", (2930, 82), 43, "Mas Vnr Type", 23),  # "None" is a level
        ("Hitters.csv", (322, 20), 3, "Salary", 59),
        ("Auto.data", (397, 9), 1, "horsepower", 5),
        ("winequality-red.csv", (1599, 12), 0, "quality", 0),
        ("eyedata.csv", (120, 201), 0, "1377", 0),
    ],
)
def test_published_files_are_read_with_no_options(published, name, shape, text, column, gaps):
    table = read_table(published / "real" / name)
    assert table.shape == shape
    assert table.select_dtypes(exclude="number").shape[1] == text
    assert table[column].isna().sum() == gaps


def test_raw_ames_is_predicted_as_well_as_by_a_tuned_pipeline_and_is_calibrated(published):
    train, test = train_test_split(read_table(published / "real/ames_housing.csv"), random_state=0)
    fit = bl.fit("log(SalePrice) ~ .", data=train, missing="fill")
    with pytest.warns(bl.DataWarning, match="not seen in fitting"):
        score = fit.score(test)
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    peer = make_pipeline(columns, RidgeCV(np.logspace(-2, 4, 25)))
    peer.fit(train.drop(columns="SalePrice"), np.log(train.SalePrice))
    theirs = np.sqrt(np.mean((peer.predict(test) - np.log(test.SalePrice)) ** 2))
    assert 0.92 <= score["coverage_95"] <= 0.98
    assert score["rmse"] <= 1.05 * theirs
