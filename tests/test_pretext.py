"""Priors learned by rebuilding examples, and extra unlabelled rows."""

import jax
import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.errors import DataError
from pbcurl.learn.reconstruction import _mask
from pbcurl.pipeline.outline import outline
from tests.helpers import run, settled


def hidden_classes(n, rng):
    """Three classes in 2 dimensions, spread over 40 noisy features."""
    y, mixing = np.arange(n) % 3, np.random.default_rng(5).normal(size=(2, 40))
    latent = np.array([[2, 0], [-1, 2], [-1, -2]])[y] + 0.4 * rng.normal(size=(n, 2))
    return np.float32(latent @ mixing + 3 * rng.normal(size=(n, 40))), y


@pytest.mark.parametrize("prior", ["autoencoder", "pretext"])
def test_unlabelled_rows_teach_the_prior(rng, tmp_path, prior):
    np.save(tmp_path / "extra.npy", hidden_classes(3000, rng)[0])
    settings = {"prior.name": prior, "prior.unlabelled": str(tmp_path / "extra.npy")}
    settings |= {"model.dim": 2, "prior.steps": 500, "prior.share": 0.03, "method": "holdout"}
    certificate = run(from_arrays(*hidden_classes(900, rng)), settings).certificate
    assert certificate.claim("top1").bound < 0.15  # from nine labels a class
    assert any("3,000 unlabelled rows" in text for text in certificate.assumptions)


def test_copies_of_the_bound_split_are_left_out_even_if_rounded(rng, tmp_path):
    (x, y), others = hidden_classes(300, rng), hidden_classes(50, rng)[0]
    np.savetxt(tmp_path / "extra.csv", np.vstack([others, x]), "%.2f", ",")
    settings = {"prior.name": "pretext", "prior.unlabelled": str(tmp_path / "extra.csv")}
    config, division = settled(from_arrays(x, y), settings)
    expected = np.vstack([others, x[np.sort(division.split.prior.rows)]])
    np.testing.assert_allclose(division.extra.x, expected, atol=0.006)
    assert "140 unlabelled rows. 210 more match" in outline(config, division)


def test_an_images_mask_is_one_rectangle():
    mask = np.asarray(_mask(jax.random.key(0), (20, 32, 32, 3), 0.4))[..., 0]
    np.testing.assert_array_equal(mask, mask.any(1)[:, None] & mask.any(2)[:, :, None])
    assert mask.mean() == pytest.approx(0.4, abs=0.02)


def test_matches_that_may_be_coincidences_are_refused(rng, tmp_path):
    np.save(tmp_path / "extra.npy", rng.integers(2, size=(500, 8)))
    settings = {"prior.name": "pretext", "prior.unlabelled": str(tmp_path / "extra.npy")}
    with pytest.raises(DataError, match="cannot be told from coincidences"):
        outline(*settled(from_arrays(rng.integers(2, size=(200, 8)), np.arange(200) % 2), settings))
