"""How the Transformer is set up for training."""

import dataclasses
from itertools import compress

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray

from sentiq_classifier.config import REFERENCE_TRANSFORMER, TransformerConfig
from sentiq_classifier.errors import ModelError
from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.network import Encoded
from sentiq_classifier.models.transformer import SPECIAL_WORDS, UNKNOWN, Passage, Transformer
from sentiq_classifier.text.ngrams import ngram_keys
from sentiq_classifier.text.normalize import hash_tokens
from sentiq_classifier.text.tokenizer import Tokenizer, Tokens
from sentiq_trainer.data.texts import Rows, chunks
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.examples import Examples
from sentiq_trainer.training.processes import ProcessGroup
from sentiq_trainer.training.recipe import Recipe, constant, epochs_for, warm_up_then_decay
from sentiq_trainer.training.recipes.mlp import mlp_config
from sentiq_trainer.training.recipes.ngram_counts import (
    SAMPLE_BYTES,
    NgramCounts,
    choose_ngrams,
    count_ngrams,
    count_reviews,
)
from sentiq_trainer.training.recipes.words import MIN_COUNT, choose_words, cooccurrence_embeddings

WORDS = 6_000  # rarer words would overfit, so the model sees only their n-gram statistics
FOLDS = 5
WORD_DROPOUT = 0.2


def init_transformer(examples: Examples, settings: Settings) -> tuple[Transformer, Mlp, NgramCounts]:
    """The untrained model, the MLP inside it, and the counts that both learn from."""
    texts, train, tokenizer = examples.corpus.texts, examples.split.train, Tokenizer(examples.language)
    ngrams, sample = mlp_config(examples), texts.sample(train, SAMPLE_BYTES)
    config = TransformerConfig(max_tokens=settings.max_tokens, evidence=ngrams)
    words = choose_words((texts[rows] for rows in chunks(sample)), tokenizer, WORDS)
    words = _in_many_reviews(words, examples, tokenizer)
    keys = choose_ngrams(examples, tokenizer, ngrams.ngrams)
    model = Transformer(config, tokenizer, words, keys, len(examples.corpus.labels))
    model.embedding.weight.data = cooccurrence_embeddings((texts[rows] for rows in chunks(sample)), model)
    assert model.mlp
    return model, model.mlp, count_ngrams(examples, tokenizer, model.mlp.vocabulary, assign_folds(examples))


def _in_many_reviews(words: list[str], examples: Examples, tokenizer: Tokenizer) -> list[str]:
    """The vocabulary is saved as plain text, so it must not hold a name or an address that one review repeats."""
    own = words[len(SPECIAL_WORDS) :]
    keys = ngram_keys(Tokens(hash_tokens(own), np.arange(len(own) + 1)))[:, 0].copy()
    return SPECIAL_WORDS + list(compress(own, count_reviews(examples, tokenizer, keys)[0] >= MIN_COUNT))


def transformer_recipe(
    model: Transformer, counts: NgramCounts, examples: Examples, settings: Settings, processes: ProcessGroup
) -> Recipe:
    """The model's MLP must already be trained. It is frozen here."""
    return _adam_recipe(model, set_evidence(model, counts), examples, settings, processes)


def continued_transformer_recipe(
    model: Transformer, examples: Examples, settings: Settings, processes: ProcessGroup
) -> Recipe:
    """For a Transformer that is adapted from a base. It keeps the base's embeddings and n-gram statistics."""
    model.embedding.requires_grad_(False)
    evidence = model.ngram_evidence.numpy(), np.zeros(len(examples.weights), np.int32)
    settings = dataclasses.replace(
        settings, epochs=settings.epochs or epochs_for(len(examples.split.train), 1, 3, 40_000)
    )
    return _adam_recipe(model, evidence, examples, settings, processes)


def _adam_recipe(
    model: Transformer,
    evidence: tuple[NDArray[np.float32], NDArray[np.int32]],
    examples: Examples,
    settings: Settings,
    processes: ProcessGroup,
) -> Recipe:
    texts, train, (tables, first_rows) = examples.corpus.texts, examples.split.train, evidence
    assert model.mlp
    model.mlp.requires_grad_(False)

    def encode(rows: Rows, random: np.random.Generator) -> Encoded[Passage]:
        encoded = model.encode(texts[rows], (tables, first_rows[rows]))
        encoded.inputs.ids[random.random(len(encoded.inputs.ids)) < WORD_DROPOUT] = UNKNOWN
        return encoded

    trained = [value for value in model.to(processes.device).parameters() if value.requires_grad]
    return Recipe(
        model,
        model.config,
        torch.optim.AdamW(trained, settings.learning_rate or 3e-3, fused=True),
        settings.epochs or epochs_for(len(train), 2, 8, 100_000),
        settings.batch_size or min(max(len(train) // 100, 4), max(len(train) // 8_000, 32), 256),
        encode,
        examples.targets,
        warm_up_then_decay,
        clip=1.0,
    )


def set_evidence(model: Transformer, counts: NgramCounts) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Gives the model the n-gram statistics of all rows. Returns those to train on, as `Transformer.encode` takes them.

    A training review's statistics come from the other folds. Otherwise they would leak its own label.
    """
    everything = counts.reviews.sum(axis=0)
    model.ngram_evidence = torch.from_numpy(_evidence(counts, everything))
    tables = np.concatenate([_evidence(counts, np.maximum(everything - own, 0)) for own in counts.reviews])
    return tables, counts.folds * np.int32(len(everything))


def reference_transformer_recipe(examples: Examples, settings: Settings, processes: ProcessGroup) -> Recipe:
    texts, tokenizer = examples.corpus.texts, Tokenizer(examples.language)
    positions = REFERENCE_TRANSFORMER.window
    if settings.max_tokens and settings.max_tokens > positions:
        raise ModelError(f"The reference Transformer has {positions} positions, so --max-tokens cannot be larger.")
    config = replace(REFERENCE_TRANSFORMER, max_tokens=settings.max_tokens or positions)
    words = choose_words((texts[rows] for rows in chunks(examples.split.train)), tokenizer)
    model = Transformer(config, tokenizer, words, np.empty(0, np.uint32), len(examples.corpus.labels))
    return Recipe(
        model,
        config,
        torch.optim.SGD(model.parameters(), settings.learning_rate or 0.01),
        settings.epochs or 5,
        settings.batch_size or 64,
        lambda rows, _: model.encode(texts[rows]),
        examples.targets,
        constant,
        reference=True,
    )


def assign_folds(examples: Examples) -> NDArray[np.int32]:
    """Cuts each class of each file into consecutive runs. That tends to keep one product's reviews in one fold."""
    corpus, train = examples.corpus, examples.split.train
    folds = np.zeros(len(corpus.classes), np.int32)
    strata = (corpus.sources * len(corpus.labels) + corpus.classes)[train]
    for stratum in np.unique(strata):
        rows = train[strata == stratum]
        folds[rows] = np.arange(len(rows)) * FOLDS // len(rows)
    return folds


def _evidence(counts: NgramCounts, reviews: NDArray[np.float32]) -> NDArray[np.float32]:
    totals, presence_ratio = reviews.sum(axis=1, keepdims=True), counts.presence_ratio[:, None]
    columns = np.log1p(totals) / 5, (1 - presence_ratio) * 3, counts.log_ratios(reviews)[:, 1:] * 2 * presence_ratio**2
    evidence: NDArray[np.float32] = np.concatenate(columns, axis=1) * (totals > 1e-3)
    return evidence
