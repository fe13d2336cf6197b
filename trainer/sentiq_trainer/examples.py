"""What a model is to learn from: each row's target and weight, and the split."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import xxhash
from numpy.typing import NDArray

from sentiq_classifier.scorer import Scorer
from sentiq_db.errors import DataError
from sentiq_trainer.corpus import UNLABELLED, Corpus
from sentiq_trainer.evaluation import score_rows
from sentiq_trainer.labels import canonical, listed
from sentiq_trainer.settings import Settings
from sentiq_trainer.split import Split, split_rows, thin
from sentiq_trainer.texts import Rows

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examples:
    corpus: Corpus
    split: Split
    targets: NDArray[np.float32]  # [rows, labels]: one-hot, or a teacher's probabilities
    weights: NDArray[np.float32]
    taught: Rows  # labelled by the teacher
    teacher: str | None  # its version

    @property
    def fingerprint(self) -> bytes:
        arrays = self.corpus.texts.keys, self.targets, self.weights, *self.split
        return b"".join(xxhash.xxh3_64_digest(array.tobytes()) for array in arrays)


def prepare(corpus: Corpus, settings: Settings, teacher: Scorer | None = None, split: Split | None = None) -> Examples:
    """The rows of unlabelled files take part only if there is a teacher."""
    own, taught = corpus.labelled, np.empty(0, np.int64)
    labels = corpus.labels or (tuple(sorted(map(canonical, teacher.labels))) if teacher else ())
    if len(labels) < 2:
        raise DataError(f"Every row is {labels[0]!r}. Training needs two classes or more; check --label-column.")
    targets, classes = np.zeros((len(corpus.texts), len(labels)), np.float32), corpus.classes.copy()
    targets[own, classes[own]] = 1
    if teacher:
        columns, taught = _teacher_columns(labels, teacher), _rows_to_teach(corpus)
        targets[taught] = score_rows(teacher, corpus.texts, taught, "teacher").probabilities[:, columns]
        classes[taught] = targets[taught].argmax(axis=1)
    # Where there are true labels, only they are held out.
    split = split or split_rows(own if len(own) else taught, corpus.texts.keys, classes, settings.split, settings.seed)
    if len(own):
        split = split._replace(train=np.union1d(split.train, taught))
    if settings.rows:
        held = (thin(part, max(settings.rows // 10, 100), settings.seed) for part in (split.validation, split.test))
        split = Split(thin(split.train, settings.rows, settings.seed), *held)
    log.info("{:,} rows to train on, {:,} to validate and {:,} to test.".format(*map(len, split)))
    corpus = replace(corpus, labels=labels, classes=classes)
    weights = _balanced(corpus) if settings.balance else np.ones(len(classes), np.float32)
    return Examples(corpus, split, targets, weights, taught, teacher.version if teacher else None)


def _teacher_columns(labels: tuple[str, ...], teacher: Scorer) -> list[int]:
    names = [canonical(label) for label in teacher.labels]
    if sorted(names) != sorted(labels):
        raise DataError(
            f"The data's classes ({listed(labels)}) are not the teacher's ({listed(names)}). "
            "Rename a class with --label-map LABEL=CLASS, or leave its rows out with --label-map LABEL=."
        )
    return [names.index(label) for label in labels]


def _rows_to_teach(corpus: Corpus) -> Rows:
    """Without copies of labelled texts, which may be held out."""
    keys, rows = corpus.texts.keys, np.arange(corpus.first_unlabelled, len(corpus.texts))
    new = rows[~np.isin(keys[rows], keys[corpus.labelled])]
    if not len(new):
        raise DataError("--teacher has nothing to label. Give --unlabelled reviews that are not in the labelled files.")
    log.info(f"The teacher labels {len(new):,} rows.")
    return new


def _balanced(corpus: Corpus) -> NDArray[np.float32]:
    """Within each file every class weighs the same, so that no file's topic comes to stand for a class."""
    weights = np.zeros(len(corpus.classes), np.float32)
    for source in range(len(corpus.names)):
        rows = np.flatnonzero((corpus.sources == source) & (corpus.classes != UNLABELLED))
        _, classes, counts = np.unique(corpus.classes[rows], return_inverse=True, return_counts=True)
        weights[rows] = (len(rows) / max(len(counts), 1) / counts)[classes]
    return weights
