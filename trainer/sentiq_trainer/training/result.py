"""The figures of a finished training run, for the report and the printed summary."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.backends.runner import Runner
from sentiq_classifier.models.network import Network
from sentiq_classifier.scorer import Scores
from sentiq_trainer.data.texts import Rows
from sentiq_trainer.evaluation.metrics import Metrics, compute_metrics
from sentiq_trainer.evaluation.scoring import score_rows
from sentiq_trainer.evaluation.verdict import ShippedComparison, compare_with_shipped
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.examples import Examples
from sentiq_trainer.training.fit import FittedModel
from sentiq_trainer.training.loop import Epoch


class Sample(NamedTuple):
    text: str
    truth: str
    answer: str
    confidence: float


@dataclass(frozen=True)
class TrainingResult:
    settings: Settings
    examples: Examples
    history: list[Epoch]
    rows: Rows  # the test rows, or the validation rows where there are none
    scores: Scores
    metrics_by_model: dict[str, Metrics]  # the model's first, then the baselines'
    mlp: Network[Any]
    shipped: ShippedComparison | None

    @property
    def metrics(self) -> Metrics:
        return next(iter(self.metrics_by_model.values()))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.examples.corpus.labels

    @property
    def truth(self) -> NDArray[np.int64]:
        return self.examples.corpus.classes[self.rows]

    @property
    def correct(self) -> NDArray[np.bool_]:
        correct: NDArray[np.bool_] = self.scores.classes == self.truth
        return correct

    @property
    def evaluated_on(self) -> str:
        if np.isin(self.rows, self.examples.teacher_rows).any():
            return "held-out rows that the teacher labelled, so this is agreement with the teacher"
        if seen := int(self.examples.seen_by_base(self.rows).sum()):
            return f"held-out rows. The starting model was trained on {seen:,} of them, so the figures may be too high"
        if len(self.examples.split.test):
            return "test rows, which played no part in training"
        return "validation rows, which were also used to choose the epoch and to calibrate"

    @property
    def verdict(self) -> str:
        """Which to use: this model or the shipped one."""
        if np.isin(self.rows, self.examples.teacher_rows).any():
            return "To learn whether this model or a shipped one is better, run `trainer compare` on labelled reviews."
        if self.shipped is None:
            return "Use this model. The shipped models cannot answer with its classes."
        return f"{self.shipped.summary()}\n{self.shipped.advice()}"

    def most_confident(self, correct: bool, count: int) -> list[Sample]:
        confidence, answers, truth = self.scores.confidence, self.scores.classes, self.truth
        chosen = np.flatnonzero(self.correct == correct)
        chosen = chosen[np.argsort(-confidence[chosen], kind="stable")[:count]]
        return [
            Sample(text, self.labels[truth[at]], self.labels[answers[at]], float(confidence[at]))
            for at, text in zip(chosen, self.examples.corpus.texts[self.rows[chosen]], strict=True)
        ]


def summarize(
    fitted: FittedModel, mlp: FittedModel, scores: Scores, examples: Examples, settings: Settings
) -> TrainingResult:
    """Compares the model's `scores` on the evaluation rows with two baselines: `mlp` and the majority class."""
    corpus, rows = examples.corpus, examples.split.evaluation
    mlp_scores = scores if mlp is fitted else score_rows(Runner(mlp.network, mlp.config), corpus.texts, rows)
    majority = np.zeros_like(scores.probabilities)
    majority[:, np.bincount(corpus.classes[examples.split.train]).argmax()] = 1
    answers = {"This model": scores, "MLP": mlp_scores, "Majority class": replace(scores, probabilities=majority)}
    metrics = {name: compute_metrics(each, corpus.classes[rows], corpus.labels) for name, each in answers.items()}
    shipped = compare_with_shipped("mlp" if settings.arch == "mlp" else "transformer", scores, corpus, rows)
    if shipped and not shipped.folded:
        metrics[f"Shipped {shipped.name}"] = shipped.shipped
    return TrainingResult(settings, examples, fitted.history, rows, scores, metrics, mlp.network, shipped)
