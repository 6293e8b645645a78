from dataclasses import replace

from tests.priors.helpers import RANDOM, ROWS, config_for


def config_at(units, settings=None):
    return config_for(settings or {}, replace(ROWS, units=units, smallest_stratum=units // 10))


def test_effort_grows_with_the_units_and_the_users_setting_wins():
    few, many = config_at(1000), config_at(100_000)
    assert few.method.posterior.steps < many.method.posterior.steps
    assert few.prior.settings.steps < many.prior.settings.steps
    assert few.claims.sizes.tuples < many.claims.sizes.tuples
    assert config_at(1000, {"monte_carlo.tuples": 7}).claims.sizes.tuples == 7


def test_a_posterior_that_does_the_learning_keeps_its_whole_effort():
    few, many = config_at(1000, RANDOM), config_at(100_000, RANDOM)
    assert few.method.posterior == many.method.posterior
    assert few.claims.sizes == many.claims.sizes
