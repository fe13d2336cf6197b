"""How the MLP is set up for training."""

from functools import lru_cache, partial

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import nn

from sentiq_classifier.config import REFERENCE_MLP, MlpConfig
from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.network import Encoded
from sentiq_classifier.text.ngrams import Bags
from sentiq_classifier.text.tokenizer import Tokenizer
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.examples import Examples
from sentiq_trainer.training.processes import ProcessGroup
from sentiq_trainer.training.recipe import Recipe, constant, epochs_for, linear_decay
from sentiq_trainer.training.recipes.ngram_counts import NgramCounts, choose_ngrams, count_ngrams

_TABLE_SIZE = 4_000_000  # values in the n-gram table; with many classes, fewer n-grams fit
_FEW_ROWS = 15_000


def mlp_recipe(examples: Examples, settings: Settings, processes: ProcessGroup) -> Recipe:
    config, tokenizer = mlp_config(examples), Tokenizer(examples.language)
    model = Mlp(config, tokenizer, choose_ngrams(examples, tokenizer, config.ngrams), len(examples.corpus.labels))
    counts = count_ngrams(examples, tokenizer, model.vocabulary, np.zeros(len(examples.weights), np.int32))
    return scaled_mlp_recipe(model, counts, examples, settings, processes)


def mlp_config(examples: Examples) -> MlpConfig:
    config = MlpConfig()
    fitting = _TABLE_SIZE // (1 + config.hidden + len(examples.corpus.labels))
    return replace(config, ngrams=min(config.ngrams, max(fitting, config.ngrams // 10)))


def scaled_mlp_recipe(
    model: Mlp, counts: NgramCounts, examples: Examples, settings: Settings, processes: ProcessGroup
) -> Recipe:
    scales = _scales(counts, len(examples.split.train))
    with torch.no_grad():
        model.ngram_table[1:, 0] = torch.from_numpy(scales[1:]).square()
        model.output.weight *= 0.3
        model.output.bias.zero_()
        model.hidden_bias.fill_(0.1)
    return _sgd_recipe(model, model.ngram_table.detach()[:, :1].clone(), examples, settings, processes)


def continued_mlp_recipe(model: Mlp, examples: Examples, settings: Settings, processes: ProcessGroup) -> Recipe:
    """For an MLP that is adapted from a base. Its inputs keep their scales, and the new counts set each row's rate."""
    counts = count_ngrams(examples, model.tokenizer, model.vocabulary, np.zeros(len(examples.weights), np.int32))
    squares = torch.from_numpy(_scales(counts, len(examples.split.train))).square()[:, None]
    # The rates suit reviews that are normalised by these squares, so they are corrected for the base's.
    shares = torch.from_numpy(counts.document_frequency) / len(examples.split.train)
    squares *= (1 + shares @ model.ngram_table.detach()[:, 0]) / (1 + shares @ squares)
    return _sgd_recipe(model, squares, examples, settings, processes)


def _sgd_recipe(
    model: Mlp, squares: torch.Tensor, examples: Examples, settings: Settings, processes: ProcessGroup
) -> Recipe:
    rows = len(examples.split.train)
    model.to(processes.device)
    model.sparse_gradient = processes.device.type == "cpu" and processes.size == 1  # NCCL adds up dense gradients only
    model.ngram_table.register_hook(partial(scale_gradient, squares.to(processes.device)))
    epochs = epochs_for(rows, 2, 6, 40_000)
    total_rate = 2.4 if rows >= _FEW_ROWS else 4.0  # the table's learning rate for one row, summed over the epochs
    batch_size = settings.batch_size or min(max(rows // 64, 4), 128)
    groups = [
        {"params": [model.ngram_table], "lr": settings.learning_rate or total_rate * min(batch_size, 128) / epochs},
        {"params": [model.hidden_bias, *model.output.parameters()], "lr": 0.05},
    ]
    return Recipe(
        model,
        model.config,
        torch.optim.SGD(groups),
        settings.epochs or epochs,
        batch_size,
        lambda rows, _: model.encode(examples.corpus.texts[rows]),
        examples.targets,
        linear_decay,
    )


def _scales(counts: NgramCounts, rows: int) -> NDArray[np.float32]:
    """Each n-gram's input value: larger if it predicts a class, and smaller if it tends to repeat within a review."""
    strength: NDArray[np.float32] = np.ptp(counts.log_ratios(counts.reviews.sum(axis=0)), axis=1)
    if rows >= _FEW_ROWS:
        return (strength + 0.05) * counts.presence_ratio**4
    # With few rows those statistics are noisy. So rare n-grams count more, as in TF-IDF, and an n-gram that occurs
    # in only one review is dropped.
    scales = (
        np.sqrt(strength + 0.5)
        * counts.presence_ratio
        * np.log1p(rows / (counts.document_frequency + 1))
        / 6
        * (counts.document_frequency > 1)
    )
    return np.asarray(scales, np.float32)


def scale_gradient(squares: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    """The table stores weight * scale. A gradient step on the weight therefore moves it by scale squared."""
    if gradient.is_sparse:
        gradient._values().mul_(squares.index_select(0, gradient._indices()[0]))
        return gradient
    return gradient * squares


def reference_mlp_recipe(examples: Examples, settings: Settings, processes: ProcessGroup) -> Recipe:
    tokenizer = Tokenizer(examples.language)
    keys = choose_ngrams(examples, tokenizer, REFERENCE_MLP.ngrams)
    model = Mlp(REFERENCE_MLP, tokenizer, keys, len(examples.corpus.labels))
    nn.init.normal_(model.ngram_table[1:, 1:], std=max(len(keys), 1) ** -0.5)
    nn.init.normal_(model.output.weight, std=REFERENCE_MLP.hidden**-0.5)
    nn.init.zeros_(model.output.bias)

    @lru_cache(128)  # each epoch is the same batch, in the same passes
    def encode(rows: bytes) -> Encoded[Bags]:
        return model.encode(examples.corpus.texts[np.frombuffer(rows, np.int64)])

    return Recipe(
        model,
        REFERENCE_MLP,
        torch.optim.SGD(model.parameters(), settings.learning_rate or 4.0),
        settings.epochs or 400,
        settings.batch_size or len(examples.split.train),
        lambda rows, _: encode(rows.tobytes()),
        examples.targets,
        constant,
        loss=half_squared_error,
        reference=True,
    )


def half_squared_error(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Summed over the output units. The first class has no unit: its probability is 1 minus the others."""
    return (logits.softmax(dim=1) - targets)[:, 1:].square().sum(dim=1) / 2
