import jax.numpy as jnp
import numpy as np
import polars
import pytest
import scipy.sparse

from tests.data.helpers import read_python
from tests.helpers import blobs

X, Y = blobs(classes=3, each=10)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: scipy.sparse.csr_array(x),
        lambda x: x.astype(jnp.bfloat16),
        lambda x: jnp.asarray(x, jnp.bfloat16),
        lambda x: polars.DataFrame(x),
        lambda x: pytest.importorskip("torch").tensor(x, requires_grad=True).bfloat16(),
    ],
)
def test_other_libraries_arrays_are_read(form):
    x = np.round(4 * X) / 4
    dataset = read_python(form(x), Y)
    np.testing.assert_array_equal(dataset.train.x, x)
