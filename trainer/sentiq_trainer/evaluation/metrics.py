"""Accuracy, calibration error and the other figures that describe a model's answers."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.scorer import Baseline, Scores
from sentiq_trainer.data.labels import format_labels, star_values

BINS = 15
LOW_RECALL = 0.5


class ClassMetrics(msgspec.Struct, frozen=True):
    rows: int
    precision: float
    recall: float


class Metrics(msgspec.Struct, frozen=True):
    rows: int
    macro_f1: float  # each class that has rows counts the same, so a rare class that is missed shows here
    within_one_star: float | None  # only where the classes are stars
    accuracy: float
    accuracy_margin: float  # half of a 95% interval
    balanced_accuracy: float
    calibration_error: float
    decided_share: float
    decided_accuracy: float | None
    classes: dict[str, ClassMetrics]
    confusion: list[list[int]]  # [true class, predicted class]

    def summary(self) -> str:
        stars = "" if self.within_one_star is None else f" {self.within_one_star:.1%} are within one star."
        decided = "" if self.decided_accuracy is None else f", with an accuracy of {self.decided_accuracy:.2%}"
        lead = " ".join([f"Macro-F1 {self.macro_f1:.1%} on {self.rows:,} rows.{stars}", *self.weaknesses()])
        return (
            f"{lead}\nAccuracy {self.accuracy:.2%} ± {self.accuracy_margin:.2%} "
            f"(balanced accuracy {self.balanced_accuracy:.2%}, calibration error {self.calibration_error:.3f}). "
            f"{self.decided_share:.1%} of the rows are decided{decided}."
        )

    def weaknesses(self, model: str = "The model") -> list[str]:
        """Sentences about the classes that the model mostly misses, and those that the rows say nothing about."""
        missed = [
            f"{round(each.recall * each.rows):,} of the {each.rows:,} reviews labelled {label[:40]}"
            for label, each in sorted(self.classes.items(), key=lambda item: item[1].recall)
            if each.rows and each.recall < LOW_RECALL
        ]
        absent = format_labels([label for label, each in self.classes.items() if not each.rows])
        more = f" It also misses most reviews of {len(missed) - 3} more classes." * (len(missed) > 3)
        return [
            *(
                [f"{model} found only {', and '.join(missed[:3])}.{more}".replace("only 0 of", "none of", 1)]
                if missed
                else []
            ),
            *([f"No row is labelled {absent}, so the figures say nothing about that."] if absent else []),
        ]


def compute_metrics(scores: Scores, truth: NDArray[np.int64], labels: Sequence[str]) -> Metrics:
    correct, decided = scores.classes == truth, scores.decided
    confusion = np.bincount(truth * len(labels) + scores.classes, minlength=len(labels) ** 2).reshape(len(labels), -1)
    rows, hits = confusion.sum(axis=1), confusion.diagonal()
    precision, recall = hits / np.maximum(confusion.sum(axis=0), 1), hits / np.maximum(rows, 1)
    confidence, accuracy, share = reliability(scores.confidence, correct)
    stars = np.array(star_values(labels) or [])
    return Metrics(
        rows=len(truth),
        macro_f1=float(macro_f1(hits, rows, confusion.sum(axis=0))),
        within_one_star=float((abs(stars[truth] - stars[scores.classes]) <= 1).mean()) if len(stars) else None,
        accuracy=float(correct.mean()),
        accuracy_margin=margin_of_error(correct),
        balanced_accuracy=float(recall[rows > 0].mean()),
        calibration_error=float(np.abs(confidence - accuracy) @ share),
        decided_share=float(decided.mean()),
        decided_accuracy=float(correct[decided].mean()) if decided.any() else None,
        classes=dict(zip(labels, map(ClassMetrics, rows.tolist(), precision.tolist(), recall.tolist()), strict=True)),
        confusion=confusion.tolist(),
    )


def macro_f1(hits: NDArray[Any], rows: NDArray[Any], answers: NDArray[Any]) -> NDArray[np.float64]:
    """The mean F1 of the classes that have rows. Each argument is a count for each class, on its last axis."""
    return np.asarray((2 * hits / np.maximum(rows + answers, 1)).sum(axis=-1) / (rows > 0).sum(axis=-1))


def margin_of_error(
    values: NDArray[np.bool_] | NDArray[np.int64], pseudo_counts: Sequence[int] = (0, 0, 1, 1)
) -> float:
    """Half of a 95% interval for the mean. Adding `pseudo_counts` (Agresti-Coull) keeps it wide for few rows."""
    padded = np.concatenate([values, pseudo_counts])
    return float(1.96 * padded.std() / np.sqrt(len(padded)))


def reliability(confidence: NDArray[np.float32], correct: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each confidence bin that has rows: their mean confidence, their accuracy and their share of all rows."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(np.int64)
    counts = np.bincount(bins)
    used = counts > 0
    means = [np.bincount(bins, values)[used] / counts[used] for values in (confidence, correct)]
    return np.stack([*means, counts[used] / len(bins)])


def drift_baseline(scores: Scores) -> Baseline:
    """The figures that a worker's drift metrics are compared with."""
    shares = np.bincount(scores.classes, minlength=scores.probabilities.shape[1]) / len(scores.classes)
    return Baseline(
        confidence=round(float(scores.confidence.mean()), 4),
        undecided_share=round(1 - float(scores.decided.mean()), 4),
        unknown_share=round(float(scores.unknown.sum() / max(scores.words.sum(), 1)), 4),
        label_shares=tuple(shares.round(4).tolist()),
    )
