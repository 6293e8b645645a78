import os
import tempfile
from pathlib import Path

import absl.logging
import jax
import numpy as np
import pytest
from hypothesis import settings

from pbcurl.cli.process import cache_compiled_code
from pbcurl.report.page import REPORT
from tests.helpers import blobs

# The tests' networks are tiny, so they spend their time compiling. Subprocesses inherit this.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
jax.config.update("jax_disable_most_optimizations", True)
jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Keep out of the user's cache. Workers and subprocesses inherit this one."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="pbcurl-cache-")
        config.add_cleanup(cache.cleanup)
        os.environ["PBCURL_CACHE"] = cache.name
    cache_compiled_code()
    # Hydra's logging set-up closes the stream of absl's handler, which may be pytest's own.
    handler = absl.logging.get_absl_handler()
    handler.close = handler.python_handler.close = lambda: None


@pytest.fixture(scope="session", autouse=True)
def _quick_reports():
    """Drawing takes longer than a test's training. test_report.py and every subprocess do draw."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pbcurl.measure.diagnostics._MAP_POINTS", 30)
        patch.setattr("pbcurl.pipeline.train.write_report", lambda f: f.write_bytes(REPORT, b""))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PBCURL_DATA"):
        pytest.skip("set PBCURL_DATA to a folder that holds CIFAR-100 and AUSLAN")
    return str(Path(os.environ["PBCURL_DATA"]).resolve())


@pytest.fixture(scope="session")
def blobs_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "blobs.npz"
    (x, y), (x_test, y_test) = blobs(), blobs(seed=1)
    np.savez(path, x=x, y=y, x_test=x_test, y_test=y_test)
    return path
