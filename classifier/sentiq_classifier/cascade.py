"""A cheap model for every review, and an expensive one for those that it is unsure of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from sentiq_classifier.config import CascadeConfig, ModelConfig
from sentiq_classifier.inputs import as_texts
from sentiq_classifier.labels import narrow
from sentiq_classifier.scorer import Scorer, Scores

STAGES = ("cheap", "dear")  # the subfolders of a cascade's folder


class Cascade:
    def __init__(
        self, cheap: Scorer, expensive: Scorer, config: ModelConfig, policy: CascadeConfig, version: str
    ) -> None:
        self.cheap, self.expensive, self.policy = narrow(cheap, config.labels), narrow(expensive, config.labels), policy
        self.labels, self.version, self.language, self.baseline = (
            config.labels,
            version,
            config.language,
            config.baseline,
        )

    def score(self, texts: Sequence[str]) -> Scores:
        texts = as_texts(texts)
        first = self.cheap.score(texts)
        escalated = first.certainty < self.policy.threshold
        rows = np.flatnonzero(escalated)
        second = self.expensive.score([texts[row] for row in rows.tolist()])
        first.probabilities[rows] = blend(first.probabilities[rows], second.probabilities, self.policy)
        first.tokens[rows] += second.tokens
        first.words[rows], first.unknown[rows], first.truncated[rows] = second.words, second.unknown, second.truncated
        overruled = np.zeros_like(escalated) if first.overruled is None else first.overruled
        overruled[rows] = False if second.overruled is None else second.overruled
        return replace(
            first,
            overruled=overruled,
            model=self.version,
            escalated=escalated,
            padding=first.padding + second.padding,
            tokenize_seconds=first.tokenize_seconds + second.tokenize_seconds,
            model_seconds=first.model_seconds + second.model_seconds,
            memory_splits=first.memory_splits + second.memory_splits,
        )


def blend(cheap: NDArray[np.float32], expensive: NDArray[np.float32], policy: CascadeConfig) -> NDArray[np.float32]:
    logits = policy.cheap_weight * log_probabilities(cheap) + policy.expensive_weight * log_probabilities(expensive)
    return logits.softmax(dim=1).numpy()


def log_probabilities(probabilities: NDArray[np.float32]) -> torch.Tensor:
    return torch.from_numpy(probabilities).clamp(min=1e-30).log()
