"""Scores many rows in chunks, with a progress bar."""

from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from sentiq_classifier.scorer import Scorer, Scores
from sentiq_trainer.data.texts import Rows, TextStore, chunks


def score_rows(scorer: Scorer, texts: TextStore, rows: Rows, name: str = "scoring") -> Scores:
    parts = [scorer.score([])]
    with tqdm(desc=name, total=len(rows), unit=" reviews", leave=False, disable=None, delay=1) as bar:
        for chunk in chunks(rows):
            parts.append(scorer.score(texts[chunk]))
            bar.update(len(chunk))
    return _concatenate(parts)


def take(scores: Scores, rows: Rows) -> Scores:
    """The answers for some of the rows."""
    arrays: dict[str, Any] = {name: each[rows] for name, each in vars(scores).items() if isinstance(each, np.ndarray)}
    return replace(scores, **arrays)


def reviews_per_second(scores: Scores) -> float:
    return len(scores.tokens) / (scores.tokenize_seconds + scores.model_seconds)


def _concatenate(parts: list[Scores]) -> Scores:
    """Joins the arrays, and adds up the counts and times."""
    joined: dict[str, Any] = {}
    for field, first in vars(parts[0]).items():
        values = [getattr(part, field) for part in parts]
        if isinstance(first, np.ndarray):
            joined[field] = np.concatenate(values)
        elif isinstance(first, int | float) and field != "decided_confidence":
            joined[field] = sum(values)
    return replace(parts[0], **joined)
