import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import pbcurl
from pbcurl.sklearn import CertifiedClassifier
from tests.helpers import QUICK, blobs

PLAIN = {"model": "identity", "method": "holdout", "claims": ["top1"]}
EXPECTED_FAILURES = {}


def test_it_is_fit_in_a_pipeline_and_survives_cloning_and_pickling():
    (x, y), names = blobs(classes=3), np.array(["b", "c", "a"], object)
    pipeline = make_pipeline(FunctionTransformer(np.tanh), CertifiedClassifier(**QUICK))
    pipeline = clone(pipeline).set_params(certifiedclassifier__monte_carlo__draws=50)
    ours = pipeline.fit(x, names[y])[-1]
    run = pbcurl.fit(np.tanh(x), names[y], verbose=False, **QUICK | {"monte_carlo.draws": 50})
    assert ours.certificate_.claims == run.certificate.claims
    again = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(again.predict(x), run.predict(np.tanh(x)))
    np.testing.assert_array_equal(again.transform(x), run.embed(np.tanh(x)))
    assert (again.classes_[again.predict_proba(x).argmax(1)] == again.predict(x)).all()
    assert again.score(x, names[y]) > 0.9 and not hasattr(clone(ours), "certificate_")


@pytest.mark.parametrize("labels", [[True, False], [10.0, 9.0], [10, 9], ["10", "9"]])
def test_a_frame_with_groups_keeps_its_kind_of_labels(labels):
    x, y = blobs(classes=2, spread=0.1)
    frame = pd.DataFrame(x).add_prefix("x").assign(site=["n", "s", None] * 40)
    given = np.array(labels)[y]
    fitted = CertifiedClassifier(**PLAIN).fit(frame, given, groups=np.arange(120) % 40)
    assert fitted.predict(frame).dtype == given.dtype and fitted.score(frame, given) == 1
    assert (fitted.classes_[fitted.predict_proba(frame).argmax(1)] == given).all()
    assert fitted.certificate_.claim("top1").m == 32  # of the 40 groups
    assert fitted.set_output(transform="pandas").transform(frame).shape == (120, 11)


def test_a_refusal_is_a_value_error_and_the_mean_classifier_has_no_probabilities():
    with pytest.raises(ValueError, match="no setting 'delat'"):
        CertifiedClassifier(delat=0.1).fit(*blobs())
    assert not hasattr(CertifiedClassifier(classifier="mean"), "predict_proba")


@pytest.mark.slow
def test_scikit_learns_own_checks():
    check_estimator(CertifiedClassifier(**PLAIN), expected_failed_checks=EXPECTED_FAILURES)


def test_features_are_fitted_on_the_prior_split_so_noise_gets_no_low_bound(rng):
    x, y = rng.normal(size=(200, 5000)), np.arange(200) % 2
    classifier = CertifiedClassifier(features=SelectKBest(k=100), **PLAIN)
    classifier = clone(classifier).set_params(features__k=50).fit(x, y)
    prior = classifier.run_.split == "prior"
    alone = SelectKBest(k=50).fit(x[prior], y[prior])
    assert prior.sum() == 100 and (classifier.features_.scores_ == alone.scores_).all()
    assert classifier.certificate_.claim("top1").bound > 0.5
    assert pickle.loads(pickle.dumps(classifier)).predict(x).shape == (200,)
    leaky = make_pipeline(SelectKBest(k=50), CertifiedClassifier(**PLAIN)).fit(x, y)
    assert leaky[-1].certificate_.claim("top1").bound < 0.4


def test_a_step_cannot_hide_copies(rng):
    x = np.c_[np.tile(rng.normal(size=(40, 2)), (5, 1)), np.arange(200)]
    with pytest.raises(ValueError, match="160 rows of X repeat another"):
        CertifiedClassifier(features=FunctionTransformer(np.tanh), **PLAIN).fit(x, x[:, 0] > 0)


def test_features_may_read_texts(rng):
    words = np.array([f"word{n}" for n in range(300)])
    y = np.arange(200) % 2
    texts = [" ".join([["red", "blue"][label], *rng.choice(words, 6)]) for label in y]
    classifier = CertifiedClassifier(features=TfidfVectorizer(min_df=5), **PLAIN).fit(texts, y)
    assert classifier.predict(["red word1", "blue word1"]).tolist() == [0, 1]


def test_a_search_passes_groups_on_or_is_refused():
    x, y = blobs(classes=2)
    groups = np.arange(len(y)) // 6
    pipeline = make_pipeline(CertifiedClassifier(**PLAIN))
    search = GridSearchCV(pipeline, {}, cv=GroupKFold(2), error_score="raise")
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        search.fit(x, y, groups=groups)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_val_score(pipeline, x, y, groups=groups, cv=GroupKFold(2), error_score="raise")
    with config_context(enable_metadata_routing=True):
        search.fit(x, y, groups=groups)
    assert search.best_estimator_[-1].certificate_.data.unit == "group"


def test_a_class_of_one_row_has_no_probability():
    x, y = blobs(classes=2)
    y = np.r_[7, y[1:]]
    with pytest.warns(pbcurl.PbcurlWarning, match="never predicted"):
        classifier = CertifiedClassifier(**PLAIN).fit(x, y)
    probabilities = classifier.predict_proba(x)
    assert classifier.classes_.tolist() == [0, 1, 7] and not probabilities[:, 2].any()
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-5)


def test_a_pickle_from_before_features_still_predicts():
    x, y = blobs(classes=2)
    classifier = CertifiedClassifier(**PLAIN).fit(x, y)
    expected = classifier.predict(x)
    del classifier.features, classifier.features_
    loaded = pickle.loads(pickle.dumps(classifier))
    assert (loaded.predict(x) == expected).all() and clone(loaded).features is None
