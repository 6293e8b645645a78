import numpy as np
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness

from pbcurl.measure.embedding_map import t_sne


def test_the_map_keeps_neighbours_as_well_as_scikit_learns():
    x = load_digits().data[:400]
    theirs = TSNE(max_iter=400, init="random", random_state=0).fit_transform(x)
    assert trustworthiness(x, t_sne(x)) > trustworthiness(x, theirs) - 0.01
    assert np.isfinite(t_sne(np.eye(2)[[0, 0, 0, 0, 1]])).all()
