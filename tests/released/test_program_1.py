"""A program written against the first release keeps working.

It uses all of that release's docs/python.md, and reads the files of docs/runs.md. It asserts no
bound of a new run and no default, since a later release may improve those.
"""

import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from flax import nnx
from safetensors import safe_open

import pbcurl
from pbcurl import bounds
from pbcurl.cli import main
from tests.released.stored import EXPECTED, FREE, assert_holds, read_columns, read_json

RISK = {"empirical": 0.1, "divergence": 2.5, "m": 1000, "delta": 0.05}
GAUSSIANS = {"mean": [0.1, -0.2], "log_std": [-2.0, -2.5], "prior_mean": 0.0, "prior_log_std": -2.0}
UNIFORM = {"loss": 2.0, "classes": 5, "k": 16}
WEIGHTED = {"loss": 0.9, "rho": [0.5, 0.3, 0.2], "k": 4, "norm_bound": 1.0}
# Each function's arguments, in their order, and what the release gave.
BOUNDS = {
    "kl_bound": (RISK, 0.1467254247759748),
    "catoni_bound": (RISK | {"lam": 0.5}, 0.13719986152259134),
    "best_catoni_lambda": (RISK, 0.3342173661587474),
    "holdout_bound": ({"empirical": 0.1, "m": 1000, "delta": 0.05}, 0.1248081941735693),
    "chi2_bound": (
        {"empirical": 0.1, "log_chi2": 0.5, "m": 50_000, "delta": 0.05, "dependence": 3},
        0.1339721192974185,
    ),
    "gaussian_kl": (GAUSSIANS, 1.5488934714143272),
    "gaussian_log_ratio": ({"weights": [0.15, -0.1]} | GAUSSIANS, 0.5769064549842806),
    "gaussian_log_chi2": (GAUSSIANS, 2.1391325420615805),
    "kl_mean_bound": ({"mean": 0.1, "n": 2000, "delta": 0.01}, 0.12157942088877802),
    "bernstein_mean_bound": (
        {"mean": 0.1, "variance": 0.004, "n": 2000, "delta": 0.01},
        0.11078807731922156,
    ),
    "binary_kl": ({"q": 0.1, "p": 0.3}, 0.11632175658600452),
    "kl_inverse": ({"q": 0.1, "epsilon": 0.05}, 0.22007860110792465),
    "grid_index": ({"log_std": -4.0}, 569.7414907005955),
    "grid_log_std": ({"index": 300}, -2.6512925464970225),
    "grid_penalty": ({"index": 300}, 11.905265251783147),
    "two_class_bound": ({"loss": 0.4, "tau": 0.2}, 0.250000001),
    "bao_upper": (WEIGHTED, 1.885344697622438),
    "bao_lower": (WEIGHTED, -0.770490111649791),
    "arora_upper": (UNIFORM, 25.888405043161914),
    "nozawa_sato_upper": (UNIFORM, 2.978157152831961),
    "collision_term": ({"classes": 5, "k": 16}, 1.3521176281351646),
    "coverage_probability": ({"classes": 5, "draws": 16}, 0.8620793266176),
}
DRAWS = {"draws": 200, "tuples": 2000}


@pytest.mark.parametrize("name", BOUNDS)
def test_the_theorems_give_the_same_numbers(name):
    function, (arguments, value) = getattr(bounds, name), BOUNDS[name]
    assert function(**arguments) == pytest.approx(value, rel=1e-6 if "best" in name else 1e-9)
    assert function(*arguments.values()) == function(**arguments)


def test_the_package_has_the_same_names():
    assert {"PbcurlError", "Run", "bounds", "fit", "load"} <= set(pbcurl.__all__)
    assert isinstance(pbcurl.__version__, str)
    assert list(inspect.signature(pbcurl.fit).parameters)[:4] == ["x", "y", "groups", "model"]
    assert list(inspect.signature(pbcurl.load).parameters)[:2] == ["path", "model"]


def assert_attributes(found, stored):
    """Every key of certificate.json is an attribute, and its lists are sequences."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            if key in ("views", "parameters"):  # which are mappings
                assert_holds(getattr(found, key), value)
            elif key in FREE:
                assert key == "format" or hasattr(found, key)
            else:
                assert_attributes(getattr(found, key), value)
    elif isinstance(stored, list):
        for item, value in zip(found, stored, strict=True):
            assert_attributes(item, value)
    else:
        assert found == stored


def key_paths(content, path=""):
    """Every key, with those above it. The items of a list count as one."""
    if isinstance(content, list):
        return set().union(*(key_paths(item, f"{path}[]") for item in content))
    if not isinstance(content, dict):
        return set()
    own = {f"{path}.{key}" for key in content}
    return own.union(*(key_paths(value, f"{path}.{key}") for key, value in content.items()))


def names_in(path):
    """The keys, arrays or columns of one file."""
    if path.name == "manifest.json":  # below each file, it repeats that file's keys
        return {*read_json(path), *read_json(path)["files"]}
    if path.suffix == ".json":
        return key_paths(read_json(path))
    if path.suffix == ".yaml":
        return key_paths(yaml.safe_load(path.read_text()))
    if path.suffix == ".csv":
        return set(read_columns(path))
    with safe_open(path, "numpy") as file:
        return {*file.keys(), *file.metadata()}


def assert_same_layout(new, stored):
    """The new folder has every file of the stored one, and each has all its names."""
    for path in Path(stored).rglob("[!.]*.*"):
        if not path.name.startswith("certificate-delta"):
            counterpart = Path(new, path.relative_to(stored))
            lost = names_in(path) - names_in(counterpart)
            assert not lost, f"{counterpart} lacks {sorted(lost)}"


def assert_verified(result):
    assert result and result.failures == []
    for texts in result.checked, result.trusted:
        assert isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)


def use(run, x, width):
    """What a program may do with any certified run of labelled data."""
    assert isinstance(run, pbcurl.Run)
    certificate = run.certificate
    assert_attributes(certificate, json.loads(json.dumps(certificate.to_json())))
    assert all(isinstance(text, str) for text in (*certificate.assumptions, *certificate.warnings))
    assert certificate.assumptions and str(certificate)
    assert "<table" in certificate._repr_html_()
    assert sum(entry.delta for entry in certificate.ledger) <= certificate.delta

    top1 = certificate.claim("top1")
    assert top1 in certificate.claims and 0 <= top1.empirical <= top1.bound <= 1
    assert top1 == certificate.claim(risk="top1", subject="network", side="upper")
    assert top1 == certificate.claim("top1", "network", "upper")
    with pytest.raises(KeyError):
        certificate.claim("top1", side="lower")

    assert 0 <= run.metrics["test"]["top1"] <= 1
    assert run.settings["delta"] == certificate.delta
    assert isinstance(run.history, pd.DataFrame)
    assert {"stage", "step", "lr", "loss", "risk", "validation"} <= set(run.history)
    assert {"kl", "log_chi2", "grid_index", "bound"} <= set(run.history)
    embeddings, labels = run.embed(x), run.predict(x)
    assert isinstance(embeddings, np.ndarray) and embeddings.shape == (len(x), width)
    assert isinstance(labels, np.ndarray) and labels.shape == (len(x),)
    assert {str(label) for label in labels} <= set(certificate.data.classes)
    assert_verified(run.verify())


@pytest.mark.parametrize("name", ["grouped", "transfer", "augmentation", "pool", "chi2"])
def test_every_field_of_a_certificate_is_an_attribute(name, in_archive):
    stored = read_json(f"runs/{name}/certificate.json")
    assert_attributes(pbcurl.load(f"runs/{name}").certificate, stored)


def test_a_loaded_run(in_archive):
    run, new = pbcurl.load(path="runs/holdout"), pd.read_csv("data/new.csv")
    use(run, new, 3)
    assert run.path.resolve() == Path("runs/holdout").resolve()
    for same in new[["a", "b", "c", "d"]].to_numpy(), "data/new.csv", Path("data/new.csv"):
        np.testing.assert_allclose(run.embed(x=same), run.embed(new), atol=1e-6)
        assert run.predict(x=same).tolist() == run.predict(new).tolist()
    assert pbcurl.load(Path("runs/baseline")).certificate is None


def test_loading_a_run_of_an_own_model(own_code):
    new, model = np.load("data/new.npy"), own_code.Encoder(4, 4, nnx.Rngs(7))
    trusted = pbcurl.load("runs/own", trust=True).embed(new)
    np.testing.assert_allclose(pbcurl.load("runs/own", model=model).embed(new), trusted, atol=1e-6)
    for other in None, nnx.Linear(4, 3, rngs=nnx.Rngs(0)):
        with pytest.raises(pbcurl.PbcurlError):
            pbcurl.load("runs/own", model=other).embed(new)


def test_a_failed_verification_is_false_and_lists_why(in_archive):
    shutil.copy("runs/transfer/network.safetensors", "runs/grouped")
    result = pbcurl.load("runs/grouped").verify()
    assert not result and "network.safetensors" in result.failures[0]


def test_refusals_are_pbcurl_errors(in_archive):
    data = np.load("data/rows.npz")
    for settings in {"delta": 2}, {"no_such_setting": 1}, {"out": "data"}:
        with pytest.raises(pbcurl.PbcurlError):
            pbcurl.fit(data["x"], data["y"], **settings)
    with pytest.raises(pbcurl.PbcurlError):
        pbcurl.load("data")
    with pytest.raises(pbcurl.PbcurlError):
        pbcurl.load("runs/grouped").save("data")


@pytest.mark.slow
def test_a_given_model_certified_by_hold_out(in_archive, capsys):
    table = pd.read_csv("data/table.csv").drop(columns="note")
    model = nnx.Linear(4, 2, rngs=nnx.Rngs(0))
    run = pbcurl.fit(
        table,
        "kind",
        model=model,
        prior="given",
        method="holdout",
        data__test_share=0.2,
        monte_carlo=DRAWS,
        verbose=False,
    )
    assert capsys.readouterr() == ("", "")
    assert run.path is None
    use(run, table, 2)
    assert (run.settings["prior.name"], run.settings["method"]) == ("given", "holdout")


@pytest.mark.slow
def test_arrays_and_every_way_to_give_a_setting(in_archive):
    data = dict(np.load("data/grouped.npz"))
    x, y, groups = (data.pop(key) for key in ("x", "y", "groups"))
    assert data.keys() == {"x_test", "y_test", "groups_test"}
    run = pbcurl.fit(
        x,
        y,
        groups,
        "mlp",
        **data,
        verbose=True,
        delta=0.01,
        theorem="catoni",
        transfer=True,
        prior={"steps": 10, "lr": 0.1},
        model__hidden=[4],
        model__dim=3,
        monte_carlo=DRAWS,
        out=Path("new"),
        **{"posterior.steps": 6},
    )
    use(run, x, 3)
    assert run.path.resolve() == Path("new").resolve()
    given = {"delta": 0.01, "prior.steps": 10, "model.hidden": [4], "posterior.steps": 6}
    assert_holds(run.settings, given | {"model.name": "mlp", "monte_carlo.draws": 200})
    assert pbcurl.load("runs/grouped").settings.keys() <= run.settings.keys()

    certificate = run.certificate
    assert certificate.data.grouped
    assert certificate.claim("top1").theorem == "catoni" and certificate.claim("top1").lam > 0
    assert certificate.claim("contrastive", subject="posterior").holdout.estimate.mean >= 0
    assert certificate.claim("infonce_loss", side="lower").surrogate.loss == "infonce"
    written = json.loads(json.dumps(certificate.to_json()))
    assert key_paths(read_json("runs/transfer/certificate.json")) <= key_paths(written)
    assert_verified(run.verify(x, y, groups, **data))
    assert not run.verify(x + 1, y, groups, **data)


@pytest.mark.slow
def test_a_frame_with_an_own_model_loss_and_objective(own_code):
    table = pd.read_csv("data/table.csv").drop(columns="note")
    table["visit"] = np.arange(len(table))
    train, test = table[:150], table[150:]
    model = nnx.Linear(4, 3, rngs=nnx.Rngs(0))
    kernel = np.array(model.kernel[...])
    run = pbcurl.fit(
        x=train,
        y="kind",
        groups="visit",
        model=model,
        x_test=test,
        loss=own_code.loss,
        posterior__objective=own_code.objective,
        prior__steps=10,
        posterior__steps=6,
        monte_carlo=DRAWS,
    )
    np.testing.assert_array_equal(model.kernel[...], kernel)
    use(run, table, 3)
    assert_verified(run.verify(x=train, y="kind", groups="visit", x_test=test))

    run.save(path="saved")
    assert Path("saved/report.html").exists()
    loaded = pbcurl.load("saved", model)
    assert loaded.certificate.to_json() == run.certificate.to_json()
    np.testing.assert_array_equal(loaded.embed(table), run.embed(table))


@pytest.mark.slow
def test_no_labels(in_archive):
    x, model = np.load("data/rows.npz")["x"], {"hidden": [4], "dim": 3}
    run = pbcurl.fit(x, model=model, method="holdout", prior__steps=10, monte_carlo=DRAWS)
    assert run.certificate.claim("contrastive").law == "augmentation"
    assert run.embed(x).shape == (len(x), 3)
    with pytest.raises(KeyError):
        run.certificate.claim("top1")
    with pytest.raises(pbcurl.PbcurlError):
        run.predict(x)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPECTED["runs"] if name != "defaults"])
def test_a_new_run_has_every_file_and_key(name, in_archive):
    main([*EXPECTED["runs"][name]["command"][:-1], "out=new"])
    assert Path("new/report.html").exists()
    assert_same_layout("new", f"runs/{name}")


@pytest.mark.slow
def test_a_new_sweep_has_every_file_and_key(in_archive):
    main([*EXPECTED["sweep"]["command"][:-1], "out=new"])
    main(["select", "runs=new"])
    assert_same_layout("new", "runs/sweep")
