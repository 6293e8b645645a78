"""How an edit to a user's own model or function is noticed."""

import json
import shutil
from pathlib import Path

import pytest
from flax import nnx

import pbcurl
from pbcurl.cli import main
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.pipeline.own_code import computation_digest
from pbcurl.pipeline.stages import network_for
from pbcurl.store.sweep import Slot, read_sweep, record_plan
from pbcurl.user_code import import_target
from tests.helpers import blobs, refusal, settled
from tests.own_code import write_fixture  # noqa: F401

X, Y = blobs()


AS_GIVEN = {"prior": "given", "method": "holdout", "monte_carlo.tuples": 1000, "verbose": False}


def digest(settings):
    config, data = settled(from_arrays(X, Y), settings)
    return computation_digest(config, network_for(config, data), (8,))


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
        return pbcurl.fit(
            X, Y, model=import_target("mine.Net")((8,), nnx.Rngs(0)), out="run", **AS_GIVEN
        )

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
    record_plan(tmp_path, [{"seed": seed} for seed in (1, 2, 3)], {})
    slots = (Slot(tmp_path, planned) for planned in read_sweep(tmp_path).runs)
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
    assert Slot(Path("sweep"), read_sweep(Path("sweep")).runs[0]).claim_stamp("any", {}) is None
    Path("sweep/.started/edited").unlink()
    write("jnp.tanh", "jnp.abs")
    for name in "01":
        shutil.rmtree(Path("sweep", name))
    assert not certified()


def test_a_function_that_cannot_be_called_is_refused_before_training(write):
    with pytest.raises(pbcurl.PbcurlError, match=r"loss could not be called.*margin"):
        pbcurl.fit(X, Y, loss={"_target_": "mine.loss"})


def test_a_model_that_never_trains_need_not_be_able_to():
    model = nnx.Sequential(nnx.Linear(8, 4, rngs=nnx.Rngs(0)), nnx.Dropout(0.1, deterministic=True))
    assert pbcurl.fit(X, Y, model=model, **AS_GIVEN).verify()
