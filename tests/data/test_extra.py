import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import DataError
from tests.helpers import divided
from tests.priors.helpers import hidden_classes, outline_of


def test_copies_of_the_bound_split_are_left_out_even_if_rounded(rng, tmp_path):
    (x, y), others = hidden_classes(300, rng), hidden_classes(50, rng)[0]
    np.savetxt(tmp_path / "extra.csv", np.vstack([others, x]), "%.2f", ",")
    settings = {"prior.name": "pretext", "prior.unlabelled": str(tmp_path / "extra.csv")}
    data = divided(from_arrays(x, y), settings)
    expected = np.vstack([others, x[np.sort(data.split.prior.rows)]])
    np.testing.assert_allclose(data.extra.x, expected, atol=0.006)
    assert "140 unlabelled rows. 210 more match" in outline_of(from_arrays(x, y), settings)


def test_matches_that_may_be_coincidences_are_refused(rng, tmp_path):
    np.save(tmp_path / "extra.npy", rng.integers(2, size=(500, 8)))
    settings = {"prior.name": "pretext", "prior.unlabelled": str(tmp_path / "extra.npy")}
    with pytest.raises(DataError, match="cannot be told from coincidences"):
        outline_of(from_arrays(rng.integers(2, size=(200, 8)), np.arange(200) % 2), settings)
