"""The shipped models' training examples: the public rows, and fragments of them for the teacher to label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from sentiq_classifier.scorer import SENTIMENTS
from sentiq_trainer.data.corpus import UNLABELLED, Corpus
from sentiq_trainer.data.split import Split
from sentiq_trainer.data.texts import Rows, TextStore
from sentiq_trainer.shipped.data.sources import LEFT_OUT, NAMES, PHRASES, SOURCES
from sentiq_trainer.training.examples import Examples

_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])|<br />|\n")
_CLAUSE_END = re.compile(r"[,;،]\s+|[，、]")
_LONGEST_FRAGMENT = 200  # characters
_FRAGMENTS_OF_ENGLISH, _FRAGMENTS_OF_OTHERS = 1, 3  # at most so many from each review
_NEUTRAL_SHARE = 0.22  # of a source's weight, where it has that class
_LARGEST_WEIGHT = 4.0
_VALIDATION_ROWS, _SPARED_ROWS = 4_000, 2_000


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus  # whole reviews, and then their fragments
    reviews: Rows  # for each row, the whole review that it is, or that it was cut from

    @property
    def is_whole(self) -> NDArray[np.bool_]:
        return np.arange(len(self.reviews)) < self.corpus.first_unlabelled

    def of_sources(self, *names: str) -> NDArray[np.bool_]:
        return np.isin(self.corpus.sources, [NAMES.index(name) for name in names])

    def training_rows(self, leave_out: bool) -> Rows:
        """With `leave_out`, nothing from the left-out sources, and no copy of their texts in another source."""
        keys, left_out = self.corpus.texts.keys, self.of_sources(*(source.name for source in LEFT_OUT))
        excluded = left_out | np.isin(keys, keys[left_out & self.is_whole])
        return np.flatnonzero(~(excluded & leave_out))

    def student_rows(self, leave_out: bool) -> Rows:
        """The small models also skip the end of imdb-train, so that a cascade can be tuned on it."""
        rows, spared = self.training_rows(leave_out), np.flatnonzero(self.of_sources("imdb-train") & self.is_whole)
        return rows[~np.isin(self.reviews[rows], spared[-_SPARED_ROWS:])]

    def calibration_rows(self) -> Rows:
        """Half of the left-out reviews. The published figures come from the other half."""
        left_out = self.of_sources(*(source.name for source in LEFT_OUT))
        return np.flatnonzero(left_out & self.is_whole & is_for_calibration(self.corpus.texts.keys))


def is_for_calibration(keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    return np.asarray(keys % 2 == 0)


def build_dataset(rows: pa.Table) -> Dataset:
    """Long reviews teach little about any one sentence, so their sentences and clauses are added as unlabelled rows."""
    texts, sources = rows["text"].to_pylist(), rows["source"].to_numpy().astype(np.int64)
    fragments = {part: row for row, text in enumerate(texts) for part in _fragments(text, sources[row])}
    store, everything = TextStore(), [*texts, *fragments]
    for start in range(0, len(everything), 10_000):
        store.extend(everything[start : start + 10_000])
    classes = np.concatenate([rows["label"].to_numpy(), np.full(len(fragments), UNLABELLED)])
    reviews = np.array([*range(len(texts)), *fragments.values()])
    return Dataset(Corpus(store, SENTIMENTS, classes, sources[reviews], NAMES, len(texts)), reviews)


def _fragments(text: str, source: int) -> Iterator[str]:
    if NAMES[source] == PHRASES:
        return
    sentences = _SENTENCE_END.split(text)
    parts = {part.strip() for part in (*sentences, *_CLAUSE_END.split(sentences[len(sentences) // 2]))}
    short = [part for part in parts if 2 < len(part) <= min(_LONGEST_FRAGMENT, 0.7 * len(text))]
    count = _FRAGMENTS_OF_ENGLISH if SOURCES[source].language == "en" else _FRAGMENTS_OF_OTHERS
    yield from sorted(short, key=lambda part: xxh3_64_intdigest(part.encode()))[:count]


def make_examples(corpus: Corpus, rows: Rows, targets: NDArray[np.float32], weights: NDArray[np.float32]) -> Examples:
    """A few labelled rows are held back, to show the validation loss."""
    labelled = rows[corpus.classes[rows] != UNLABELLED]
    validation = labelled[:: max(len(labelled) // _VALIDATION_ROWS, 20)]
    return Examples(
        corpus, Split(np.setdiff1d(rows, validation), validation, rows[:0]), targets, weights, rows[:0], None
    )


def one_hot(corpus: Corpus) -> NDArray[np.float32]:
    """All zeroes for an unlabelled row."""
    return np.asarray(corpus.classes[:, None] == np.arange(len(SENTIMENTS)), np.float32)


def class_weights(corpus: Corpus, neutral_share: float = _NEUTRAL_SHARE) -> NDArray[np.float32]:
    """Gives each source the same mix of classes, so that a language or a topic does not predict a class."""
    weights = np.ones(len(corpus.classes), np.float32)
    for source in range(len(SOURCES)):
        rows = np.flatnonzero((corpus.sources == source) & (corpus.classes != UNLABELLED))
        if len(rows):
            counts, polar = np.bincount(corpus.classes[rows], minlength=3), (1 - neutral_share) / 2
            shares = np.array([polar, neutral_share, polar]) * (counts > 0)
            wanted = len(rows) * shares / shares.sum() / np.maximum(counts, 1)
            weights[rows] = np.minimum(wanted, _LARGEST_WEIGHT)[corpus.classes[rows]]
    return weights
