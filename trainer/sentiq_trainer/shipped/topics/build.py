"""From examples and subword vectors to a topic model."""

import numpy as np
import torch
from msgspec.structs import replace

from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.topics.finder import FusedTopicFinder
from sentiq_classifier.topics.folder import TopicConfig, TopicModel, new_topic_model
from sentiq_classifier.topics.vectors import SubwordVectors
from sentiq_trainer.shipped.topics.data import TOPICS, Example
from sentiq_trainer.shipped.topics.train import EPOCHS, train

_THRESHOLDS = np.geomspace(0.25, 4, 25).round(2)


def build(
    examples: list[Example], vectors: SubwordVectors, base: Transformer, base_version: str, epochs: int = EPOCHS
) -> TopicModel:
    torch.manual_seed(0)
    model = new_topic_model(TopicConfig(TOPICS, 1.0, base_version), vectors, base)
    train(model, [each for each in examples if each.split == "train"], epochs)
    # Machine translations would outnumber all other rows.
    held_out = [each for each in examples if each.split == "dev" and (each.language == "en" or not each.categories)]
    return model._replace(config=replace(model.config, threshold=_best_threshold(model, held_out)))


def _best_threshold(model: TopicModel, examples: list[Example]) -> float:
    """The one with the highest micro-F1."""
    known = np.array([[topic not in each.unknown for topic in TOPICS] for each in examples])
    truth = np.array([[topic in each.topics for topic in TOPICS] for each in examples])[known]
    weights = FusedTopicFinder(model, {}).pool(model.base.encode([each.text for each in examples]))[..., 0][known]
    found = weights >= _THRESHOLDS[:, None]
    return float(_THRESHOLDS[np.argmax((found & truth).sum(axis=1) / (found.sum(axis=1) + truth.sum()))])
