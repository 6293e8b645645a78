"""The Python interface, and users' own models."""

import pickle
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx

import pbcurl
from pbcurl.cli import main
from pbcurl.models.network import Network
from tests.helpers import QUICK, blobs, refusal, train_arguments

X, Y = blobs()
SHARES = {"prior.share": 0.5, "data.test_share": 0.2, "monte_carlo.tuples": 1000}
FRAME = pd.DataFrame(X, columns=list("abcdefgh")).assign(
    kind=np.array(["<script>", "=1+1", "c", "d", "e", "f"])[Y]
)


class Net(nnx.Module):
    def __init__(self, rngs, width=16, activation="relu"):
        self.first = nnx.Sequential(
            nnx.Linear(8, width, rngs=rngs), nnx.BatchNorm(width, rngs=rngs)
        )
        self.norm, self.drop = nnx.BatchNorm(width, rngs=rngs), nnx.Dropout(0.2, rngs=rngs)
        self.last, self.activation = nnx.Linear(width, 8, rngs=rngs), activation

    def __call__(self, x):
        return self.last(self.drop(self.norm(getattr(jax.nn, self.activation)(self.first(x)))))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def run():
    return pbcurl.fit(FRAME, "kind", x_test=FRAME.iloc[:, ::-1], verbose=False, **QUICK)


def test_a_frame_is_certified_in_memory_and_its_columns_are_matched_by_name(run, tmp_path):
    assert run.path is None and not list(tmp_path.iterdir())
    np.testing.assert_array_equal(run.embed(FRAME.iloc[:, ::-1]), run.embed(X))
    assert np.mean(run.predict(FRAME) != FRAME.kind) == pytest.approx(run.metrics["test"]["top1"])
    with pytest.raises(pbcurl.PbcurlError, match="no column 'c'"):
        run.embed(FRAME.drop(columns="c"))
    assert run.certificate.claim("TOP-1").risk == "top1"
    assert run.verify(FRAME, "kind", x_test=FRAME) and "fingerprint" in repr(run.verify(FRAME))
    assert run.settings["model.dim"] == 8 and set(run.history.stage) >= {"prior", "posterior"}
    for shown in repr(run.certificate), run.certificate._repr_html_():
        assert "TOP-1" in shown and "With 95% confidence" in shown


def test_the_command_line_makes_the_same_run(run, tmp_path):
    FRAME.to_csv("t.csv", float_format="%.9g")
    main([*train_arguments("t.csv", "cli")[3:], "data=table", "data.path=t.csv", "data.label=kind"])
    assert pbcurl.load("cli").certificate.claims == run.certificate.claims


def test_a_saved_run_embeds_and_predicts_files_of_every_kind(run, monkeypatch):
    for module in "delimited", "numpy_files", "table_files":
        monkeypatch.setattr(f"pbcurl.data.readers.{module}.VALUES_AT_ONCE", 900)
    run.save("saved")
    with pytest.raises(pbcurl.PbcurlError, match="not empty"):
        run.save("saved")
    FRAME.iloc[:, ::-1].to_csv("t.csv", sep=";", decimal=",", float_format="%.9g")
    FRAME.to_parquet("t.parquet")
    np.savez_compressed("t.npz", x=X)
    np.save("t.npy", np.asfortranarray(X))
    for name in "t.csv", "t.parquet", "t.npz", "t.npy":
        main(["embed", "run=saved", f"input={name}", "output=z.npy"])
        np.testing.assert_array_equal(np.load("z.npy"), run.embed(X))
    main(["predict", "run=saved", "input=t.csv", "output=labels.csv"])
    assert list(pd.read_csv("labels.csv").label) == [
        label.replace("=", "'=") for label in run.predict(X)
    ]
    code = "import pbcurl, sys; pbcurl.load('saved').certificate; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_own_model_keeps_its_frozen_layers_and_must_be_passed_back():
    model = Net(nnx.Rngs(0))
    before = Network(model).initial
    run = pbcurl.fit(X, Y, model=model, model__freeze=["first"], out="own", **QUICK)
    np.testing.assert_equal(Network(model).initial, before)
    network, draw = (run._folder.read_arrays(name) for name in ("network", "draw"))
    assert {name.partition(".")[0] for name in draw} == {"norm", "last"}
    np.testing.assert_array_equal(network["first.layers.0.kernel"], model.first.layers[0].kernel)
    assert not network["first.layers.1.mean"].any() and network["norm.mean"].any()
    assert any("never saw the bound split" in text for text in run.certificate.assumptions)
    assert run.certificate.claim("top1").bound < 0.4 and run.predict(X).dtype.kind == "i"

    again = pbcurl.load("own", Net(nnx.Rngs(1)))
    np.testing.assert_allclose(again.embed(X[:1]), run.embed(X)[:1], atol=1e-6)
    others = None, Net(nnx.Rngs(0), width=3), Net(nnx.Rngs(0), activation="tanh")
    for other, message in zip(others, ("Pass it back", "not fit", "another function"), strict=True):
        with pytest.raises(pbcurl.PbcurlError, match=message):
            pbcurl.load("own", other).embed(X)
    with pytest.raises(pbcurl.PbcurlError, match="another model"):
        pbcurl.fit(X, Y, model=Net(nnx.Rngs(1)), model__freeze=["first"], out="own", **QUICK)


def test_a_target_starts_from_its_weights_and_is_imported_only_on_trust(tmp_path, blobs_file):
    (tmp_path / "own_models.py").write_text(
        "from flax import nnx\n"
        "def linear(shape, rngs, width): return nnx.Linear(shape[0], width, rngs=rngs)"
    )
    np.savez("w.npz", kernel=np.eye(8)[:, :6], bias=np.zeros(6))
    own = ["model._target_=own_models.linear", "+model.width=6", "model.weights=w.npz"]
    common = ["data=arrays", f"data.path={blobs_file}", "prior=given", "method=holdout", "out=run"]
    main([*common, *own, "model.norm_bound=null"])
    del sys.modules["own_models"]
    embed = ["embed", "run=run", f"input={blobs_file}", "output=z.npy"]
    assert "trust=true" in refusal(embed) and "own_models" not in sys.modules
    main([*embed, "trust=true"])
    np.testing.assert_allclose(np.load("z.npy"), X[:, :6], atol=1e-6)
    np.savez("w.npz", kernel=np.eye(8))
    assert "bias is (6,) in the model, absent there" in refusal([*common[:-1], "out=other", *own])


def test_a_loss_and_an_objective_may_be_functions():
    def squared(positive, negatives):
        return jax.nn.relu(4 - positive + negatives) ** 2

    def reckless(loss, divergence, m):
        return loss

    settings = QUICK | {"loss": squared, "posterior.objective": reckless, "prior.validation": 0}
    run = pbcurl.fit(X, Y, verbose=False, **settings)
    claim = run.certificate.claim("contrastive", "posterior")
    assert claim.empirical < 0.2 and claim.divergence > 100  # it learned, and pays for every move
    assert run.settings["loss"] == run.settings["posterior.objective"] == "custom"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": "kind"}, "must be DataFrames"),
        ({"y": Y, "detla": 0.1}, "Did you mean delta"),
        ({"y": Y, "model": object()}, "must be a flax.nnx.Module"),
        ({"y": Y, "model": nnx.Linear(3, 3, rngs=nnx.Rngs(0))}, "fails on a batch of shape"),
        ({"y": Y, "model": Net(nnx.Rngs(0)), "model__freeze": "frist"}, "no layer is 'frist'"),
        ({"y": Y, "loss": "custom"}, "stands for a function"),
        ({"y": [None, *FRAME.kind[1:]]}, "no value at row 0"),
        ({"x": FRAME[::-1], "y": FRAME.kind}, "another index"),
    ],
)
def test_mistakes_are_refused_by_name(arguments, message):
    with pytest.raises(pbcurl.PbcurlError, match=message):
        pbcurl.fit(**{"x": X} | arguments)


def test_the_split_says_which_rows_one_may_look_at(run):
    assert list(np.unique(run.split, return_counts=True)[1]) == [180, 180]
    means = [run.embed(X[(run.split == "prior") & (FRAME.kind == kind)]).mean(0) for kind in "cd"]
    stored = run._folder.read_arrays("classifier")["class_means"]
    np.testing.assert_allclose(means, stored[2:4], atol=1e-6)
    tested = pbcurl.fit(FRAME, "kind", model="identity", method="holdout", verbose=False, **SHARES)
    np.testing.assert_array_equal(tested.split == "prior", run.split == "prior")
    wrong = (tested.predict(X) != FRAME.kind)[tested.split == "test"]
    assert (len(wrong), wrong.mean()) == (72, pytest.approx(tested.metrics["test"]["top1"]))
    assert tested.prior is tested.posterior is None and tested.verify(FRAME, "kind")
    with pytest.raises(pbcurl.PbcurlError, match="no posterior"):
        tested.sample(X)


def test_the_prior_and_the_posterior_give_the_certificates_kl(run):
    prior, posterior = run.prior, run.posterior
    assert all(prior.log_std[name].shape == w.shape for name, w in posterior.mean.items())
    kl = sum(
        pbcurl.bounds.gaussian_kl(mean, posterior.log_std[n], prior.mean[n], prior.log_std[n])
        for n, mean in posterior.mean.items()
    )
    assert kl == pytest.approx(run.certificate.claim("contrastive", "posterior").divergence)


def test_samples_are_fresh_draws_that_move_the_embeddings_by_the_jitter(run):
    z = run.sample(FRAME, draws=20, seed=1)
    assert z.shape == (20, 360, 8)
    np.testing.assert_array_equal(run.sample(X, 2, seed=1), z[:2])
    assert not np.allclose(run.sample(X, 1)[0], run.embed(X))
    jitter = np.sqrt(z.var(0, ddof=1).mean() / z[0].var(0).mean())
    assert jitter == pytest.approx(run.settings["prior.jitter"], rel=0.3)


def test_a_run_pickles_after_it_has_predicted(run):
    labels = run.predict(X)
    again = pickle.loads(pickle.dumps(run))
    np.testing.assert_array_equal(again.predict(X), labels)
    assert again.certificate.to_json() == run.certificate.to_json()


def test_64_bit_mode_changes_nothing(run):
    z = run.embed(X)
    with jax.enable_x64(True):
        assert run.verify(FRAME, "kind", x_test=FRAME)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(run)).embed(X), z)


def test_fit_leaves_its_process_alone_and_draws_nothing():
    code = """
import ctypes, os, sys, jax, numpy as np, pbcurl
ctypes.CDLL = None  # the only way to glibc's allocator
before = dict(jax.config.values), list(sys.path)
x = np.random.default_rng(0).normal(size=(60, 3))
pbcurl.fit(x, np.arange(60) % 2, model="identity", method="holdout", monte_carlo={"tuples": 10})
assert (dict(jax.config.values), list(sys.path)) == before
assert not {"sklearn.manifold", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
