from dataclasses import dataclass

import numpy as np
import pytest

from sentiq_classifier import ModelError, load
from sentiq_classifier.labels import POLES, narrow
from sentiq_classifier.scorer import SENTIMENTS, Scores


@dataclass
class Fixed:
    labels: tuple
    probabilities: list
    version, language, baseline = "fixed", "en", None

    def score(self, texts):
        ones = np.ones(1, np.int64)
        probabilities = np.array([self.probabilities], np.float32)
        return Scores(
            probabilities, ones, ones, ones * 0, ones < 0, "fixed", labels=self.labels, decided_confidence=0.7
        )


STARS = [0.1, 0.2, 0.5, 0.15, 0.05]


@pytest.mark.parametrize(
    ("offered", "given", "wanted", "expected", "decided"),
    [
        (SENTIMENTS, [0.1, 0.5, 0.4], POLES, [0.2, 0.8], False),
        (SENTIMENTS, [0.03, 0.4, 0.57], POLES, [0.05, 0.95], True),
        (SENTIMENTS, [0.02, 0.6, 0.38], POLES, [0.05, 0.95], False),
        (SENTIMENTS, [0.9, 0.095, 0.005], SENTIMENTS[1:], [0.95, 0.05], False),
        (SENTIMENTS, [0, 1, 0], POLES, [0.5, 0.5], False),
        (SENTIMENTS, [0.1, 0.1, 0.8], SENTIMENTS[::-1], [0.8, 0.1, 0.1], True),
        (("POSITIVE", "NEGATIVE"), [0.4, 0.6], POLES, [0.6, 0.4], False),
        (tuple("12345"), STARS, SENTIMENTS, [0.3, 0.5, 0.2], False),
        (("1 star", "2 stars", "3 stars", "4 stars", "5 stars"), STARS, POLES, [0.6, 0.4], False),
        (tuple("12345"), STARS, ("1", "5"), [2 / 3, 1 / 3], False),
    ],
)
def test_narrowing_renormalises(offered, given, wanted, expected, decided):
    scorer = narrow(Fixed(offered, given), wanted)
    scores = scorer.score(["any"])
    np.testing.assert_allclose(scores.probabilities, [expected], atol=1e-6)
    assert (scores.labels, scores.model, scores.decided[0]) == (wanted, scorer.version, decided)
    assert scorer.version != "fixed"


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (["negative"], "two or more"),
        (["negative", "Negative"], "two or more"),
        (["negative", "postive"], "no label 'postive'.*negative, positive"),
        (SENTIMENTS, "no label 'neutral'"),
    ],
)
def test_labels_that_the_model_cannot_give_are_refused(tiny_mlp, wanted, message):
    with pytest.raises(ModelError, match=message):
        load(tiny_mlp, labels=wanted)


def test_a_models_own_labels_change_nothing(tiny_mlp):
    assert load(tiny_mlp, labels=POLES).version == load(tiny_mlp).version
