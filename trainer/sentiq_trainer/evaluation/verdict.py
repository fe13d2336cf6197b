"""Which of two models to use, judged on the same labelled rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier import load
from sentiq_classifier.labels import can_answer, narrow
from sentiq_classifier.scorer import SENTIMENTS, Scores
from sentiq_db.ratings import polarity
from sentiq_trainer.data.corpus import Corpus
from sentiq_trainer.data.labels import star_values
from sentiq_trainer.data.texts import Rows
from sentiq_trainer.data.trained_on import was_trained_on
from sentiq_trainer.evaluation.metrics import Metrics, compute_metrics, macro_f1
from sentiq_trainer.evaluation.scoring import score_rows

_RESAMPLES = 1_000
_load_shipped = cache(load)


class Gain(NamedTuple):
    """The second model's macro-F1 minus the first's, with a 95% interval."""

    value: float
    low: float
    high: float

    def advice(self, first: str, second: str) -> str:
        """On a tie, the first model is kept."""
        if not self.value:
            return f"Use {first}. The two have the same macro-F1 on these rows."
        low, high = sorted(np.sign(self.value) * 100 * end for end in (self.low, self.high))
        chance = " That lead could be chance, and more labelled rows would settle it." if low <= 0 else ""
        return (
            f"Use {second if self.value > 0 else first}. Its macro-F1 is {abs(self.value) * 100:.1f} points higher "
            f"(95% interval {low:+z.1f} to {high:+z.1f}).{chance}"
        )


def macro_f1_gain(truth: NDArray[np.int64], first: NDArray[np.intp], second: NDArray[np.intp]) -> Gain:
    """A paired bootstrap. It resamples the counts of (truth, first, second), so many rows cost no more than few."""
    kinds, counts = np.unique(np.stack([truth, first, second], axis=1), axis=0, return_counts=True)
    # A few rows may hold no case that a model wins, and nor would any resample. So each model gets one imagined win.
    classes, rows = np.unique(truth, return_counts=True)
    other = (classes + 1) % max(kinds.max() + 1, 2)
    kinds = np.vstack([kinds, np.stack([classes, classes, other], axis=1), np.stack([classes, other, classes], axis=1)])
    shares = np.concatenate([counts, np.tile(rows / len(truth), 2)]) / (len(truth) + 2)
    resampled = np.random.default_rng(0).multinomial(len(truth), shares, _RESAMPLES)
    counts = np.pad(counts, (0, 2 * len(classes)))
    counts, (true, *answers) = np.vstack([counts, resampled]), np.eye(kinds.max() + 1)[kinds.T]  # [kinds, classes]
    before, after = (macro_f1(counts @ (true * each), counts @ true, counts @ each) for each in answers)
    return Gain(float(after[0] - before[0]), *np.quantile((after - before)[1:], [0.025, 0.975]).tolist())


class ShippedComparison(NamedTuple):
    """A trained model beside a shipped one."""

    name: str  # of the shipped model
    trained: Metrics
    shipped: Metrics
    gain: Gain
    folded: bool  # whether the trained model's stars were folded into three classes
    seen: int  # rows that the shipped model was trained on

    def summary(self) -> str:
        folded = f"With the stars folded into three classes, this model has a macro-F1 of {self.trained.macro_f1:.1%}. "
        seen = f" It was trained on {self.seen:,} of these rows, so the figures may be too high."
        return (
            f"{folded * self.folded}On the same rows, the shipped {self.name} has a macro-F1 of "
            f"{self.shipped.macro_f1:.1%} and an accuracy of {self.shipped.accuracy:.1%}.{seen * bool(self.seen)}"
        )

    def advice(self) -> str:
        advice = self.gain.advice(f"the shipped {self.name}", "this model")
        return advice + " Only this model can give stars." * self.folded


def compare_with_shipped(name: str, scores: Scores, corpus: Corpus, rows: Rows) -> ShippedComparison | None:
    """None if the shipped model cannot answer with the corpus's classes."""
    labels: Sequence[str] = corpus.labels
    truth, stars = corpus.classes[rows], star_values(labels)
    if stars and max(stars) in (5, 10):
        sentiments = polarity(np.array(stars), int(max(stars))) + 1
        scores = replace(scores, probabilities=scores.probabilities @ np.eye(3, dtype=np.float32)[sentiments])
        labels, truth = SENTIMENTS, sentiments[truth]
    elif not can_answer(SENTIMENTS, labels):
        return None
    shipped = score_rows(narrow(_load_shipped(name), labels), corpus.texts, rows, f"shipped {name}")
    return ShippedComparison(
        name,
        compute_metrics(scores, truth, labels),
        compute_metrics(shipped, truth, labels),
        macro_f1_gain(truth, shipped.classes, scores.classes),
        folded=bool(stars),
        seen=int(was_trained_on(corpus.texts.keys[rows], name).sum()),
    )
