"""Finds the reviews that a model is least sure of, and that differ most from each other."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.scorer import Scorer, Scores
from sentiq_trainer.data.texts import Rows, TextStore
from sentiq_trainer.evaluation.scoring import score_rows
from sentiq_trainer.review.picks import Picks

_POOL = 5  # variety is sought among this many times as many rows as are wanted
_COLUMNS, _CHARACTERS = 512, 2_000


def pick_unsure(scorer: Scorer, texts: TextStore, rows: Rows, count: int) -> Picks:
    rows = rows[np.sort(np.unique(texts.keys[rows], return_index=True)[1])]
    scores = score_rows(scorer, texts, rows)
    doubt = _doubt(scores)
    pool = np.argsort(-doubt, kind="stable")[: _POOL * count]
    picked = pool[_most_varied(_trigram_vectors(texts[rows[pool]]), doubt[pool], count)]
    return Picks(rows[picked], scores.probabilities[picked], scorer.labels, len(rows))


def _doubt(scores: Scores) -> NDArray[np.float32]:
    """1 where the two best classes tie, and 0 where the model is certain."""
    second, best = np.sort(scores.probabilities, axis=1)[:, -2:].T
    doubt: NDArray[np.float32] = 1 - (best - second)
    # A model doubts every text that it cannot read. Random typing would fill the sheet, so these get only their share.
    if not (blind := scores.unreadable | (scores.words == 0)).all():
        doubt[blind] = np.random.default_rng(0).choice(doubt[~blind], int(blind.sum()))
    return doubt


def _trigram_vectors(texts: Sequence[str]) -> NDArray[np.float32]:
    """Hashed runs of three characters, which need no tokeniser. What all the texts have in common is taken away."""
    vectors = np.zeros((len(texts), _COLUMNS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        codes = np.frombuffer(f" {text[:_CHARACTERS].casefold()} ".encode("utf-32-le"), np.uint32)
        hashes = np.unique(((codes[:-2] * 65_599 + codes[1:-1]) * 65_599 + codes[2:]) * np.uint32(2_654_435_761))
        np.add.at(vector, (hashes >> 16) % _COLUMNS, (hashes >> 31) * np.float32(2) - 1)
    return _unit(_unit(vectors) - _unit(vectors).mean(axis=0))


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6), np.float32)


def _most_varied(vectors: NDArray[np.float32], doubt: NDArray[np.float32], count: int) -> list[int]:
    """Each pick has the highest doubt, discounted by its likeness to the nearest earlier pick."""
    picked: list[int] = []
    likeness = np.zeros(len(vectors), np.float32)
    for _ in range(min(count, len(vectors))):
        worth = doubt * (1 - likeness)
        worth[picked] = -np.inf
        picked.append(int(worth.argmax()))
        likeness = np.maximum(likeness, vectors @ vectors[picked[-1]])
    return picked
