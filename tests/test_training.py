import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import special, stats

from pbcurl import bounds
from pbcurl.certify.tuple_risk import margins
from pbcurl.certify.theorems.base import TrainingBound
from pbcurl.data.laws import ClassLaw
from pbcurl.data.readers.arrays import from_arrays
from pbcurl.data.weights import ClassWeights
from pbcurl.errors import TrainingDiverged
from pbcurl.learn import losses
from pbcurl.learn.batches import FixedTuples, InBatch
from pbcurl.learn.contrastive import ContrastiveTraining
from pbcurl.learn.loop import Stage, train
from pbcurl.learn.noise import training_noise
from pbcurl.learn.objectives import bound_objective, kl_divergence
from pbcurl.learn.optimizers import learning_rates, optimizer, orthogonalised
from pbcurl.learn.step import Stepper
from pbcurl.learn.variance import calibrate
from pbcurl.models.augment import augment, unit_offsets
from pbcurl.monitor import Monitor
from pbcurl.pipeline.setup import lesson_for, network_for
from pbcurl.settings import AugmentConfig, StageConfig
from pbcurl.streams import Stream
from tests.helpers import blobs, settled, units_of

GENERATORS = functools.partial(Stream.PRIOR.generator, 0)
LAW, UNITS = ClassLaw(2, ClassWeights((1, 2, 3))), units_of([40, 50, 60])


def test_losses_match_their_definitions(rng):
    v = np.float32(rng.normal(size=(50, 4)) * 10.0 ** rng.integers(-1, 4, (50, 1)))
    expected = special.logsumexp(np.hstack([np.zeros((50, 1)), -v]), 1) / math.log(2)
    np.testing.assert_allclose(losses.logistic(v), expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(losses.hinge(v), [max(0, 1 + max(-row)) for row in v], rtol=1e-6)
    assert losses.zero_one(jnp.array([[1, 0, np.nan, -1]])) == 0.75

    p = rng.dirichlet(np.ones(4), 3)
    targets = 0.7 * np.eye(4)[[2, 0, 1]] + 0.3 / 4
    ours = losses.prototype(np.float32(2 * p), np.array([2, 0, 1]))
    np.testing.assert_allclose(ours, -(targets * np.log2(p)).sum(1), rtol=1e-5)


def test_all_zero_margins_have_finite_gradients():
    for loss in losses.logistic, losses.hinge, lambda v: losses.smooth_zero_one(v, 0.05):
        gradient = jax.grad(lambda v, loss=loss: loss(v).mean())(jnp.zeros((3, 2)))
        assert np.isfinite(gradient).all()


def test_the_training_kl_matches_the_certified_one(rng):
    shift, log_ratio = rng.normal(size=(2, 100))
    expected = bounds.gaussian_kl(shift * math.exp(-2), log_ratio - 2, 0, -2)
    assert kl_divergence(shift, log_ratio) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("risk", "kl", "m"), [(0.3, 2000, 100_000), (0.02, 1, 150), (0.4, 40, 300)]
)
@pytest.mark.parametrize("lam", [0.0, 0.4])
def test_the_bound_objective_has_the_bounds_gradient(risk, kl, m, lam):
    def bound(risk, kl):
        return (
            bounds.catoni_bound(risk, kl, m, 0.05, lam)
            if lam
            else bounds.kl_bound(risk, kl, m, 0.05)
        )

    by_risk = (bound(risk + 1e-5, kl) - bound(risk - 1e-5, kl)) / 2e-5
    by_kl = (bound(risk, kl + 1e-2) - bound(risk, kl - 1e-2)) / 2e-2
    target = TrainingBound(m, math.log(2 * math.sqrt(m) / 0.05), lam)
    gradient = jax.grad(bound_objective, (0, 1))(risk, float(kl), target)
    assert gradient == pytest.approx((by_risk / by_kl, 1), rel=2e-3)


def compared(batches, z, steps):
    batch = batches.take(0, steps)
    return jax.vmap(batches.compare)(z[batch.rows], batch.labels)


@pytest.mark.parametrize("k", [4, None])
def test_tuples_inside_a_batch_have_the_laws_loss_and_collision_rate(rng, k):
    z = np.float32(np.eye(3)[UNITS.labels] + 0.5 * rng.normal(size=(150, 3)))
    inside = compared(InBatch(LAW, UNITS, 30, k, GENERATORS), z, 6000)
    direct = margins(z, LAW.sample_pool(UNITS, 200_000, k or 9, rng).rows, 2)
    assert inside.collision.mean() == pytest.approx(LAW.classes.tau, abs=0.005)
    ours = float(losses.logistic(inside.margins.reshape(-1, k or 9)).mean())
    assert ours == pytest.approx(float(losses.logistic(direct).mean()), rel=0.015)


def test_fixed_tuples_are_each_visited_once_an_epoch(rng):
    z, pool = np.float32(rng.normal(size=(150, 5))), LAW.sample_pool(UNITS, 60, 4, rng)
    batches = FixedTuples(pool, 2, 20, GENERATORS)
    batch = batches.take(0, 3)
    products = np.einsum("sid,sijd->sij", z[batch.rows[..., 0]], z[batch.rows[..., 1:]])
    inside = jax.vmap(batches.compare)(products, batch.labels)
    expected = margins(z, pool.rows, 2)[pool.collision]
    np.testing.assert_allclose(
        np.sort(inside.margins[inside.collision]), np.sort(expected), atol=1e-5
    )


def test_a_steps_batch_depends_on_its_number_alone():
    whole, part = (InBatch(LAW, UNITS, 30, 4, GENERATORS).take(*span) for span in ((0, 20), (7, 9)))
    for a, b in zip(whole, part, strict=True):
        np.testing.assert_array_equal(a[7:16], b)
    assert (UNITS.labels[whole.rows] == whole.labels[:, None]).all()
    assert len(np.unique(whole.key, axis=0)) == 20


def test_views_are_shifts_and_flips_of_the_image(rng):
    image = np.float32(rng.normal(size=(6, 6, 1)))
    views = augment(
        AugmentConfig(shift=1, flip=True), None, jax.random.key(0), np.stack([image] * 300)
    )
    padded = [np.pad(i, [(1, 1), (1, 1), (0, 0)], "reflect") for i in (image, image[:, ::-1])]
    expected = {
        p[i : i + 6, j : j + 6].tobytes() for p in padded for i in range(3) for j in range(3)
    }
    assert {view.tobytes() for view in np.asarray(views)} == expected


def test_unit_offsets():
    x = np.float32([[0], [2], [4], [6], [10], [10]])
    np.testing.assert_array_equal(unit_offsets(x, units_of([2, 1], size=2)), [[-2], [2], [0]])


def test_training_noise_is_standard_normal_and_fresh_for_each_key():
    first, second = (training_noise(np.uint32(key), 100_000) for key in ([5, 7], [6, 7]))
    assert stats.kstest(first, "norm").pvalue > 1e-3
    for other in second, np.roll(first, 1):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.015


def test_schedules():
    def rates(schedule):
        return learning_rates(StageConfig(lr=2.0, schedule=schedule), 500)

    np.testing.assert_allclose(rates("step")[[0, 374, 375, 499]], [2, 2, 0.2, 0.2], rtol=1e-6)
    np.testing.assert_allclose(rates("cosine")[[0, 250]], [2, 1], rtol=1e-5)
    np.testing.assert_allclose(rates("linear")[[0, 100, 325]], [0.1, 2, 1], rtol=1e-5)
    assert (rates("constant") == 2).all()


def test_rmsprop_is_pytorchs():
    direction, gradient = optimizer("rmsprop"), jnp.array([1e-7, 1.0])
    update, _ = direction.update(gradient, direction.init(gradient))
    np.testing.assert_allclose(update, gradient / (0.1 * gradient + 1e-8), rtol=1e-4)


def prior_training(settings):
    config, division = settled(from_arrays(*blobs()), settings)
    task = lesson_for(config, division, network_for(config, division), None, Monitor())
    return ContrastiveTraining(task), task.examples, task.network


@pytest.mark.parametrize(
    ("name", "loss"), [("rmsprop", "hinge"), ("sgd", "logistic"), ("muon", "prototype")]
)
def test_every_optimizer_and_loss_learns(name, loss):
    training, examples, _ = prior_training({"prior.optimizer": name, "loss": loss})
    history = train(training.stage("prior", examples.units, Stream.PRIOR), None, Monitor()).history
    first, last = (np.mean([row["loss"] for row in rows]) for rows in (history[:3], history[-20:]))
    assert last < 0.85 * first


@pytest.mark.parametrize("shape", [(3, 3, 8, 16), (5, 12)])
def test_muons_direction_is_optaxs(rng, shape):
    kernel = np.float32(rng.normal(size=shape) * np.logspace(0, -2, shape[-1]))
    matrix, muon = kernel.reshape(-1, shape[-1]), optax.contrib.scale_by_muon(ns_steps=4)
    expected = muon.update(matrix, muon.init(matrix))[0].reshape(shape)
    np.testing.assert_allclose(orthogonalised(kernel / np.linalg.norm(kernel)), expected, atol=1e-3)


def test_the_prior_may_train_on_more_positives_than_the_claim_has():
    training, examples, _ = prior_training({"prior.positives": 5})
    batch = training.stage("prior", examples.units, Stream.PRIOR).batches.take(0, 1)
    assert batch.rows.shape == (1, 6, 8) and (examples.y[batch.rows[0]] == batch.labels).all()


def test_calibrated_noise_moves_the_embeddings_by_the_jitter(rng):
    _, examples, network = prior_training({})
    weights, x = network.initial, examples.x
    log_std = calibrate(network, weights, x, 0.05, rng)
    z, moved = network.embed(weights, x), []
    for _ in range(30):
        draw = {
            n: weights[n] + np.exp(s) * rng.normal(size=weights[n].shape)
            for n, s in log_std.items()
        }
        moved.append(((network.embed(weights | draw, x) - z) ** 2).mean())
    assert math.sqrt(np.mean(moved) / z.var(0).mean()) == pytest.approx(0.05, rel=0.2)


def descent(fused=True, floor=-np.inf, traces=None):
    """w falls by 1 a step, plus noise, and the loss is NaN below `floor`."""

    def objective(w, statistics, constants, batch):
        if traces is not None:
            traces.append(w)
        loss = jnp.where(w < floor, jnp.nan, w * (1 + (batch.key[0] % 100) / 1e6))
        return loss, (statistics, {"loss": loss})

    stepper = Stepper(objective, optimizer("adam"), fused)
    batches = InBatch(LAW, UNITS, 6, 1, GENERATORS)
    return Stage(
        "prior", stepper, stepper.init(np.float32(0), {}), {}, batches, np.ones(250, np.float32)
    )


def test_a_stage_compiles_once_whatever_its_rates():
    traces = []
    stage = descent(traces=traces)
    fused = train(stage, None, Monitor())
    train(dataclasses.replace(stage, rates=stage.rates / 2), None, Monitor())
    assert len(traces) == 1
    assert fused.state.params == pytest.approx(-250, abs=0.1)
    assert train(descent(fused=False), None, Monitor()).state.params == pytest.approx(
        fused.state.params
    )


def test_early_stopping_keeps_the_best_state():
    stage = dataclasses.replace(descent(), validate=lambda s: abs(float(s.params) + 78), patience=2)
    outcome = train(stage, None, Monitor())
    assert (outcome.step, outcome.history[-1]["step"]) == (80, 130)
    assert outcome.state.params == pytest.approx(-80, abs=0.1)


def test_divergence_names_the_step_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(TrainingDiverged, match=r"step 42, .* step 40 is kept"):
        train(descent(floor=-40.5), tmp_path, Monitor())
    resumed, unbroken = train(descent(), tmp_path, Monitor()), train(descent(), None, Monitor())
    assert resumed.history == unbroken.history


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-1] + b"\xa5"])
def test_a_damaged_checkpoint_is_named_and_its_stage_starts_again(tmp_path, damage):
    unbroken, path = train(descent(), tmp_path, Monitor()), tmp_path / "prior.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    monitor, said = Monitor(), []
    monitor.say = said.append
    assert train(descent(), tmp_path, monitor).history == unbroken.history
    assert said == [f"{path} is damaged, so that stage starts again."]
