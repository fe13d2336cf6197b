"""Trains the topic network. It is small, and takes a few minutes on one CPU core."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from sentiq_classifier.models.batching import enumerate_runs
from sentiq_classifier.models.evidence import PLACES
from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.scorer import SENTIMENTS
from sentiq_classifier.topics.folder import TopicModel
from sentiq_classifier.topics.network import SHAPE
from sentiq_classifier.topics.windows import cut_at_pauses, pause_levels
from sentiq_trainer.shipped.topics.contrasts import join_contrasts
from sentiq_trainer.shipped.topics.data import CONTRAST, OFF_TOPIC, OWN_SOURCES, Example
from sentiq_trainer.training.batches import shuffled_batches
from sentiq_trainer.training.recipe import warm_up_then_decay

log = logging.getLogger(__name__)

EPOCHS, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 14, 128, 4e-3, 0.02
INPUT_DROPOUT, TOKEN_DROPOUT = 0.1, 0.03
FEATURE_DROPOUT = 0.3  # of texts. The default model has seen many of them, so its n-gram statistics know too much.
TERM_WEIGHT = 0.25  # of the loss on each token of a term. It teaches the sentiment of words that users' topics name.
UNKNOWN = -1
# The share of a domain's texts that one epoch reads. These domains are large, and say little about our topics.
_SHARES = {"coursera": 0.2, "food": 0.5, "laptop": 0.5, "cebab": 0.7}
_TRANSLATED_SHARE = 0.12  # M-ABSA has each sentence in 14 more languages
_OWN_SHARES = {OFF_TOPIC: 0.1, CONTRAST: 0.2}
_INDEX = {sentiment: index for index, sentiment in enumerate(SENTIMENTS)}


class Tokenized(NamedTuple):
    """All examples' tokens, end to end."""

    ids: NDArray[np.int32]
    features: NDArray[np.float32]
    terms: NDArray[np.int64]  # a token's sentiment if it is part of a term, or UNKNOWN
    offsets: NDArray[np.int64]


def train(model: TopicModel, examples: list[Example], epochs: int = EPOCHS) -> None:
    network, names, random = model.network, model.config.names, np.random.default_rng(0)
    examples = [*examples, *join_contrasts(examples, len(examples) // 3)]
    tokens, pauses = _tokenize(model.base, examples), pause_levels(model.base.words)
    lengths, inform = np.diff(tokens.offsets), network.reader.inform
    assert inform
    mentions = torch.tensor([[UNKNOWN if t in e.unknown else int(t in e.topics) for t in names] for e in examples])
    sentiments = torch.tensor([[_INDEX.get(e.topics.get(t, ""), UNKNOWN) for t in names] for e in examples])
    # Sets differ in what they count as neutral. Each public one gets a bias that is not shipped.
    public = sorted({each.source for each in examples} - set(OWN_SOURCES))
    sources = torch.tensor([public.index(each.source) + 1 if each.source in public else 0 for each in examples])
    habits = nn.Embedding.from_pretrained(torch.zeros(len(public) + 1, len(SENTIMENTS)), False, 0)
    inputs = torch.cat([model.subword_inputs(*chunk).bfloat16() for chunk in model.vectors.chunks()])
    with torch.no_grad():
        network.reader.head.bias[: len(names)] = -5
        inform.weight[:, :PLACES] = 0  # where a token stands must not matter: reviews are longer than these texts
    tokens.features[:, :PLACES] = 0
    parameters = [*network.parameters(), *habits.parameters()]
    optimizer = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    for progress, rows in _batches(examples, lengths, epochs, random):
        texts, steps = enumerate_runs(lengths[rows])
        at = tokens.offsets[rows][texts] + steps
        distinct, places = torch.from_numpy(tokens.ids[at]).unique(return_inverse=True)
        with torch.autocast("cpu", torch.bfloat16):
            embeddings = network.projection(inputs[distinct] * _kept(INPUT_DROPOUT, len(distinct), inputs.shape[1]))
        features = torch.from_numpy(tokens.features[at]) * (torch.rand(len(rows), 1) > FEATURE_DROPOUT)[texts]
        states = functional.embedding(places, embeddings.float()) + inform(features)
        states = states * (torch.rand(len(states), 1) > TOKEN_DROPOUT)
        windows = cut_at_pauses(tokens.ids[at], lengths[rows], pauses, SHAPE.window)
        logits = network.token_logits(states, windows)
        mentioned, sentiment = network.pool(logits, windows, len(rows))
        sentiment_bias, known = habits(sources[rows]), mentions[rows] != UNKNOWN
        loss = functional.binary_cross_entropy_with_logits(
            mentioned[known], mentions[rows][known].float(), reduction="sum"
        )
        loss += _summed_loss((sentiment + sentiment_bias[:, None]).flatten(0, 1), sentiments[rows].flatten())
        terms = torch.from_numpy(tokens.terms[at])
        loss += TERM_WEIGHT * _summed_loss(logits[:, len(names) :] + sentiment_bias[texts], terms)
        (loss / BATCH_SIZE).backward()
        nn.utils.clip_grad_norm_(parameters, 2)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * warm_up_then_decay(progress)
        optimizer.step()
        optimizer.zero_grad()


def _batches(
    examples: list[Example], lengths: NDArray[np.int64], epochs: int, random: np.random.Generator
) -> Iterator[tuple[float, NDArray[np.int64]]]:
    """Each batch's rows, with the share of training that is done."""
    shares = np.array([_share(each) for each in examples]) * (lengths > 0)
    for epoch in range(epochs):
        log.info(f"epoch {epoch + 1}/{epochs}")
        batches = shuffled_batches(np.flatnonzero(random.random(len(shares)) < shares), BATCH_SIZE, random, lengths)
        yield from (((epoch + step / len(batches)) / epochs, rows) for step, rows in enumerate(batches))


def _share(example: Example) -> float:
    if example.source in OWN_SOURCES:
        return _OWN_SHARES.get(example.source, 1)
    return _SHARES.get(example.domain, 1) * (1 if example.language == "en" else _TRANSLATED_SHARE)


def _kept(dropout: float, *shape: int) -> torch.Tensor:
    """Dropout's factors. Drawing bytes is several times as fast as torch's own dropout."""
    return (torch.randint(256, shape, dtype=torch.uint8) >= 256 * dropout).bfloat16() / (1 - dropout)


def _summed_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return functional.cross_entropy(logits, targets, ignore_index=UNKNOWN, reduction="sum")


def _tokenize(base: Transformer, examples: list[Example]) -> Tokenized:
    encoded = base.encode([each.text for each in examples])
    ids, offsets = encoded.inputs.ids, np.concatenate([[0], np.cumsum(encoded.tokens)])
    labels = np.full(len(ids), UNKNOWN)
    terms = [(row, term, sentiment) for row, each in enumerate(examples) for term, sentiment in each.terms]
    spelt = base.tokenizer.tokenize([term for _, term, _ in terms])
    for (row, _, sentiment), term in zip(terms, np.split(base.word_ids(spelt), spelt.offsets[1:-1]), strict=False):
        place, misaligned = divmod(ids[offsets[row] : offsets[row + 1]].tobytes().find(term.tobytes()), ids.itemsize)
        if not misaligned:  # which also covers a term that is not found
            labels[offsets[row] + place :][: len(term)] = _INDEX.get(sentiment, UNKNOWN)
    return Tokenized(ids, encoded.inputs.features, labels, offsets)
