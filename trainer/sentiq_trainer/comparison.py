"""`trainer compare`: two models on the user's own rows."""

import logging
from pathlib import Path

import msgspec
import numpy as np

from sentiq_classifier import load
from sentiq_classifier.cascade import match_labels
from sentiq_classifier.device import select_device
from sentiq_db.errors import DataError
from sentiq_trainer.corpus import UNLABELLED, read_corpus
from sentiq_trainer.evaluation import margin, reviews_a_second, score_rows
from sentiq_trainer.inputs import open_file
from sentiq_trainer.seen import mention_seen
from sentiq_trainer.settings import Reading
from sentiq_trainer.split import thin

log = logging.getLogger(__name__)


class Contender(msgspec.Struct):
    model: str
    reviews_per_second: float
    accuracy: float | None = None


class Flip(msgspec.Struct):
    text: str
    a: str
    b: str
    truth: str | None


class Comparison(msgspec.Struct):
    rows: int
    agreement: float
    flipped: int
    a: Contender
    b: Contender
    flips: list[Flip]  # where the two differ most
    accuracy_difference: float | None = None  # b - a
    interval: tuple[float, float] | None = None  # 95%, paired


def compare(
    models: tuple[str, str], data: Path, reading: Reading, gpu: int | None, count: int | None, shown: int
) -> Comparison:
    a, b = (load(model, select_device(gpu)) for model in models)
    columns = match_labels(a.labels, b.labels)
    if _has_labels(data, reading):
        corpus = read_corpus([data], reading).seen_as(a.labels)
    else:
        corpus = read_corpus([], reading, [data])
    rows = thin(np.arange(len(corpus.texts)), count, 0)
    mention_seen(corpus.texts.keys[rows], *models)
    first, second = (score_rows(scorer, corpus.texts, rows, scorer.version) for scorer in (a, b))
    probabilities, truth = np.stack([first.probabilities, second.probabilities[:, columns]]), corpus.classes[rows]
    answers = probabilities.argmax(axis=2)
    flipped = np.flatnonzero(answers[0] != answers[1])
    widest = flipped[np.argsort(-np.ptp(probabilities[:, flipped], axis=0).sum(axis=1), kind="stable")[:shown]]
    flips = [
        Flip(text, a.labels[answers[0, at]], a.labels[answers[1, at]], a.labels[truth[at]] if truth[at] >= 0 else None)
        for at, text in zip(widest, corpus.texts[rows[widest]], strict=True)
    ]
    sides = Contender(first.model, reviews_a_second(first)), Contender(second.model, reviews_a_second(second))
    result = Comparison(len(rows), 1 - len(flipped) / len(rows), len(flipped), *sides, flips)
    if (truth != UNLABELLED).any():
        right = (answers == truth)[:, truth != UNLABELLED].astype(np.int64)
        result.a.accuracy, result.b.accuracy = right.mean(axis=1).tolist()
        gains = right[1] - right[0]
        gain, spread = float(gains.mean()), margin(gains, outcomes=(-1, 0, 0, 1))
        result.accuracy_difference, result.interval = gain, (max(gain - spread, -1), min(gain + spread, 1))
    return result


def _has_labels(data: Path, reading: Reading) -> bool:
    if reading.label_options:
        return True
    if data == Path("-") or data.is_fifo():  # a look would use it up
        log.info("Comparing without labels. If the pipe has them, name their column with --label-column.")
        return False
    try:
        open_file(data, reading, labelled=True)
    except DataError as error:
        open_file(data, reading, labelled=False)  # raises if the fault is not the labels'
        log.info(f"Comparing without labels. {error}")
        return False
    return True
