import numpy as np
import pytest

from pbcurl.learn.loop import train
from pbcurl.monitor import Monitor
from pbcurl.streams import Stream
from tests.learn.helpers import prior_training


@pytest.mark.parametrize(
    ("name", "loss"), [("rmsprop", "hinge"), ("sgd", "logistic"), ("muon", "prototype")]
)
def test_every_optimizer_and_loss_learns(name, loss):
    training, examples, _ = prior_training({"prior.optimizer": name, "loss": loss})
    history = train(training.stage("prior", examples.units, Stream.PRIOR), None, Monitor()).history
    first, last = (np.mean([row["loss"] for row in rows]) for rows in (history[:3], history[-20:]))
    assert last < 0.85 * first


def test_the_prior_may_train_on_more_positives_than_the_claim_has():
    training, examples, _ = prior_training({"prior.positives": 5})
    batch = training.stage("prior", examples.units, Stream.PRIOR).batches.take(0, 1)
    assert batch.rows.shape == (1, 6, 8) and (examples.y[batch.rows[0]] == batch.labels).all()
