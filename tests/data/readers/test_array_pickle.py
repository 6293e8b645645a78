import io
import os
import pickle

import numpy as np
import pytest

from pbcurl.data.readers.array_pickle import load_array_pickle


def test_only_arrays_are_unpickled(tmp_path):
    class Makes:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    array = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    for protocol in 2, 4:
        read = load_array_pickle(io.BytesIO(pickle.dumps({"data": array}, protocol)))
        np.testing.assert_array_equal(read["data"], array)
    for content in Makes(), np.array([1, "a"], dtype=object):
        with pytest.raises(pickle.UnpicklingError):
            load_array_pickle(io.BytesIO(pickle.dumps({"data": content}, 2)))
    assert not (tmp_path / "ran").exists()
