"""Adapts the base model's MLP. The result is a plain `Mlp` with a few more rows in its table."""

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch.nn import functional

from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.text.ngrams import Bags
from sentiq_trainer.training.adaptation.characters import character_ngrams
from sentiq_trainer.training.adaptation.classes import class_mapping
from sentiq_trainer.training.adaptation.features import DenseGroup, SparseGroup, SparseMatrix
from sentiq_trainer.training.adaptation.regression import Regression
from sentiq_trainer.training.adaptation.sample import Sample
from sentiq_trainer.training.base import BaseModel

# The prior of each group of features: the variance that it adds to a logit.
LOGITS, HIDDEN, EMBEDDINGS, NGRAMS, CHARACTERS = 0.5, 0.1, 0.5, 1.5, 0.8
_IDF_POWER, _NEW_CLASSES_IDF_POWER = 0.25, 1.0  # opinions are in common words, and subjects in rare ones
_SUBWORD_SQUARE = 2.0  # about the mean of the shipped model's, with its n-grams
_COMMON_SUBWORDS = 20_000  # their mean embedding stands for a word that means nothing in particular


def extended_mlp(base: BaseModel, keys: NDArray[np.uint32], labels: tuple[str, ...]) -> Mlp:
    """The base's n-grams and hidden layer, with empty rows for the new `keys`, and no weights to the classes yet."""
    old, kept = base.mlp, 1 + base.mlp.config.hidden
    keys = np.concatenate([old.vocabulary.keys, keys[~np.isin(keys, old.vocabulary.keys)]])
    model = Mlp(replace(old.config, ngrams=len(keys)), old.tokenizer, keys, len(labels))
    with torch.no_grad():
        model.ngram_table[: len(old.ngram_table), :kept] = old.ngram_table[:, :kept]
        model.hidden_bias.copy_(old.hidden_bias)
        if not base.knows(labels):
            # The base normalises a text by how much it says about the base's classes. Now only its length counts.
            model.ngram_table[:, 0] = 0
            model.ngram_table[1 : len(base.subwords), 0] = _SUBWORD_SQUARE
    return model


@torch.no_grad()
def adapt_mlp(model: Mlp, base: BaseModel, sample: Sample, with_ngrams: bool) -> torch.Tensor:
    """Sets the weights to the classes in an `extended_mlp`, on the CPU. Returns the sample's held-out logits."""
    old, hidden, device = base.mlp, base.mlp.config.hidden, sample.targets.device
    bags = model.encode(sample.texts).inputs
    norms = (model.sum_rows(bags)[:, :1] + 1).sqrt()
    sums = old.sum_rows(old.encode(sample.texts).inputs)[:, 1:] / norms
    units = torch.relu(sums[:, :hidden] + old.hidden_bias)
    logits, mapping = sums[:, hidden:] + old.output(units), class_mapping(sample.labels, base.config.labels)

    rows, reviews = np.unique(bags.rows, return_counts=True)
    subwords = rows[rows < len(base.subwords)]
    rows = np.concatenate([subwords, rows[(rows >= len(base.subwords)) & (reviews > 1)]])
    ngrams, embeddings, norms = _matrix(bags, rows, device), _centred_embeddings(base), norms.to(device)
    meanings = ngrams @ functional.pad(embeddings[subwords], (0, 0, 0, len(rows) - len(subwords))).to(device) / norms
    dense = [
        DenseGroup(logits.to(device), LOGITS),
        DenseGroup(units.to(device), HIDDEN),
        DenseGroup(sums.to(device), HIDDEN),
        DenseGroup(meanings, EMBEDDINGS, least_total=40),
    ]
    sparse = None
    if with_ngrams:
        spellings = character_ngrams([base.subwords[id] for id in subwords] + [""] * (len(rows) - len(subwords)))
        keys = np.unique(spellings.rows)
        idf_power = _IDF_POWER if base.knows(sample.labels) else _NEW_CLASSES_IDF_POWER
        sparse = SparseGroup(ngrams, _matrix(spellings, keys, device), norms, (NGRAMS, CHARACTERS), idf_power)
    solution = Regression(sample, (logits @ mapping).to(device), dense, sparse).fit()

    from_logits, from_units, from_sums, from_meanings = solution.dense
    from_logits += mapping
    from_sums[hidden:] += from_logits
    model.output.weight.copy_((old.output.weight.T @ from_logits + from_units).T)
    model.output.bias.copy_(old.output.bias @ from_logits + solution.bias)
    linear = model.ngram_table[:, 1 + hidden :]
    linear[: len(old.ngram_table)] = old.ngram_table[:, 1:] @ from_sums
    linear[: len(embeddings)] += embeddings @ from_meanings
    if with_ngrams:
        linear[rows] += solution.sparse[0]
        every_spelling = _matrix(character_ngrams(base.subwords), keys, linear.device)
        linear[: len(base.subwords)] += every_spelling @ solution.sparse[1]
    linear[0] = 0  # the row of whatever is unknown
    return solution.logits


@torch.no_grad()
def scale_logits(model: Mlp, scale: float, bias: torch.Tensor) -> None:
    model.ngram_table[:, 1 + model.config.hidden :] *= scale
    model.output.weight *= scale
    model.output.bias.mul_(scale).add_(bias.to(model.device))


def _centred_embeddings(base: BaseModel) -> torch.Tensor:
    """[subwords, width]. A base that is only an MLP has none, and gets a column of zeroes."""
    if not base.transformer:
        return torch.zeros(len(base.subwords), 1)
    embeddings = base.transformer.embedding.weight
    return embeddings - embeddings[:_COMMON_SUBWORDS].mean(dim=0)


def _matrix(bags: Bags, items: NDArray[np.integer], device: torch.device) -> SparseMatrix:
    """A row for each bag, and a column for each of the sorted `items`. The bags' other items are dropped."""
    kept = np.isin(bags.rows, items)
    offsets = np.append(0, kept.cumsum())[bags.offsets]
    return SparseMatrix(items.searchsorted(bags.rows[kept]), offsets, len(items), device)
