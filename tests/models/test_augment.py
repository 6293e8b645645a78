import jax
import numpy as np

from pbcurl.models.augment import augment, unit_offsets
from pbcurl.settings import AugmentConfig
from tests.helpers import units_of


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


def test_a_crop_is_a_window_of_its_image():
    ramp = np.broadcast_to(np.arange(16, dtype=np.float32)[:, None], (50, 16, 16, 1))
    views = np.asarray(augment(AugmentConfig(crop=0.75), None, jax.random.key(0), ramp))[..., 0]
    steps = np.diff(views, axis=2)
    assert views.min() > -1e-4 and views.max() < 15 + 1e-4
    assert np.ptp(steps, axis=(1, 2)).max() < 1e-4 and 0.43 < steps.min() < 0.6


def test_a_warp_is_a_linear_map_about_the_centre():
    places = np.indices((17, 21), np.float32).transpose(1, 2, 0) - np.float32([8, 10])
    images = np.broadcast_to(places, (50, 17, 21, 2))
    views = np.asarray(augment(AugmentConfig(warp=0.2), None, jax.random.key(0), images))
    maps = np.stack([views[:, 9, 10], views[:, 8, 11]], 1)
    inner = places[4:-4, 4:-4]
    np.testing.assert_allclose(views[:, 4:-4, 4:-4], inner[None] @ maps[:, None], atol=1e-4)
    assert 0.18 < np.abs(maps - np.eye(2)).max() <= 0.2
