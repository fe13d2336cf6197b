"""How right a model is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sentiq_classifier import load
from sentiq_classifier.device import select_device
from sentiq_classifier.scorer import Baseline, Scorer, Scores
from sentiq_trainer.corpus import read_corpus
from sentiq_trainer.seen import mention_seen
from sentiq_trainer.settings import Reading
from sentiq_trainer.split import thin
from sentiq_trainer.texts import Rows, Texts, chunks

BINS = 15


class ClassQuality(msgspec.Struct, frozen=True):
    rows: int
    precision: float
    recall: float


class Quality(msgspec.Struct, frozen=True):
    rows: int
    accuracy: float
    accuracy_margin: float  # half of a 95% interval
    balanced_accuracy: float
    calibration_error: float
    decided_share: float
    decided_accuracy: float | None
    classes: dict[str, ClassQuality]
    confusion: list[list[int]]  # [true class, answer]

    def summary(self) -> str:
        right = "" if self.decided_accuracy is None else f", and {self.decided_accuracy:.2%} of those right"
        return (
            f"Accuracy {self.accuracy:.2%} ± {self.accuracy_margin:.2%} on {self.rows:,} rows "
            f"(balanced {self.balanced_accuracy:.2%}). Calibration error {self.calibration_error:.3f}. "
            f"{self.decided_share:.1%} decided{right}."
        )


def evaluate(model: str, data: Sequence[Path], reading: Reading, gpu: int | None, count: int | None) -> Quality:
    scorer = load(model, select_device(gpu))
    corpus = read_corpus(data, reading).seen_as(scorer.labels)
    rows = thin(corpus.labelled, count, 0)
    mention_seen(corpus.texts.keys[rows], model)
    return judge(score_rows(scorer, corpus.texts, rows), corpus.classes[rows], scorer.labels)


def score_rows(scorer: Scorer, texts: Texts, rows: Rows, name: str = "scoring") -> Scores:
    parts = [scorer.score([])]
    with tqdm(desc=name, total=len(rows), unit=" reviews", leave=False, disable=None, delay=1) as bar:
        for chunk in chunks(rows):
            parts.append(scorer.score(texts[chunk]))
            bar.update(len(chunk))
    return _joined(parts)


def _joined(parts: list[Scores]) -> Scores:
    """Rows follow each other, and counts and times add up."""
    joined: dict[str, Any] = {}
    for field, first in vars(parts[0]).items():
        values = [getattr(part, field) for part in parts]
        if isinstance(first, np.ndarray):
            joined[field] = np.concatenate(values)
        elif isinstance(first, int | float):
            joined[field] = sum(values)
    return replace(parts[0], **joined)


def reviews_a_second(scores: Scores) -> float:
    return len(scores.tokens) / (scores.tokenize_seconds + scores.model_seconds)


def judge(scores: Scores, truth: NDArray[np.int64], labels: Sequence[str]) -> Quality:
    right, decided = scores.classes == truth, scores.decided
    confusion = np.bincount(truth * len(labels) + scores.classes, minlength=len(labels) ** 2).reshape(len(labels), -1)
    rows, hits = confusion.sum(axis=1), confusion.diagonal()
    precision, recall = hits / np.maximum(confusion.sum(axis=0), 1), hits / np.maximum(rows, 1)
    confidence, accuracy, share = reliability(scores.confidence, right)
    return Quality(
        rows=len(truth),
        accuracy=float(right.mean()),
        accuracy_margin=margin(right),
        balanced_accuracy=float(recall[rows > 0].mean()),
        calibration_error=float(np.abs(confidence - accuracy) @ share),
        decided_share=float(decided.mean()),
        decided_accuracy=float(right[decided].mean()) if decided.any() else None,
        classes=dict(zip(labels, map(ClassQuality, rows.tolist(), precision.tolist(), recall.tolist()), strict=True)),
        confusion=confusion.tolist(),
    )


def margin(values: NDArray[np.bool_] | NDArray[np.int64], outcomes: Sequence[int] = (0, 0, 1, 1)) -> float:
    """Half of a 95% interval for the mean. As in Agresti-Coull, four added `outcomes` keep a few like rows unsure."""
    padded = np.concatenate([values, outcomes])
    return float(1.96 * padded.std() / np.sqrt(len(padded)))


def reliability(confidence: NDArray[np.float32], right: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each confidence bin that has rows: their mean confidence, their accuracy and their share of all rows."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(np.int64)
    counts = np.bincount(bins)
    used = counts > 0
    means = [np.bincount(bins, values)[used] / counts[used] for values in (confidence, right)]
    return np.stack([*means, counts[used] / len(bins)])


def baseline(scores: Scores) -> Baseline:
    shares = np.bincount(scores.classes, minlength=scores.probabilities.shape[1]) / len(scores.classes)
    return Baseline(
        confidence=round(float(scores.confidence.mean()), 4),
        undecided_share=round(1 - float(scores.decided.mean()), 4),
        unknown_share=round(float(scores.unknown.sum() / max(scores.words.sum(), 1)), 4),
        label_shares=tuple(shares.round(4).tolist()),
    )
