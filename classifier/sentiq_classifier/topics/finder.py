"""Runs the topic model on the CPU, on the inputs that the default model has made for itself."""

import copy
from typing import cast

import msgspec
import numpy as np
import torch
import xxhash
from numpy.typing import NDArray
from torch import nn

from sentiq_classifier.backends.cpu_transformer import FusedTransformer
from sentiq_classifier.backends.tiles import Floats
from sentiq_classifier.compiled.jit import kernel
from sentiq_classifier.models.batching import Windows
from sentiq_classifier.models.network import Encoded
from sentiq_classifier.models.transformer import Passage
from sentiq_classifier.models.weights import large_table
from sentiq_classifier.scorer import NOT_MENTIONED, SENTIMENTS
from sentiq_classifier.text.subwords import SubwordTokenizer
from sentiq_classifier.topics.examples import ExampleMatcher
from sentiq_classifier.topics.folder import TopicModel
from sentiq_classifier.topics.network import SHAPE
from sentiq_classifier.topics.windows import cut_at_pauses, pause_levels

_FAINT = -6.0  # a token's weight is left out if its logarithm is below this, as nearly all are
_CLASSES = len(SENTIMENTS)


class FusedTopicFinder:
    """Computes what `TopicNetwork` does, and adds the user's topics. Threads may share one."""

    def __init__(self, model: TopicModel, own_topics: dict[str, list[str]]) -> None:
        self.names = tuple(dict.fromkeys([*model.config.names, *own_topics]))
        self.version = f"topics-{xxhash.xxh3_64_hexdigest(msgspec.json.encode([model.config, own_topics]))[:8]}"
        self._pauses = pause_levels(model.base.words)
        self._bias = model.network.sentiment_bias.detach().numpy()
        tokenizer = cast(SubwordTokenizer, model.base.tokenizer)
        reader = copy.deepcopy(model.network.reader, {id(tokenizer): tokenizer})  # the two share the tokeniser
        reader.embedding = nn.Embedding.from_pretrained(_embeddings(model))
        self._reader = FusedTransformer(reader)
        examples = [(self.names.index(name), each) for name, listed in own_topics.items() for each in listed]
        self._matcher = ExampleMatcher(examples, tokenizer, model.vectors) if examples else None

    def __call__(self, encoded: Encoded[Passage]) -> NDArray[np.int8]:
        return _decide(self.pool(encoded))

    def pool(self, encoded: Encoded[Passage]) -> Floats:
        """[texts, topics, 1 + sentiments]: the largest weight of a window, and the tokens' weighted sentiments."""
        ids, lengths = encoded.inputs.ids, encoded.tokens
        windows = cut_at_pauses(ids, lengths, self._pauses, SHAPE.window)
        votes = self._reader.token_votes(ids, encoded.inputs.features, windows)
        pooled = np.zeros((len(lengths), len(self.names), 1 + _CLASSES), np.float32)
        _pool(votes, windows, self._bias, pooled)
        if self._matcher:
            texts, tokens, topics = self._matcher.find(ids, lengths)
            pooled[texts, topics, 0] = np.inf
            np.add.at(pooled[..., 1:], (texts, topics), votes[tokens, -_CLASSES:])
        return pooled


@torch.no_grad()
def _embeddings(model: TopicModel) -> torch.Tensor:
    table = large_table(len(model.vectors), SHAPE.width)
    for ids, vectors in model.vectors.chunks():
        table[ids] = model.network.projection(model.subword_inputs(ids, vectors))
    return table


@kernel
def _pool(votes: NDArray[np.float64], windows: Windows, bias: Floats, pooled: Floats) -> None:
    """A row of `votes` is a 1, the logarithms of the weights, and the sentiment."""
    topics, weights = len(bias), np.empty(len(bias), np.float32)
    for window in range(len(windows.starts)):
        text, start = windows.texts[window], windows.starts[window]
        weights[:] = 0
        for token in range(start, start + windows.lengths[window]):
            row = votes[np.uint64(token)]
            for topic in range(topics):
                if row[np.uint64(1 + topic)] > _FAINT:
                    weight = np.exp(np.float32(row[1 + topic]))
                    weights[topic] += weight
                    for label in range(_CLASSES):
                        pooled[text, topic, 1 + label] += weight * (row[1 + topics + label] + bias[topic, label])
        for topic in range(topics):
            pooled[text, topic, 0] = max(pooled[text, topic, 0], weights[topic])


@kernel
def _decide(pooled: Floats) -> NDArray[np.int8]:
    sentiments = np.full(pooled.shape[:2], NOT_MENTIONED, np.int8)
    for text in range(len(pooled)):
        for topic in range(pooled.shape[1]):
            if pooled[text, topic, 0] >= 1:
                sentiments[text, topic] = pooled[text, topic, 1:].argmax()
    return sentiments
