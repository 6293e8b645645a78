import pytest

from pbcurl.architectures import ARCHITECTURES
from tests.priors.helpers import IMAGES, config_for


@pytest.mark.parametrize(
    ("settings", "model", "prototypes"),
    [
        ({}, "resnet", True),
        ({"loss": "logistic"}, "resnet", False),
        ({"model.dim": 16}, "resnet", True),
        ({"model.name": "cnn"}, "cnn", True),
        ({"method": "supervised"}, "cnn", False),
        ({"prior.name": "pretext"}, "cnn", False),
        ({"tuples": "augmentation"}, "cnn", False),
    ],
)
def test_cifar_gets_the_resnet_where_a_prior_trains_it(settings, model, prototypes):
    config = config_for({"data.name": "cifar100"} | settings, IMAGES)
    assert type(config.architecture) is ARCHITECTURES[model]
    assert config.architecture.prototypes == prototypes
