"""A fixture that writes a user's module, with a model, a loss and an objective."""

import importlib
import sys
from pathlib import Path

import pytest

SOURCE = """
import jax.numpy as jnp
from flax import nnx

def squash(x):
    return jnp.tanh(x)

class Net(nnx.Module):
    def __init__(self, shape, rngs, width=6):
        self.linear = nnx.Linear(shape[0], width, rngs=rngs)

    def __call__(self, x):
        return squash(self.linear(x))

def loss(positive, negatives, margin):
    return jnp.maximum(0, margin - positive + negatives)

class Objective:
    def __init__(self, weight):
        self.weight = weight

    def __call__(self, loss, divergence, m):
        return loss + self.weight * divergence / m
"""


@pytest.fixture(name="write")
def write_fixture(tmp_path, monkeypatch):
    """Write the module `mine`, with that edit, as if for a new process."""

    def write(old="", new=""):
        Path("mine.py").write_text(SOURCE.replace(old, new))
        sys.modules.pop("mine", None)
        importlib.invalidate_caches()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write()
    yield write
    sys.modules.pop("mine", None)
