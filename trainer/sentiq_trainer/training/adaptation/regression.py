"""Logistic regression on top of given logits, with its strength chosen by cross-validation."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.nn import functional

from sentiq_trainer.training.adaptation.classes import class_mixing
from sentiq_trainer.training.adaptation.features import DenseGroup, SparseGroup
from sentiq_trainer.training.adaptation.sample import Sample

_CURVATURE = 0.15  # a typical second derivative of one row's loss
_ITERATIONS = 25
_VARIANCE_FACTORS = (1, 4, 16, 64)  # on the priors; clean labels that are new to the base need a high one


class Solution(NamedTuple):
    """Each weight has a column for each class."""

    dense: list[torch.Tensor]  # for each group
    sparse: list[torch.Tensor]  # of n-grams and of character n-grams
    bias: torch.Tensor
    logits: torch.Tensor  # of every row


class Regression:
    """A Gaussian prior holds the weights near zero, so that a few rows cannot move the answers far from `offsets`."""

    def __init__(
        self, sample: Sample, offsets: torch.Tensor, dense: Sequence[DenseGroup], sparse: SparseGroup | None = None
    ) -> None:
        self.sample, self.offsets, self.sparse = sample, offsets, sparse
        self.sizes = [group.values.shape[1] for group in dense]
        self.dense = torch.cat([group.values for group in dense], dim=1)
        # L-BFGS needs few steps if the loss curves alike in all directions. So the dense features are rotated to
        # their principal axes, and `_solve` scales each weight by its feature's sum of squares.
        deviations = torch.cat([group.deviations() for group in dense])
        centred = ((self.dense - self.dense.mean(dim=0)) * deviations).double()
        squares, axes = (each.float() for each in torch.linalg.eigh(centred.T @ centred))
        self.axes = deviations[:, None] * axes
        # These two have an item for the bias, the dense features, and each kind of sparse feature.
        self.deviations = [torch.ones_like(squares)[:1, None], torch.ones_like(squares)[:, None]]
        self.squares = [torch.full_like(self.deviations[0], len(offsets)), squares[:, None].clamp(min=0)]
        if sparse:
            self.deviations += sparse.deviations()
            sums = sparse.column_sums(sparse.norms**-2)
            self.squares += [each * deviation**2 for each, deviation in zip(sums, self.deviations[2:], strict=True)]

    def fit(self) -> Solution:
        """On the CPU: the weights fitted on all rows, and each row's logits from a fit that did not see the row."""
        factor, logits = _VARIANCE_FACTORS[0], self._cross_validate(_VARIANCE_FACTORS[0])
        for candidate in _VARIANCE_FACTORS[1:]:
            trial = self._cross_validate(candidate)
            if self._held_out_loss(trial) >= self._held_out_loss(logits):
                break
            factor, logits = candidate, trial
        dense, sparse, bias, _ = self._solve(factor, self.sample.weights)
        return Solution([each.cpu() for each in dense], [each.cpu() for each in sparse], bias.cpu(), logits.cpu())

    def _cross_validate(self, factor: float) -> torch.Tensor:
        logits = torch.empty_like(self.offsets)
        for fold in self.sample.folds.unique():
            held_out = self.sample.folds == fold
            logits[held_out] = self._solve(factor, self.sample.weights * ~held_out).logits[held_out]
        return logits

    def _held_out_loss(self, logits: torch.Tensor) -> float:
        return float(functional.cross_entropy(logits, self.sample.targets, reduction="none") @ self.sample.trusted)

    def _solve(self, factor: float, row_weights: torch.Tensor) -> Solution:
        mixing = class_mixing(self.sample.labels).to(row_weights.device)
        steps = [(1 + _CURVATURE * factor * each).rsqrt() for each in self.squares]
        values = [self.offsets.new_zeros(len(each), self.offsets.shape[1]).requires_grad_() for each in steps]
        scales = [factor**0.5 * step * deviation for step, deviation in zip(steps, self.deviations, strict=True)]
        optimizer = torch.optim.LBFGS(
            values, max_iter=_ITERATIONS, history_size=5, tolerance_change=1e-3, line_search_fn="strong_wolfe"
        )

        def solution() -> Solution:
            bias, dense, *sparse = (value * scale for value, scale in zip(values, scales, strict=True))
            dense = self.axes @ dense
            logits = self.dense @ dense + (self.sparse.logits(*sparse) if self.sparse else 0)
            bias = bias[0] - logits.mean(dim=0)  # centres the features
            return Solution(
                list((dense @ mixing).split(self.sizes)),
                [each.detach() @ mixing for each in sparse],
                bias @ mixing,
                self.offsets + (logits + bias) @ mixing,
            )

        def step() -> torch.Tensor:
            optimizer.zero_grad()
            loss = functional.cross_entropy(solution().logits, self.sample.targets, reduction="none") @ row_weights
            loss = loss + sum((value * step).square().sum() for value, step in zip(values, steps, strict=True)) / 2
            loss.backward()
            return loss

        with torch.enable_grad():
            optimizer.step(step)
        with torch.no_grad():
            return solution()
