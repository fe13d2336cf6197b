"""`trainer evaluate`: measures one model on labelled reviews."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from sentiq_classifier import load
from sentiq_classifier.device import select_device
from sentiq_classifier.scorer import explain_unreadable
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.split import sample_rows
from sentiq_trainer.data.trained_on import leave_out_trained_on
from sentiq_trainer.evaluation.matching import match_data
from sentiq_trainer.evaluation.metrics import Metrics, compute_metrics
from sentiq_trainer.evaluation.scoring import score_rows
from sentiq_trainer.settings import ReadOptions

log = logging.getLogger(__name__)


class Evaluation(Metrics, frozen=True):
    training_rows_left_out: int


def evaluate(
    model: str,
    data: Sequence[Path],
    read_options: ReadOptions,
    gpu: int | None,
    count: int | None,
    labels: Sequence[str] | None = None,
) -> Evaluation:
    scorer = load(model, select_device(gpu), labels)
    corpus = read_corpus(data, read_options, model_labels=scorer.labels)
    scorer = scorer if labels else match_data(scorer, corpus.labels)
    corpus = corpus.with_labels(scorer.labels)
    unseen = leave_out_trained_on(corpus.labelled, corpus.texts, model)
    rows = sample_rows(unseen, count, seed=0)
    scores = score_rows(scorer, corpus.texts, rows)
    if warning := explain_unreadable(int(scores.unreadable.sum()), len(rows)):
        log.info(warning)
    metrics = compute_metrics(scores, corpus.classes[rows], scorer.labels)
    return Evaluation(**msgspec.structs.asdict(metrics), training_rows_left_out=len(corpus.labelled) - len(unseen))
