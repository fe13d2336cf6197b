"""What the names of the classes say: which of the base model's classes each is like, and which are neighbours."""

import math
from collections.abc import Sequence

import torch
from torch.nn import functional

from sentiq_classifier.scorer import SENTIMENTS
from sentiq_trainer.data.labels import star_values

_ALONG_THE_SCALE = 0.75  # the share of a weight's prior variance that says which end of the scale it leans to


def class_mapping(labels: Sequence[str], base_labels: Sequence[str]) -> torch.Tensor:
    """[base classes, classes]: turns the base's logits into a first guess. A class that it lacks gets a logit of 0."""
    places, base_places = _places(labels), _places(base_labels)
    if places is None or base_places is None:
        return torch.tensor([[float(ours == theirs) for ours in labels] for theirs in base_labels])
    # Each class lies between two of the base's, and takes after the nearer one more.
    closeness = (1 - (base_places[:, None] - places).abs() * (len(base_labels) - 1) / 2).clamp(min=0)
    return closeness / closeness.sum(dim=0).clamp(min=1e-6)


def class_mixing(labels: Sequence[str]) -> torch.Tensor:
    """[classes, classes]: spreads what is learnt for a class to its neighbours, if the classes form a scale."""
    identity, places = torch.eye(len(labels)), _places(labels)
    if places is None or len(labels) == 2:
        return identity
    direction = functional.normalize(places - places.mean(), dim=0)
    along, axes = torch.outer(direction, direction), len(labels) - 1
    mixing: torch.Tensor = along * (_ALONG_THE_SCALE * axes) ** 0.5
    return mixing + (identity - along) * math.sqrt((1 - _ALONG_THE_SCALE) * axes / (axes - 1))


def _places(labels: Sequence[str]) -> torch.Tensor | None:
    """From -1 to 1, if the classes are sentiments or stars."""
    if set(labels) <= set(SENTIMENTS):
        return torch.tensor([SENTIMENTS.index(label) - 1.0 for label in labels])
    if not (stars := star_values(labels)):
        return None
    return 2 * (torch.tensor(stars) - min(stars)) / (max(stars) - min(stars)) - 1
