import numpy as np
import pandas as pd
import pytest

import pbcurl
from tests.helpers import QUICK, blobs

X, Y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcdefgh")).assign(
    kind=np.array(["<script>", "=1+1", "c", "d", "e", "f"])[Y]
)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run():
    return pbcurl.fit(FRAME, "kind", x_test=FRAME.iloc[:, ::-1], verbose=False, **QUICK)
