import io

import numpy as np
import pytest
from PIL import Image

from experiments.screen import Drawn


@pytest.fixture(scope="session")
def photos():
    """Sixty pictures, each saved ten times: at several qualities, and every other one mirrored."""
    rng = np.random.default_rng(0)
    copies = []
    for _ in range(60):
        original = np.kron(rng.integers(256, size=(8, 8, 3)), np.ones((4, 4, 1))).astype("u1")
        for copy in range(10):
            file = io.BytesIO()
            picture = Image.fromarray(original[:, ::-1] if copy % 2 else original)
            picture.save(file, "JPEG", quality=50 + 5 * copy)
            copies.append(np.asarray(Image.open(file)))
    return Drawn(np.stack(copies), np.repeat(rng.permutation(60) % 2, 10))
