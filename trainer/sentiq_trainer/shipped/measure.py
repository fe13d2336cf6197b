"""Measures a three-class model on sources that it was not trained on."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.scorer import SENTIMENTS, Scores
from sentiq_trainer.data.texts import text_keys
from sentiq_trainer.evaluation.metrics import compute_metrics
from sentiq_trainer.shipped.data.examples import is_for_calibration
from sentiq_trainer.shipped.data.sources import Source, read_source

TEST_ROWS = 1_000  # of each source, at most


class Figures(NamedTuple):
    """A figure is NaN where the rows cannot give it."""

    polarity: float  # balanced accuracy on positive against negative, with the neutral rows left out
    macro_f1: float
    decided: float  # the share of rows
    decided_accuracy: float
    neutral_decided_as_polar: float  # the share of neutral rows


def measure(scores: Scores, truth: NDArray[np.int64]) -> Figures:
    metrics, leans_positive = compute_metrics(scores, truth, SENTIMENTS), np.greater(*scores.probabilities.T[[2, 0]])
    neutral = truth == 1
    return Figures(
        float(leans_positive[truth == 2].mean() + 1 - leans_positive[truth == 0].mean()) / 2,
        metrics.macro_f1 if neutral.any() else np.nan,
        metrics.decided_share,
        np.nan if metrics.decided_accuracy is None else metrics.decided_accuracy,
        float((scores.decided & (scores.classes != 1))[neutral].mean()) if neutral.any() else np.nan,
    )


def mean(figures: Iterable[Figures]) -> Figures:
    """Each source counts the same."""
    return Figures(*np.ma.masked_invalid(list(figures)).mean(axis=0).filled(np.nan).tolist())


def read_test_rows(data: Path, source: Source) -> tuple[list[str], NDArray[np.int64]]:
    """A fixed sample from the half of a left-out source that nothing is fitted on."""
    texts, labels = read_source(data, source)
    keys = np.array(text_keys(texts), np.uint64)
    rows = np.flatnonzero(~is_for_calibration(keys))
    rows = rows[np.argsort(keys[rows], kind="stable")[:TEST_ROWS]]
    return [texts[row] for row in rows], np.array(labels)[rows]
