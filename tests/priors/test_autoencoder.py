import jax
import numpy as np
import pytest

from pbcurl.data.readers.arrays import from_arrays
from pbcurl.priors.autoencoder import _mask
from tests.helpers import run
from tests.priors.helpers import hidden_classes


@pytest.mark.parametrize("prior", ["autoencoder", "pretext"])
def test_unlabelled_rows_teach_the_prior(rng, tmp_path, prior):
    np.save(tmp_path / "extra.npy", hidden_classes(3000, rng)[0])
    settings = {"prior.name": prior, "prior.unlabelled": str(tmp_path / "extra.npy")}
    settings |= {"model.dim": 2, "prior.steps": 500, "prior.share": 0.03, "method": "holdout"}
    certificate = run(from_arrays(*hidden_classes(900, rng)), settings).certificate
    assert certificate.claim("top1").bound < 0.15  # from nine labels a class
    assert any("3,000 unlabelled rows" in text for text in certificate.assumptions)


def test_an_images_mask_is_one_rectangle():
    mask = np.asarray(_mask(jax.random.key(0), (20, 32, 32, 3), 0.4))[..., 0]
    np.testing.assert_array_equal(mask, mask.any(1)[:, None] & mask.any(2)[:, :, None])
    assert mask.mean() == pytest.approx(0.4, abs=0.02)
