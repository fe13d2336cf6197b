"""Compresses the teacher's subword vectors to 12 bytes each on average, so that they can be shipped."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from sentiq_classifier.topics.vectors import Quantized, SubwordVectors
from sentiq_trainer.shipped.teacher.vectors import MEANING

ANCHORS = 44_000
ANCHOR_BYTES, DIFFERENCE_BYTES = 28, 7
_SAMPLE, _ROUNDS = 25_000, 12  # for k-means


def compress(teachers: NDArray[np.int8], anchor_count: int = ANCHORS) -> SubwordVectors:
    """The vectors go from the commonest subword to the rarest. Only the direction of their meaning is kept."""
    vectors = functional.normalize(torch.from_numpy(teachers[:, :MEANING]).float()) * MEANING**0.5
    anchors, rare = _quantize(vectors[:anchor_count], ANCHOR_BYTES), vectors[anchor_count:]
    decoded = anchors.decode(torch.arange(anchor_count))
    nearest = _nearest(rare.bfloat16(), decoded.bfloat16())
    return SubwordVectors(anchors, nearest, _quantize(rare - decoded[nearest], DIFFERENCE_BYTES))


def _quantize(vectors: torch.Tensor, size: int) -> Quantized:
    parts = vectors.unflatten(1, (size, -1)).unbind(1)
    centroids = torch.stack([_k_means(part) for part in parts]).half().float()
    codes = [_nearest(part, each) for part, each in zip(parts, centroids, strict=True)]
    return Quantized(centroids, torch.stack(codes, dim=1).byte())


def _k_means(points: torch.Tensor) -> torch.Tensor:
    points = points[torch.randperm(len(points), generator=torch.Generator().manual_seed(0))[:_SAMPLE]]
    centroids = points[:256]
    for _ in range(_ROUNDS):
        members = _nearest(points, centroids)
        counts = members.bincount(minlength=256)[:, None]
        centroids = torch.where(
            counts > 0, torch.zeros_like(centroids).index_add(0, members, points) / counts, centroids
        )
    return centroids


def _nearest(points: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    half_squares = others.square().sum(dim=1) / 2
    return torch.cat([torch.addmm(-half_squares, part, others.T).max(dim=1).indices for part in points.split(1024)])
