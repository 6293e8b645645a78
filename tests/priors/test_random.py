import pytest

from pbcurl.architectures import ARCHITECTURES
from pbcurl.errors import ConfigError
from pbcurl.monitor import Monitor
from pbcurl.pipeline.certification import check_data
from pbcurl.pipeline.train import prepare, resolve_for
from pbcurl.sources.digits import Digits
from tests.priors.helpers import IMAGES, RANDOM, ROWS, config_for


@pytest.mark.parametrize(
    ("settings", "data", "model"),
    [
        ({}, ROWS, "features"),
        ({}, IMAGES, "features"),
        ({"model.name": "mlp"}, ROWS, "mlp"),
        ({"model.dim": 16}, IMAGES, "features"),
        ({"model.name": "cnn"}, IMAGES, "cnn"),
        ({"scope": "pool"}, ROWS, "mlp"),
        ({"tuples": "augmentation"}, ROWS, "mlp"),
    ],
)
def test_the_features_stand_in_only_for_a_model_that_nobody_chose(settings, data, model):
    config = config_for(RANDOM | settings, data)
    assert type(config.architecture) is ARCHITECTURES[model]
    assert config.prior.settings.zero_mean == (model == "features")


def test_a_share_that_cuts_into_what_tuning_saw_is_doubted():
    digits = Digits().read(Monitor())

    def is_doubted(settings):
        warnings = check_data(*prepare(resolve_for(settings, digits), digits))
        return any(warning.id == "tuned-on-bound-split" for warning in warnings)

    assert not is_doubted(RANDOM)
    assert is_doubted(RANDOM | {"prior.share": 0.05})
    assert is_doubted({"prior.share": 0.1})
    assert is_doubted({"prior.share": 0.1, "model.name": "features"})


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"prior.zero_mean": True}, "needs prior=random"),
        ({"model.name": "features", "model.hidden": [4, 4, 4]}, "DIRECTIONS"),
        ({"model.name": "features", "model.hidden": [4, 4]}, "needs images"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, complaint):
    with pytest.raises(ConfigError, match=complaint):
        config_for(settings, ROWS)
