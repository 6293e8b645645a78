import jax
import numpy as np
import pytest

from pbcurl.certify.tuple_risk import margins
from pbcurl.learn import losses
from pbcurl.learn.batches import FixedTuples, InBatch
from tests.learn.helpers import GENERATORS, LAW, UNITS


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
