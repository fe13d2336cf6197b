"""What every model and policy offers, and what it answers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

DECIDED_CONFIDENCE = 0.9  # unless a model states its own
SENTIMENTS = NEGATIVE, NEUTRAL, POSITIVE = "negative", "neutral", "positive"
NOT_MENTIONED = -1


@dataclass(frozen=True)
class Topics:
    """Which topics each text of a batch speaks of, and how it feels about them."""

    names: tuple[str, ...]
    sentiments: NDArray[np.int8]  # [texts, topics]: an index into SENTIMENTS, or NOT_MENTIONED

    def to_dicts(self) -> list[dict[str, str]]:
        """One for each text, such as {"price": "negative"}."""
        found: list[dict[str, str]] = [{} for _ in range(len(self.sentiments))]
        rows, topics = np.nonzero(self.sentiments != NOT_MENTIONED)
        for row, topic, sentiment in zip(
            rows.tolist(), topics.tolist(), self.sentiments[rows, topics].tolist(), strict=True
        ):
            found[row][self.names[topic]] = SENTIMENTS[sentiment]
        return found


@dataclass(frozen=True)
class Scores:
    """One batch's answers. Arrays have a row for each text, in input order."""

    probabilities: NDArray[np.float32]  # [texts, labels], calibrated
    tokens: NDArray[np.int64]  # tokens that the model read
    words: NDArray[np.int64]  # tokens that hold a letter
    unknown: NDArray[np.int64]  # words that the model never saw
    truncated: NDArray[np.bool_]
    model: str  # the version that scored the batch
    _: KW_ONLY
    labels: tuple[str, ...]
    decided_confidence: float = DECIDED_CONFIDENCE
    padding: int = 0  # padding tokens computed beside the real ones
    tokenize_seconds: float = 0.0
    model_seconds: float = 0.0
    memory_splits: int = 0  # times that running out of GPU memory halved the batch
    topics: Topics | None = None  # from a model that was loaded with topics
    overruled: NDArray[np.bool_] | None = None  # from --labels: rows whose most likely class was left out
    escalated: NDArray[np.bool_] | None = None  # from a cascade: rows passed on to the expensive model
    failure: Exception | None = field(default=None, repr=False)  # from a fallback: why the main model gave no answer

    @cached_property
    def classes(self) -> NDArray[np.intp]:
        classes: NDArray[np.intp] = self.probabilities.argmax(axis=1)
        return classes

    @cached_property
    def confidence(self) -> NDArray[np.float32]:
        confidence: NDArray[np.float32] = self.probabilities.max(axis=1)
        return confidence

    @property
    def unreadable(self) -> NDArray[np.bool_]:
        return is_unreadable(self.words, self.unknown)

    @property
    def certainty(self) -> NDArray[np.float32]:
        """The confidence, or 0 if the model knows too few of the words or its own answer was left out."""
        trusted = ~self.unreadable & (self.words > 0)
        return self.confidence * (trusted if self.overruled is None else trusted & ~self.overruled)

    @cached_property
    def decided(self) -> NDArray[np.bool_]:
        return self.certainty >= self.decided_confidence

    @property
    def degraded(self) -> bool:
        return self.failure is not None


def is_unreadable(words: NDArray[np.int64], unknown: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether half of a text's words, or more, are unknown to the model."""
    return 2 * unknown >= np.maximum(words, 1)


def explain_unreadable(count: int, total: int) -> str | None:
    """What to tell the user, if there are too many unreadable reviews to be ordinary noise."""
    if count < max(3, total / 20):
        return None
    return (
        f"The model cannot read {count:,} of {total:,} reviews, so their labels are undecided and mean nothing. "
        "They may be in a language that it does not know. To label them, train a model on that language."
    )


class Baseline(msgspec.Struct, frozen=True):
    """What a model said about its held-out reviews: the drift metrics are compared with it."""

    confidence: float  # the mean
    undecided_share: float
    unknown_share: float  # of words
    label_shares: tuple[float, ...]


class Scorer(Protocol):
    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def version(self) -> str: ...

    @property
    def language(self) -> str | None:
        """spaCy's code for it, "multilingual", or None where the model does not say."""

    @property
    def baseline(self) -> Baseline | None: ...

    def score(self, texts: Sequence[str]) -> Scores: ...
