from dataclasses import replace

import numpy as np

from pbcurl.config.objects import Config
from pbcurl.config.resolve import resolve
from pbcurl.config.schema import given_settings
from pbcurl.pipeline.outline import outline
from pbcurl.pipeline.train import prepare
from pbcurl.settings import DataProfile
from tests.helpers import resolved

RANDOM = {"prior.name": "random"}
ROWS = DataProfile((20,), "rows", units=1000, smallest_stratum=100, classes=10)
IMAGES = replace(ROWS, shape=(32, 32, 3), examples="images", units=50_000)


def config_for(settings, profile):
    """The config for a user's own data with that profile, unless the settings name a source."""
    given = given_settings({"data.name": "python"} | settings)
    return Config.from_settings(resolve(given, profile).settings)


def outline_of(dataset, settings=None):
    found = resolved(dataset, settings)
    return outline(*prepare(found, dataset), found.settings, found.recipe)


def hidden_classes(n, rng):
    """Three classes in 2 dimensions, spread over 40 noisy features."""
    y, mixing = np.arange(n) % 3, np.random.default_rng(5).normal(size=(2, 40))
    latent = np.array([[2, 0], [-1, 2], [-1, -2]])[y] + 0.4 * rng.normal(size=(n, 2))
    return np.float32(latent @ mixing + 3 * rng.normal(size=(n, 40))), y
