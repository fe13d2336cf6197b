"""From examples and subword vectors to a topic model."""

import numpy as np
import torch
from numpy.typing import NDArray

from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.topics.finder import FusedTopicFinder
from sentiq_classifier.topics.folder import TopicConfig, TopicModel, new_topic_model
from sentiq_classifier.topics.vectors import SubwordVectors
from sentiq_trainer.shipped.topics.data import TOPICS, Example
from sentiq_trainer.shipped.topics.train import EPOCHS, train

_THRESHOLDS = np.array([1, 0.8, 1.25, 0.6, 1.6, 0.45])  # of equally good ones, the first is taken


def build(
    examples: list[Example], vectors: SubwordVectors, base: Transformer, base_version: str, epochs: int = EPOCHS
) -> TopicModel:
    torch.manual_seed(0)
    model = new_topic_model(TopicConfig(TOPICS, base_version), vectors, base)
    train(model, [each for each in examples if each.split == "train"], epochs)
    # Machine translations would outnumber all other rows.
    held_out = [each for each in examples if each.split == "dev" and (each.language == "en" or not each.categories)]
    model.network.reader.head.bias.data[: len(TOPICS)] -= torch.from_numpy(np.log(_best_thresholds(model, held_out)))
    return model


def _best_thresholds(model: TopicModel, examples: list[Example]) -> NDArray[np.float64]:
    """For each topic, the weight from which its F1 is highest."""
    known = np.array([[topic not in each.unknown for topic in TOPICS] for each in examples])
    truth = np.array([[topic in each.topics for topic in TOPICS] for each in examples])
    weights = FusedTopicFinder(model, {}).pool(model.base.encode([each.text for each in examples]))[..., 0]
    found = (weights >= _THRESHOLDS[:, None, None]) & known  # [thresholds, examples, topics]
    f1 = 2 * (found & truth).sum(axis=1) / (found.sum(axis=1) + truth.sum(axis=0) + 1)
    best: NDArray[np.float64] = _THRESHOLDS[f1.argmax(axis=0)]
    return best
