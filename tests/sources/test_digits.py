from tests.data.helpers import read


def test_the_digits_keep_a_fifth_of_each_class_for_testing():
    digits = read("digits")
    train, test = digits.train.units.counts, digits.test.units.counts
    assert (train + test).sum() == 1797
    assert (abs(test - (train + test) / 5) <= 0.5).all()
