"""A pickled run holds no row of its data."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import pbcurl
from pbcurl.report.map_points import without_embeddings
from pbcurl.sklearn import CertifiedClassifier
from tests.helpers import blobs

X, Y = blobs()
AS_IS = {"method": "holdout", "model": "identity", "monte_carlo.tuples": 1000, "verbose": False}


def rows_in(content):
    """How many rows of X are in these bytes, as binary numbers or as text."""

    def spellings(row):
        yield row.tobytes()
        yield row.astype(np.float64).tobytes()
        yield repr(float(row[0])).encode()

    columns = [X[:4, 0].tobytes(), X[:4, 0].astype(np.float64).tobytes()]
    assert not any(column in content for column in columns)
    return sum(any(spelling in content for spelling in spellings(row)) for row in X)


@pytest.mark.parametrize("x", [X, pd.DataFrame(X).add_prefix("x")], ids=["array", "frame"])
def test_a_pickle_holds_no_row_even_after_use(x):
    classifier = CertifiedClassifier(**AS_IS).fit(x, Y)
    labels = classifier.predict(x)
    assert classifier.run_.verify(x, Y)
    content = pickle.dumps(classifier)
    assert rows_in(content) == 0
    np.testing.assert_array_equal(pickle.loads(content).predict(x), labels)
    drawn = classifier.run_._folder.read_json("diagnostics.json")["map"]
    assert drawn.keys() == {"of", "labels", "points"}
    points = list(zip(drawn["labels"], drawn["points"], strict=True))
    assert points and points == sorted(points)


def test_an_older_pickle_loses_its_rows(monkeypatch, tmp_path):
    with monkeypatch.context() as older:
        older.setattr("pbcurl.pipeline.train.without_embeddings", lambda drawn: drawn)
        content = pickle.dumps(pbcurl.fit(X, Y, **AS_IS))
    assert rows_in(content) > 0
    run = pickle.loads(content)
    assert rows_in(pickle.dumps(run)) == 0
    assert run.verify()
    run.save(tmp_path / "run")
    assert pbcurl.load(tmp_path / "run").verify(X, Y)
    assert json.loads((tmp_path / "run/diagnostics.json").read_text())["map"]["points"]
    assert "<html" in (tmp_path / "run/report.html").read_text(encoding="utf-8")


def test_an_empty_map_stays_empty():
    drawn = without_embeddings({"map": {"of": "test", "embeddings": [], "labels": []}})
    assert drawn == {"map": {"of": "test", "labels": [], "points": []}}
