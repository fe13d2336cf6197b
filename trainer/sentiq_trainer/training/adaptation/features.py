"""The features of a logistic regression. Each is linear in a network's weights, so the result can be folded in."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from sentiq_classifier.device import upload

_LEAST_VARIANCE = 0.05  # that a feature is taken to have


class SparseMatrix:
    """A matrix of ones and zeroes. It is also kept transposed, so that its gradient needs no sorting or scattering."""

    def __init__(
        self, columns: NDArray[np.integer], offsets: NDArray[np.integer], width: int, device: torch.device
    ) -> None:
        """Row i has its ones in `columns[offsets[i]:offsets[i + 1]]`."""
        rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
        transposed = rows[np.argsort(columns, kind="stable")], np.append(0, np.bincount(columns, None, width).cumsum())
        self.by_row, self.by_column = (
            [upload(array.astype(np.int32), device) for array in each] for each in ((columns, offsets), transposed)
        )

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = _Product.apply(dense, self)  # type: ignore[no-untyped-call]
        return product

    def transposed_times(self, dense: torch.Tensor) -> torch.Tensor:
        return _sum_rows(dense, *self.by_column)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: torch.Tensor, matrix: SparseMatrix) -> torch.Tensor:
        context.matrix = matrix
        return _sum_rows(dense, *matrix.by_row)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.matrix.transposed_times(gradient), None


def _sum_rows(table: torch.Tensor, rows: torch.Tensor, offsets: torch.Tensor) -> torch.Tensor:
    return functional.embedding_bag(rows, table.detach().contiguous(), offsets, mode="sum", include_last_offset=True)


class DenseGroup(NamedTuple):
    """Features whose weights share one prior. It is given as the variance that they would add to a logit."""

    values: torch.Tensor  # [texts, features]
    variance: float
    # Without it, each feature gets the same share of that variance. With it, the features keep their proportions,
    # and are taken to have at least this much variance in all. Texts that are much alike then get no huge weights.
    least_total: float | None = None

    def deviations(self) -> torch.Tensor:
        """[features]: the prior's standard deviation for each weight."""
        variances = self.values.var(dim=0)
        if self.least_total is None:
            return (self.variance / len(variances) / variances.clamp(min=_LEAST_VARIANCE)).sqrt()
        return (self.variance / variances.sum().clamp(min=self.least_total)).sqrt().expand_as(variances)


class SparseGroup(NamedTuple):
    """Each text's n-grams, and the character n-grams of those that are subwords."""

    ngrams: SparseMatrix  # [texts, n-grams]
    characters: SparseMatrix  # [n-grams, character n-grams]
    norms: torch.Tensor  # [texts, 1]: what each text's features are divided by
    variances: tuple[float, float]  # as in DenseGroup, for the two kinds of feature
    idf_power: float

    def logits(self, ngram_weights: torch.Tensor, character_weights: torch.Tensor) -> torch.Tensor:
        return self.ngrams @ (ngram_weights + self.characters @ character_weights) / self.norms

    def column_sums(self, values: torch.Tensor) -> list[torch.Tensor]:
        """For each kind of feature: the sum of `values` over the texts that have it."""
        sums = self.ngrams.transposed_times(values)
        return [sums, self.characters.transposed_times(sums)]

    def deviations(self) -> list[torch.Tensor]:
        """[features, 1] for each kind. As in TF-IDF, a rare feature may get a larger weight."""
        texts, random = len(self.norms), torch.Generator().manual_seed(0)
        frequencies = self.column_sums(torch.ones_like(self.norms))
        result = [(1 + ((1 + texts) / (1 + each.clamp(max=texts))).log()) ** self.idf_power for each in frequencies]
        for kind, variance in enumerate(self.variances):
            # Random weights show how much variance the features add.
            trial = [torch.randn(len(each), 16, generator=random).to(each.device) * each for each in result]
            trial[1 - kind].zero_()
            result[kind] *= (variance / (self.logits(*trial).var(dim=0).mean() + 1e-3)).sqrt()
        return result
