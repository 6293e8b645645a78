import pickle
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest

import pbcurl
from pbcurl.cli import main
from tests.api.conftest import FRAME, X

SHARES = {"prior.share": 0.5, "data.test_share": 0.2, "monte_carlo.tuples": 1000}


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
