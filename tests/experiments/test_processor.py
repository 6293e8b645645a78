import numpy as np

from experiments import processor


def test_the_processor_needs_labels_and_a_small_penalty(rng):
    downstream = processor.sample(rng, processor.DOWNSTREAM)

    def outcome(penalty, labelled):
        return processor.evaluate(processor.processor(rng, 4, penalty, labelled), *downstream)

    ideal, plain = outcome(0.3, None), processor.evaluate(np.eye(processor.X), *downstream)
    assert ideal["signal_lost"] < 1e-3 and ideal["redundancy"] < 1e-3
    assert ideal["excess"] < plain["excess"] / 2
    assert outcome(3, None)["signal_lost"] > 0.99
    assert outcome(0.3, processor.sample(rng, 10))["signal_lost"] > 0.9
