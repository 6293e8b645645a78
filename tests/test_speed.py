"""What keeps runs short gives the same answers. Nothing here is timed."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness

from pbcurl import programs
from pbcurl.config import DataProfile, build_config
from pbcurl.sources.digits import read_digits
from pbcurl.report.embedding_map import t_sne


def settings_for(units, **settings):
    data = DataProfile((20,), units, labelled=True, grouped=False, spanning=False)
    return build_config({"data.name": "python"} | settings, data)


def test_effort_grows_with_the_units_and_the_users_setting_wins():
    few, many = settings_for(1000), settings_for(100_000)
    assert few.posterior.steps < many.posterior.steps
    assert few.prior.steps < many.prior.steps
    assert few.monte_carlo.tuples < many.monte_carlo.tuples
    assert settings_for(1000, **{"monte_carlo.tuples": 7}).monte_carlo.tuples == 7


def test_a_posterior_that_does_the_learning_keeps_its_whole_effort():
    few, many = (settings_for(units, **{"prior.name": "random"}) for units in (1000, 100_000))
    assert (few.posterior, few.monte_carlo) == (many.posterior, many.monte_carlo)


def test_a_program_is_compiled_once_and_never_stands_in_for_another():
    x, y = np.float32([1, 2]), np.float32([3, 4])
    table, calls = np.arange(5000, dtype=np.float32), []
    cases = [
        (lambda a, b: a, x),
        (lambda a, b: b, y),
        (lambda a, b: a + jnp.sum(table * a[0]), x + table.sum()),
        (lambda a, b: a + jnp.sum(table[::-1].clip(0, 1) * a[0]), x + 4999),
        (lambda a, b: jax.pure_callback(np.negative, a, a), -x),
        (lambda a, b: jax.pure_callback(np.square, a, a), x**2),
    ]
    for _ in range(2):
        for function, expected in cases:
            np.testing.assert_allclose(programs.Program(function)(x, y), expected, 1e-6)
        calls.append(list(programs._kept.values())[-4:])
    assert all(first is second for first, second in zip(*calls, strict=True))
    assert programs.Program(lambda a, b: {"only": a})(x, y).keys() == {"only"}


def test_nor_when_jax_turns_constants_into_arguments():
    code = """
import numpy as np
from pbcurl.programs import Program
for table in np.zeros(500, "f"), np.ones(500, "f"):
    print(Program(lambda x: (x * table).sum())(np.ones(500, "f")))
"""
    environment = os.environ | {"JAX_USE_SIMPLIFIED_JAXPR_CONSTANTS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == ["0.0", "500.0"]


def test_the_digits_are_scikit_learns():
    dataset, (x, y) = read_digits(), load_digits(return_X_y=True)
    ours = np.vstack([np.c_[part.x[:], part.y] for part in (dataset.train, dataset.test)])
    np.testing.assert_array_equal(np.unique(ours, axis=0), np.unique(np.c_[x, y], axis=0))


def test_the_map_keeps_neighbours_as_well_as_scikit_learns():
    x = load_digits().data[:400]
    theirs = TSNE(max_iter=400, init="random", random_state=0).fit_transform(x)
    assert trustworthiness(x, t_sne(x)) > trustworthiness(x, theirs) - 0.01
    assert np.isfinite(t_sne(np.eye(2)[[0, 0, 0, 0, 1]])).all()
