"""Topics for a model other than the default one, which has to read each text as well to find them."""

from collections.abc import Sequence
from dataclasses import replace

from sentiq_classifier.scorer import Scorer, Scores


class BorrowedTopics:
    def __init__(self, scorer: Scorer, with_topics: Scorer, version_suffix: str) -> None:
        self.scorer, self.with_topics, self.version = scorer, with_topics, scorer.version + version_suffix
        self.labels, self.language, self.baseline = scorer.labels, scorer.language, scorer.baseline

    def score(self, texts: Sequence[str]) -> Scores:
        scores, other = self.scorer.score(texts), self.with_topics.score(texts)
        return replace(
            scores,
            topics=other.topics,
            model=self.version,
            tokenize_seconds=scores.tokenize_seconds + other.tokenize_seconds,
            model_seconds=scores.model_seconds + other.model_seconds,
        )
