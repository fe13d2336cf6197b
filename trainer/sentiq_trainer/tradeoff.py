"""Which reviews a cascade passes on, and how it blends the two answers."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from sentiq_classifier.cascade import blend, log_probabilities
from sentiq_classifier.config import CascadeConfig
from sentiq_classifier.scorer import Scores
from sentiq_trainer.calibration import calibrate
from sentiq_trainer.evaluation import reviews_a_second


@dataclass(frozen=True)
class Budget:
    """The cascade passes on as little as `loss` allows, and never more than `share`."""

    loss: float | None  # of accuracy, from 0 to 1
    share: float = 1.0


@dataclass(frozen=True)
class Tradeoff:
    """The arrays give the outcome of passing on the 0, 1, 2... least sure reviews."""

    policy: CascadeConfig
    passed: int
    accuracy: NDArray[np.float64]
    cost: NDArray[np.float64]  # 1 is the dear model alone
    dear_accuracy: float

    def summary(self) -> str:
        rows = len(self.accuracy) - 1
        return (
            f"On the {rows:,} rows that it was fitted to, the cascade is {self.accuracy[self.passed]:.2%} right "
            f"(cheap model {self.accuracy[0]:.2%}, dear model {self.dear_accuracy:.2%}). It passes on "
            f"{self.passed / rows:.1%} of them, for {1 / self.cost[self.passed]:.1f}x the dear model's speed."
        )


def weigh(cheap: Scores, dear: Scores, columns: list[int], truth: NDArray[np.int64], budget: Budget) -> Tradeoff:
    sure, answers = cheap.sureness, (cheap.probabilities, dear.probabilities[:, columns])
    order, rows = np.argsort(sure, kind="stable"), len(truth)
    logits = torch.stack([log_probabilities(probabilities) for probabilities in answers])
    scales = calibrate(logits, torch.from_numpy(truth), torch.ones(rows), shift=False).scales
    blended = blend(*answers, CascadeConfig(0, *scales))
    cheap_answers, dear_answers, blended_answers = (each.argmax(axis=1) for each in (*answers, blended))

    def curve(worth: NDArray[np.floating]) -> NDArray[np.float64]:
        """The mean worth of the answers as more rows are passed on. `worth` is [rows, labels]."""
        first, then = (worth[np.arange(rows), each] for each in (cheap_answers, blended_answers))
        return np.cumsum([first.sum(), *(then - first)[order]], dtype=np.float64) / rows

    counted = np.eye(len(columns))[truth]
    cuts = np.flatnonzero(np.diff(sure[order], prepend=-1, append=2) > 0)  # equally sure rows go together
    cuts = cuts[(cuts <= budget.share * rows) | (cuts == 0)]
    passed = int(cuts[-1])
    if budget.loss is not None:
        # A few dozen lucky rows can carry the counted curve over the line early. The accuracy that the blend's
        # calibrated probabilities expect is smooth, so both have to be within the budget.
        for worth in (counted, blended):
            dear_alone = worth[np.arange(rows), dear_answers].mean()
            cuts = cuts[curve(worth)[cuts] >= dear_alone - budget.loss - 1e-9]
        passed = int(cuts.min(initial=passed))
    policy = CascadeConfig(float(sure[order[passed]]) if passed < rows else 2.0, *scales)
    work = np.cumsum([0, *dear.tokens[order]]) / max(dear.tokens.sum(), 1)
    cost = reviews_a_second(dear) / reviews_a_second(cheap) + work
    return Tradeoff(policy, passed, curve(counted), cost, float((dear_answers == truth).mean()))
