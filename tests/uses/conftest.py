"""A run that several files read."""

import pytest

import pbcurl
from tests.helpers import QUICK
from tests.uses.helpers import ON_IDENTITIES, people


@pytest.fixture(scope="session")
def matcher(tmp_path_factory):
    (x, groups), (x_test, groups_test) = people(600), people(500, 1)
    settings = QUICK | {"claims": ON_IDENTITIES, "gallery.size": 100, "match.rate": 0.05}
    settings |= {"x_test": x_test, "groups_test": groups_test, "verbose": False}
    return pbcurl.fit(x, None, groups, out=tmp_path_factory.mktemp("run"), **settings)
