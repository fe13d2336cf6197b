"""The training examples: each row's target and weight, and the split."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import xxhash
from numpy.typing import NDArray

from sentiq_classifier.config import MULTILINGUAL
from sentiq_classifier.scorer import Scorer
from sentiq_db.errors import DataError
from sentiq_trainer.data.corpus import UNLABELLED, Corpus
from sentiq_trainer.data.labels import canonical, format_labels
from sentiq_trainer.data.split import Split, sample_rows, split_rows
from sentiq_trainer.data.texts import Rows
from sentiq_trainer.data.trained_on import was_trained_on
from sentiq_trainer.evaluation.scoring import score_rows
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.base import BaseModel, choose_base, choose_language

log = logging.getLogger(__name__)

REGRESSION_ROWS, REGRESSION_BYTES = 15_000, 8 << 20
_ENOUGH_ROWS = 100  # to calibrate or to test on


@dataclass(frozen=True)
class Examples:
    corpus: Corpus
    split: Split
    targets: NDArray[np.float32]  # [rows, labels]: one-hot, or a teacher's probabilities
    weights: NDArray[np.float32]
    teacher_rows: Rows  # labelled by the teacher
    teacher: str | None  # its version
    base: BaseModel | None = None
    language: str = MULTILINGUAL  # of the tokeniser

    @property
    def cross_validated(self) -> bool:
        """Whether folds of the training rows take the place of validation rows."""
        return self.base is not None and not len(self.split.validation)

    @property
    def calibration_rows(self) -> Rows:
        return self.split.train if self.cross_validated else self.split.validation

    def seen_by_base(self, rows: Rows) -> NDArray[np.bool_]:
        return _seen_by(self.base, self.corpus.labels, self.corpus.texts.keys[rows])

    def trusted_weights(self, rows: Rows) -> NDArray[np.float32]:
        """For choosing settings and calibrating. The teacher's labels and the base's own training rows mislead."""
        weights, classes, seen = self.weights[rows], self.corpus.classes[rows], self.seen_by_base(rows)
        if _are_enough(own := ~np.isin(rows, self.teacher_rows)):
            weights = weights * own
        # Each class keeps its total weight, because the rows that the base has not seen may hold a different mix.
        totals, unseen = (np.bincount(classes, each) for each in (weights, weights * ~seen))
        if not _are_enough(~seen[weights > 0]) or np.count_nonzero(unseen) < np.count_nonzero(totals):
            return weights
        return np.asarray(weights * ~seen * (totals / np.maximum(unseen, 1e-12))[classes], np.float32)

    @property
    def fingerprint(self) -> bytes:
        arrays = self.corpus.texts.keys, self.targets, self.weights, *self.split
        base = self.base.version.encode() if self.base else b""
        return base + b"".join(xxhash.xxh3_64_digest(array.tobytes()) for array in arrays)


def prepare(corpus: Corpus, settings: Settings, teacher: Scorer | None = None, split: Split | None = None) -> Examples:
    """The rows of unlabelled files take part only if there is a teacher."""
    own, teacher_rows = corpus.labelled, np.empty(0, np.int64)
    labels = corpus.labels or (tuple(sorted(map(canonical, teacher.labels))) if teacher else ())
    if len(labels) < 2:
        raise DataError(f"Every row is {labels[0]!r}. Training needs two classes or more; check --label-column.")
    targets, classes = np.zeros((len(corpus.texts), len(labels)), np.float32), corpus.classes.copy()
    targets[own, classes[own]] = 1
    if teacher:
        columns, teacher_rows = _teacher_columns(labels, teacher), _rows_for_teacher(corpus)
        targets[teacher_rows] = score_rows(teacher, corpus.texts, teacher_rows, "teacher").probabilities[:, columns]
        classes[teacher_rows] = targets[teacher_rows].argmax(axis=1)
    # Where there are true labels, only they are held out.
    split = split or split_rows(
        own if len(own) else teacher_rows, corpus.texts.keys, classes, settings.split, settings.seed
    )
    if len(own):
        split = split._replace(train=np.union1d(split.train, teacher_rows))
    base = choose_base(corpus, settings)
    seen = _seen_by(base, labels, corpus.texts.keys)
    split = split._replace(test=_prefer_unseen(split.test, seen, "test"))
    if not len(split.test) or not (base and _suits_regression(split, corpus, settings)):
        split = split._replace(validation=_prefer_unseen(split.validation, seen, "validation"))
    if settings.rows:
        held = (
            sample_rows(part, max(settings.rows // 10, 100), settings.seed) for part in (split.validation, split.test)
        )
        split = Split(sample_rows(split.train, settings.rows, settings.seed), *held)
    if base and _suits_regression(split, corpus, settings):
        split = _without_validation(split, settings)
        log.info(f"{len(split.train):,} rows to train and cross-validate on, and {len(split.test):,} to test.")
    else:
        log.info("{:,} rows to train on, {:,} to validate and {:,} to test.".format(*map(len, split)))
    corpus = replace(corpus, labels=labels, classes=classes)
    weights = _balanced_weights(corpus) if settings.balance else np.ones(len(classes), np.float32)
    language = MULTILINGUAL if base else choose_language(corpus, settings)
    return Examples(corpus, split, targets, weights, teacher_rows, teacher.version if teacher else None, base, language)


def _seen_by(base: BaseModel | None, labels: tuple[str, ...], keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """The texts whose answers the base was taught. Having learnt a text's sentiment does not give away its topic."""
    return was_trained_on(keys, base.folder) if base and base.knows(labels) else np.zeros(len(keys), np.bool_)


def _prefer_unseen(rows: Rows, seen: NDArray[np.bool_], kind: str) -> Rows:
    """Leaves out the held-out rows that the base was trained on, if enough others remain.

    They never become training rows, because a text's side of the split would then depend on the other rows.
    """
    if not (count := int(seen[rows].sum())) or not _are_enough(~seen[rows]):
        return rows
    log.info(f"Left out {count:,} of {len(rows):,} {kind} rows that the starting model was trained on.")
    return rows[~seen[rows]]


def _are_enough(kept: NDArray[np.bool_]) -> bool:
    return int(kept.sum()) >= min(_ENOUGH_ROWS, len(kept) / 2)


def _suits_regression(split: Split, corpus: Corpus, settings: Settings) -> bool:
    """Regression holds all its rows in memory. Larger sets are trained in epochs."""
    rows = np.concatenate(split[:2])
    small = len(rows) <= REGRESSION_ROWS and corpus.texts.sizes[rows].sum() <= REGRESSION_BYTES
    return bool(small) and not settings.asks_for_epochs


def _without_validation(split: Split, settings: Settings) -> Split:
    """The validation rows join the training rows, unless --rows limits those or the figures need the former."""
    spare = split.validation if len(split.test) and not settings.rows else split.validation[:0]
    return Split(np.union1d(split.train, spare), split.validation[:0], split.evaluation)


def _teacher_columns(labels: tuple[str, ...], teacher: Scorer) -> list[int]:
    names = [canonical(label) for label in teacher.labels]
    if sorted(names) != sorted(labels):
        raise DataError(
            f"The data's classes ({format_labels(labels)}) are not the teacher's ({format_labels(names)}). "
            "Rename a class with --label-map LABEL=CLASS, or leave its rows out with --label-map LABEL=."
        )
    return [names.index(label) for label in labels]


def _rows_for_teacher(corpus: Corpus) -> Rows:
    """The unlabelled rows, except copies of labelled texts, which may be in the validation or test set."""
    keys, rows = corpus.texts.keys, np.arange(corpus.first_unlabelled, len(corpus.texts))
    new = rows[~np.isin(keys[rows], keys[corpus.labelled])]
    if not len(new):
        raise DataError("--teacher has nothing to label. Give --unlabelled reviews that are not in the labelled files.")
    log.info(f"The teacher labels {len(new):,} rows.")
    return new


def _balanced_weights(corpus: Corpus) -> NDArray[np.float32]:
    """Gives each class the same total weight within each file, so that a file's topic does not predict a class."""
    weights = np.zeros(len(corpus.classes), np.float32)
    for source in range(len(corpus.names)):
        rows = np.flatnonzero((corpus.sources == source) & (corpus.classes != UNLABELLED))
        _, classes, counts = np.unique(corpus.classes[rows], return_inverse=True, return_counts=True)
        weights[rows] = (len(rows) / max(len(counts), 1) / counts)[classes]
    return weights
