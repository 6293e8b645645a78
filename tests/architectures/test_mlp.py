import numpy as np
from flax import nnx

from pbcurl.architectures.mlp import Mlp


def test_the_mlps_initial_weights_are_flaxs_own():
    ours = Mlp(hidden=(300,), dim=400).build((5,), 0, nnx.Rngs(3))
    rngs = nnx.Rngs(3)
    for layer in ours.trunk.layers[0], ours.head.linear:
        theirs = nnx.Linear(*layer.kernel.shape, rngs=rngs)
        np.testing.assert_array_equal(layer.kernel[...], theirs.kernel[...])
