"""Certify your own Flax model, with a posterior that trains on your own objective.

    python examples/own_model.py [DATA.npz]

The file holds `x`, of shape (rows, features), and the labels `y`. Without one, it uses the digits.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from sklearn.datasets import load_digits

import pbcurl


class Encoder(nnx.Module):
    """Any module that maps a batch of examples to a batch of vectors will do."""

    def __init__(self, features: int, rngs: nnx.Rngs) -> None:
        self.hidden = nnx.Linear(features, 64, rngs=rngs)
        self.out = nnx.Linear(64, 16, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.out(nnx.gelu(self.hidden(x)))


def objective(loss: jax.Array, divergence: jax.Array, m: jax.Array) -> jax.Array:
    """McAllester's trade between fit and distance from the prior. No choice here voids a bound."""
    return loss + jnp.sqrt((divergence + jnp.log(2 * jnp.sqrt(m) / 0.05)) / (2 * m))


def main(path: str | None = None) -> None:
    x, y = (np.load(path)[key] for key in "xy") if path else load_digits(return_X_y=True)
    model = Encoder(x.shape[1], nnx.Rngs(0))

    run = pbcurl.fit(x, y, model=model, posterior__objective=objective)
    print(run.certificate)

    # A run folder holds weights and no code, so loading it takes the model again.
    run.save("own-model-run")
    print("Embeddings:", pbcurl.load("own-model-run", model).embed(x[:5]).shape)


if __name__ == "__main__":
    main(*sys.argv[1:])
