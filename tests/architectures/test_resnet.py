import numpy as np
from flax import nnx

from pbcurl.architectures.resnet import BatchNorm, Resnet
from tests.models.helpers import assert_close


def test_batch_norm_matches_flax_in_training_and_after_it(rng):
    ours, theirs = BatchNorm(4), nnx.BatchNorm(4, momentum=0.8, rngs=nnx.Rngs(0))
    first, second = np.float32(rng.normal(2, 3, (2, 3, 3, 10, 4)))
    assert_close(ours(first), theirs(first), 1e-5)
    ours.eval(), theirs.eval()
    assert_close(ours(second), theirs(second), 1e-5)


def test_the_resnets_convolutions_start_by_passing_their_inputs_on(rng):
    x = np.float32(rng.normal(size=(4, 4, 2, 6)))
    y = Resnet(hidden=(6, 8, 8), dim=5).build((16, 16, 3), 0, nnx.Rngs(0)).trunk.convs[0](x)
    assert_close(y[..., :6], x, 1e-6)
    assert y[..., 6:].std() > 0.1
