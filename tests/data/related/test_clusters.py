"""Near copies end in one cluster, so that no case is in both splits."""

import numpy as np
import pytest

from experiments.screen import Drawn, as_dataset, groups, refusal
from pbcurl.data.related import near_copy_clusters
from pbcurl.errors import DataError


def clusters(x, kinds=()):
    return near_copy_clusters(as_dataset(Drawn(x, np.zeros(len(x)), kinds)))


def cells(first, second):
    """How many sets two partitions cut the rows into."""
    return len(set(zip(first, second, strict=True)))


@pytest.mark.parametrize(
    ("noise", "cases", "size", "width"),
    [
        (0, 100, 20, 20),
        (0.02, 100, 20, 20),
        (0.2, 100, 20, 20),
        (0.02, 4, 1000, 20),
        (0.02, 3000, 2, 20),
        (0.02, 100, 20, 3),
        (0.1, 100, 5, 500),
    ],
)
def test_no_case_is_divided(rng, noise, cases, size, width):
    x = groups(rng, noise, cases, size, width, named=True).x
    cluster = clusters(x[:, 1:])
    assert cells(cluster, x[:, 0]) == cases
    assert cluster.max() + 1 >= cases * (0.9 if width > 3 else 0.3)


def test_mirrored_and_recompressed_images_are_joined(photos):
    cluster = clusters(photos.x)
    assert cells(cluster, np.arange(600) // 10) == cluster.max() + 1 == 60
    assert not refusal(as_dataset(photos, cluster))


def test_the_clusters_answer_the_refusal(rng):
    drawn = groups(rng, 0.02)
    assert not refusal(as_dataset(drawn, clusters(drawn.x)))


def test_categories_and_empty_cells_are_compared(rng):
    cases = np.column_stack([rng.integers(2**48, size=(200, 3)), rng.normal(size=(200, 10))])
    cases[rng.random(cases.shape) < 0.1] = np.nan
    x = np.repeat(cases, 5, axis=0)
    x[:, 3:] += 0.02 * rng.normal(size=(1000, 10))
    cluster = clusters(x, ("category",) * 3)
    assert cells(cluster, np.arange(1000) // 5) == cluster.max() + 1 == 200


def test_neither_labels_nor_order_matter(rng):
    drawn = groups(rng, 0.1, width=3)
    order = rng.permutation(2000)
    assert (near_copy_clusters(as_dataset(drawn))[order] == clusters(drawn.x[order])).all()


def test_equal_rows_are_one_cluster():
    assert not clusters(np.ones((5, 2))).any()


def test_too_many_rows_are_refused():
    with pytest.raises(DataError, match="at most 500,000 rows"):
        clusters(np.zeros((500_001, 1)))
