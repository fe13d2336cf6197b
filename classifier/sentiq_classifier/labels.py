"""`--labels`: a model answers with only some of its classes, or with its five stars folded into three."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.errors import ModelError
from sentiq_classifier.scorer import (
    DECIDED_CONFIDENCE,
    NEGATIVE,
    NEUTRAL,
    POSITIVE,
    SENTIMENTS,
    Baseline,
    Scorer,
    Scores,
)

POLES = NEGATIVE, POSITIVE
_STAR_SENTIMENTS = {"1": NEGATIVE, "2": NEGATIVE, "3": NEUTRAL, "4": POSITIVE, "5": POSITIVE}


class Narrowed:
    """The probabilities of the classes that are left out are shared among the others, in proportion."""

    def __init__(self, scorer: Scorer, labels: Sequence[str], polar_baseline: Baseline | None = None) -> None:
        self.scorer, self.labels, self.language = scorer, tuple(labels), scorer.language
        self._members = _members(scorer.labels, self.labels)
        # Its answers are not those of the whole model, and `sync --rescore` tells labels apart by version.
        self.version = f"{scorer.version}:{','.join(self.labels)}"
        drops_classes = sum(map(len, self._members)) < len(scorer.labels)
        # A model's own threshold was fitted for all its classes. With fewer, every confidence is higher.
        self._least_decided = DECIDED_CONFIDENCE if drops_classes else 0
        self.baseline = polar_baseline if self.labels == POLES else None

    def score(self, texts: Sequence[str]) -> Scores:
        scores = self.scorer.score(texts)
        summed = np.stack([scores.probabilities[:, members].sum(axis=1) for members in self._members]) + 1e-30
        return replace(
            scores,
            probabilities=(summed / summed.sum(axis=0)).T.copy(),
            labels=self.labels,
            overruled=~np.isin(scores.classes, np.concatenate(self._members)),
            model=self.version,
            decided_confidence=max(scores.decided_confidence, self._least_decided),
        )


def narrow(scorer: Scorer, labels: Sequence[str] | None, polar_baseline: Baseline | None = None) -> Scorer:
    if labels is not None and (isinstance(labels, str | set) or not all(isinstance(each, str) for each in labels)):
        raise TypeError('labels takes a list of names, such as ("negative", "positive").')
    return scorer if labels is None or tuple(labels) == scorer.labels else Narrowed(scorer, labels, polar_baseline)


def can_answer(offered: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether a model with the `offered` labels can be narrowed to the `wanted` ones."""
    try:
        _members(offered, wanted)
    except ModelError:
        return False
    return True


def _members(offered: Sequence[str], wanted: Sequence[str]) -> list[NDArray[np.intp]]:
    """For each wanted label, the model's classes that count towards it. Letter case does not matter."""
    names, asked = [label.casefold() for label in offered], [label.casefold() for label in wanted]
    if len(set(asked)) < max(len(asked), 2):
        raise ModelError("--labels needs two or more different names, such as negative,positive.")
    stars = [re.sub(r"[ _-]*stars?$", "", name) for name in names]
    folds = sorted(stars) == list(_STAR_SENTIMENTS)
    if folds and set(asked) <= set(SENTIMENTS):
        names = [_STAR_SENTIMENTS[star] for star in stars]
    if missing := [label for label in wanted if label.casefold() not in names]:
        choices = ", ".join(offered) + (f"; or from {', '.join(SENTIMENTS)}" if folds else "")
        raise ModelError(f"The model has no label {missing[0]!r}. For --labels, choose from {choices}.")
    return [np.flatnonzero([name == label for name in names]) for label in asked]
