"""Temperature scaling on held-out rows, so that answers with a confidence of 0.9 are correct nine times in ten."""

from typing import NamedTuple

import torch
from torch.nn import functional

_SHARPNESS = 4  # a factor on logits that makes softmax nearly an argmax, but keeps a gradient
_BIAS_COST = 0.002  # in F1; a bias that gains less than this is not worth the change in the probabilities


class Calibration(NamedTuple):
    scales: list[float]  # one for each set of logits; all above 0
    bias: list[float]  # one for each class
    loss: float


def calibrate(logits: torch.Tensor, truth: torch.Tensor, weights: torch.Tensor, shift: bool = True) -> Calibration:
    """Finds the scales and bias for softmax(sum of scale * logits + bias). `logits` is [sets, rows, classes]."""
    logits, weights = logits.double().clone(), weights.double() / weights.sum()
    logits = logits - logits.mean(dim=2, keepdim=True)
    deviation = logits.square().mean(dim=(1, 2)).sqrt().clamp(min=1e-6)
    exponents, bias = (torch.zeros(size, dtype=torch.float64, requires_grad=True) for size in logits.shape[::2])
    optimizer = torch.optim.LBFGS([exponents, bias], max_iter=50, line_search_fn="strong_wolfe")

    def loss(smoothing: float) -> torch.Tensor:
        mixed = torch.tensordot(exponents.exp() / deviation, logits, dims=1) + bias * shift
        return functional.cross_entropy(mixed, truth, reduction="none", label_smoothing=smoothing) @ weights

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        # The smoothing and the penalty stop a small sample with no errors from giving a confidence of 1.
        value = loss(1 / (len(truth) + 1)) + bias.square().sum() / len(truth)
        value.backward()
        return value

    with torch.enable_grad():
        optimizer.step(step)
    return Calibration((exponents.exp() / deviation).tolist(), (bias * shift).tolist(), loss(0).item())


def calibrate_for_macro_f1(logits: torch.Tensor, truth: torch.Tensor, weights: torch.Tensor) -> Calibration:
    """`calibrate`, but with a bias that also finds the rare classes. The scales are then fitted again around it."""
    scales, bias, _ = calibrate(logits, truth, weights)
    mixed = torch.tensordot(torch.tensor(scales), logits, dims=1) + torch.tensor(bias)
    extra = _macro_f1_bias(mixed, weights)
    (factor,), _, loss = calibrate((mixed + extra)[None], truth, weights, shift=False)
    return Calibration([factor * scale for scale in scales], (factor * (torch.tensor(bias) + extra)).tolist(), loss)


def _macro_f1_bias(logits: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The bias that gives calibrated `logits` their best macro-F1. It favours the classes that are rare or hard.

    The F1 is the one that the probabilities themselves predict, because a rare class has too few labels to tune on.
    """
    logits, weights = logits.double().clone(), weights.double() / weights.sum()
    expected = logits.softmax(dim=1) * weights[:, None]
    bias = torch.zeros_like(logits[0], requires_grad=True)
    optimizer = torch.optim.LBFGS([bias], max_iter=50, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        answers = ((logits + bias) * _SHARPNESS).softmax(dim=1)
        f1 = 2 * (answers * expected).sum(dim=0) / (weights @ answers + expected.sum(dim=0) + 1e-12)
        value = _BIAS_COST * bias.square().mean() - f1.mean()
        value.backward()
        return value

    with torch.enable_grad():
        optimizer.step(step)
    return bias.detach().float()
