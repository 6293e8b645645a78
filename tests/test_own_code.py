"""Users' own models and functions: how they are named, and how an edited one is noticed."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import pbcurl
from pbcurl.cli import main
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.models.build import build_model, build_network
from pbcurl.architectures.custom import resolve
from pbcurl.pipeline.setup import computation_digest, network_for
from pbcurl.settings import ModelConfig
from pbcurl.store.sweep import Slot, read_plan, record_plan
from tests.helpers import QUICK, blobs, refusal, settled, train_arguments

X, Y = blobs()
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
AS_GIVEN = {"prior": "given", "method": "holdout", "monte_carlo.tuples": 1000, "verbose": False}


@pytest.fixture
def write(tmp_path, monkeypatch):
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


def digest(settings):
    config, division = settled(from_arrays(X, Y), settings)
    return computation_digest(config, network_for(config, division), (8,))


def test_a_target_may_be_a_class(write):
    settings = ModelConfig("custom", _target_="mine.Net", arguments={"width": 3})
    assert build_model(settings, (8,), 6).linear.kernel.shape == (8, 3)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("jnp.tanh(x)", "jnp.tanh(x)  # a comment", True),
        ("squash", "renamed", True),
        ("jnp.tanh(x)", "jnp.abs(x)", False),
        ("jnp.tanh(x)", "jnp.tanh(x) * (x < 1e6)", False),
        ("maximum(0,", "maximum(0.5,", False),
        ("+ negatives)", "+ negatives[:, :10])", False),
    ],
)
def test_own_code_is_known_by_what_it_computes(write, old, new, same):
    settings = {"model._target_": "mine.Net", "loss": {"_target_": "mine.loss", "margin": 1}}
    before = digest(settings)
    write(old, new)
    assert (digest(settings) == before) == same


@pytest.mark.parametrize("other_libraries", [False, True])
def test_an_edited_model_does_not_get_the_old_certificate(write, other_libraries):
    def fit():
        return pbcurl.fit(X, Y, model=resolve("mine.Net")((8,), nnx.Rngs(0)), out="run", **AS_GIVEN)

    claims = fit().certificate.claims
    if other_libraries:  # under which only the probe can tell
        record = json.loads(Path("run/run.json").read_text())
        record["versions"]["jax"], record["computation"] = "0.0.1", "another digest"
        Path("run/run.json").write_text(json.dumps(record))
    assert fit().certificate.claims == claims
    write("jnp.tanh", "jnp.abs")
    with pytest.raises(pbcurl.PbcurlError, match=r"another model|another function"):
        fit()


def test_a_run_that_begins_after_its_source_was_edited_is_not_the_planned_one(tmp_path):
    record_plan(tmp_path, [{"seed": seed} for seed in (1, 2, 3)])
    slots = (Slot(tmp_path, planned) for planned in read_plan(tmp_path).runs)
    versions = zip(slots, ("first", "first", "edited"), strict=True)
    stamps = [slot.claim_stamp("data", {"mine.Net": version}) for slot, version in versions]
    assert [stamp is not None for stamp in stamps] == [True, True, False]


def test_a_sweep_redone_with_an_edited_model_is_not_certified(write, blobs_file):
    words = ["data=arrays", f"data.path={blobs_file}", "model._target_=mine.Net", "out=sweep"]
    words += ["prior=given", "method=holdout", "monte_carlo.tuples=1000", "seed=0,1", "-m"]

    def certified():
        main(words)
        main(["select", "runs=sweep"])
        return json.loads(Path("sweep/selection.json").read_text())["certified"]

    assert certified()
    write("jnp.tanh", "jnp.abs")
    assert "another model" in refusal(words)
    write()  # even so, whatever begins from now on may have been steered by the first bounds
    assert Slot(Path("sweep"), read_plan(Path("sweep")).runs[0]).claim_stamp("any", {}) is None
    Path("sweep/.started/edited").unlink()
    write("jnp.tanh", "jnp.abs")
    for name in "01":
        shutil.rmtree(Path("sweep", name))
    assert not certified()


@pytest.mark.slow
def test_a_loss_and_an_objective_are_swept_by_their_targets(write, blobs_file):
    functions = {"loss._target_": "mine.loss", "loss.margin": "1,4", "prior.validation": 0}
    functions |= {"posterior.objective._target_": "mine.Objective", "posterior.objective.weight": 1}
    main([*train_arguments(blobs_file, "sweep", functions), "-m"])
    Path("mine.py").unlink()  # nothing after training needs it
    del sys.modules["mine"]
    main(["select", "runs=sweep"])
    main(["verify", "run=sweep/0", "measure=true"])
    selection = json.loads(Path("sweep/selection.json").read_text())
    rows = sorted(selection["ranking"], key=lambda row: row["run"])
    assert [row["loss"] for row in rows] == ["mine.loss(margin=1)", "mine.loss(margin=4)"]
    assert selection["certified"] and rows[0]["empirical"] != rows[1]["empirical"]


def test_a_function_that_cannot_be_called_is_refused_before_training(write):
    with pytest.raises(pbcurl.PbcurlError, match=r"loss could not be called.*margin"):
        pbcurl.fit(X, Y, loss={"_target_": "mine.loss"})


def test_a_model_that_never_trains_need_not_be_able_to():
    model = nnx.Sequential(nnx.Linear(8, 4, rngs=nnx.Rngs(0)), nnx.Dropout(0.1, deterministic=True))
    assert pbcurl.fit(X, Y, model=model, **AS_GIVEN).verify()


def test_bfloat16_parameters_are_kept_in_float32():
    model = nnx.Linear(8, 4, param_dtype=jnp.bfloat16, rngs=nnx.Rngs(0))
    network = build_network(ModelConfig("custom"), model, X)
    assert {w.dtype.name for w in network.initial.values()} == {"float32"}
    np.testing.assert_array_equal(network.initial["kernel"], np.float32(model.kernel[...]))
    run = pbcurl.fit(X, Y, model=model, verbose=False, **QUICK | {"prior.validation": 0})
    assert run.verify() and run.certificate.claim("top1").bound < 0.6


def test_a_prior_from_another_runs_weights_does_not_hold_the_new_draws_noise():
    def noise(x, **settings):
        settings |= {"prior.variance": "fixed", "posterior.steps": 0, "prior.validation": 0}
        settings |= {"monte_carlo.draws": 2, "monte_carlo.tuples": 10, "verbose": False}
        model = nnx.Linear(8, 50, rngs=nnx.Rngs(0))
        run = pbcurl.fit(x, Y, model=model, prior="given", **settings)
        drawn = run._folder.read_arrays("draw")["kernel"]
        return (drawn - run.posterior.mean["kernel"]).ravel()

    first = noise(X)
    np.testing.assert_array_equal(noise(X, x_test=X, y_test=Y), first)
    assert abs(np.corrcoef(first, noise(blobs(seed=1)[0]))[0, 1]) < 0.2


def test_a_pool_is_new_to_another_runs_embeddings_and_to_its_weights():
    def pool(dataset, own=None):
        config, division = settled(dataset, {"scope": "pool"})
        seed = division.seeds(config.seed, own).sampling
        return division.inputs(None, config.augment, {}, seed).bound.listed.rows

    first = pool(from_arrays(X, Y))
    np.testing.assert_array_equal(pool(from_arrays(X, Y)), first)
    for other in pool(from_arrays(2 * X, Y)), pool(from_arrays(X, Y), own="other weights"):
        assert (other == first).mean() < 0.02
