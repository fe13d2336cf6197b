"""`trainer compare`: two models on the user's own rows."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from sentiq_classifier.device import select_device
from sentiq_classifier.labels import narrow
from sentiq_trainer.data.corpus import UNLABELLED, read_corpus
from sentiq_trainer.data.input_file import has_labels, input_places
from sentiq_trainer.data.split import sample_rows
from sentiq_trainer.data.trained_on import leave_out_trained_on
from sentiq_trainer.evaluation.matching import load_pair, match_data
from sentiq_trainer.evaluation.metrics import compute_metrics, margin_of_error
from sentiq_trainer.evaluation.scoring import reviews_per_second, score_rows, take
from sentiq_trainer.evaluation.verdict import macro_f1_gain
from sentiq_trainer.settings import ReadOptions


class ModelResult(msgspec.Struct):
    model: str
    reviews_per_second: float
    macro_f1: float | None = None
    within_one_star: float | None = None
    accuracy: float | None = None
    weaknesses: list[str] = []


class Disagreement(msgspec.Struct):
    text: str
    a: str
    b: str
    truth: str | None


class Comparison(msgspec.Struct):
    rows: int
    agreement: float
    flipped: int
    a: ModelResult
    b: ModelResult
    flips: list[Disagreement]  # the reviews on which the two models differ most
    training_rows_left_out: int
    labelled_rows: int = 0
    advice: str | None = None
    macro_f1_difference: float | None = None  # b - a
    macro_f1_interval: tuple[float, float] | None = None
    accuracy_difference: float | None = None  # b - a
    interval: tuple[float, float] | None = None  # 95%, paired


def compare(
    models: tuple[str, str],
    data: Sequence[Path],
    read_options: ReadOptions,
    gpu: int | None,
    count: int | None,
    shown: int,
    labels: Sequence[str] | None = None,
) -> Comparison:
    a, b = load_pair(models, select_device(gpu), labels)
    if all(has_labels(place, read_options) for place in input_places(data, read_options)):
        corpus = read_corpus(data, read_options, model_labels=a.labels)
        a = a if labels else match_data(a, corpus.labels)
        b = narrow(b, a.labels)
        corpus = corpus.with_labels(a.labels)
    else:
        corpus = read_corpus([], read_options, data, table_has_labels=False)
    current = np.delete(np.arange(len(corpus.texts)), corpus.replaced)
    unseen = leave_out_trained_on(current, corpus.texts, *models)
    rows = sample_rows(unseen, count, 0)
    first, second = (score_rows(scorer, corpus.texts, rows, scorer.version) for scorer in (a, b))
    probabilities, truth = np.stack([first.probabilities, second.probabilities]), corpus.classes[rows]
    answers = probabilities.argmax(axis=2)
    flipped = np.flatnonzero(answers[0] != answers[1])
    largest = flipped[np.argsort(-np.ptp(probabilities[:, flipped], axis=0).sum(axis=1), kind="stable")[:shown]]
    flips = [
        Disagreement(
            text, a.labels[answers[0, at]], a.labels[answers[1, at]], a.labels[truth[at]] if truth[at] >= 0 else None
        )
        for at, text in zip(largest, corpus.texts[rows[largest]], strict=True)
    ]
    results = ModelResult(first.model, reviews_per_second(first)), ModelResult(second.model, reviews_per_second(second))
    result = Comparison(
        len(rows), 1 - len(flipped) / len(rows), len(flipped), *results, flips, len(current) - len(unseen)
    )
    if len(known := np.flatnonzero(truth != UNLABELLED)):
        truth, answers = truth[known], answers[:, known]
        for name, side, scores in (("A", result.a, first), ("B", result.b, second)):
            metrics = compute_metrics(take(scores, known), truth, a.labels)
            side.macro_f1, side.within_one_star = metrics.macro_f1, metrics.within_one_star
            side.accuracy, side.weaknesses = metrics.accuracy, metrics.weaknesses(name)
        gains = (answers[1] == truth).astype(np.int64) - (answers[0] == truth)
        gain, spread = float(gains.mean()), margin_of_error(gains, pseudo_counts=(-1, 0, 0, 1))
        result.accuracy_difference, result.interval = gain, (max(gain - spread, -1), min(gain + spread, 1))
        lead = macro_f1_gain(truth, *answers)
        result.labelled_rows, result.advice = len(known), lead.advice("A", "B")
        result.macro_f1_difference, result.macro_f1_interval = lead.value, (lead.low, lead.high)
    return result
