"""The rows that a base model is adapted on."""

from typing import NamedTuple

import numpy as np
import torch

from sentiq_classifier.device import upload
from sentiq_trainer.data.split import sample_rows
from sentiq_trainer.training.examples import REGRESSION_BYTES, Examples

FOLDS = 5
_FIRST_ROWS = 3_000  # enough to set the first weights for training in epochs


class Sample(NamedTuple):
    """Tensors have a row for each text."""

    texts: list[str]
    labels: tuple[str, ...]
    targets: torch.Tensor
    weights: torch.Tensor
    trusted: torch.Tensor  # the weights for choosing settings
    folds: torch.Tensor


def draw_sample(examples: Examples, seed: int, device: torch.device) -> Sample:
    corpus, rows = examples.corpus, examples.split.train
    if not examples.cross_validated:
        rows = corpus.texts.sample(sample_rows(rows, _FIRST_ROWS, seed), REGRESSION_BYTES // 4)
    folds = (corpus.texts.keys[rows] % np.uint64(FOLDS)).astype(np.int64)  # copies of a text share a fold
    arrays = examples.targets[rows], examples.weights[rows], examples.trusted_weights(rows), folds
    return Sample(corpus.texts[rows], corpus.labels, *(upload(array, device) for array in arrays))
