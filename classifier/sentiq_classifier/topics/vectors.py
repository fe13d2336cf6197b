"""A vector for each subword, stored in a few bytes. Words of like meaning have like vectors, in any language."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch.nn import functional

_CHUNK = 8192  # vectors that are decoded at once


class Quantized(NamedTuple):
    """Product quantisation: a vector is cut into equal parts, and each part is stored as one of 256 centroids."""

    centroids: torch.Tensor  # [parts, 256, dimensions of a part]
    codes: torch.Tensor  # [vectors, parts], uint8

    def decode(self, rows: torch.Tensor) -> torch.Tensor:
        places = self.codes[rows].long() + 256 * torch.arange(len(self.centroids))
        return functional.embedding(places, self.centroids.flatten(0, 1)).flatten(1)


class SubwordVectors:
    """The commonest subwords are the anchors. Each other one is stored as its nearest anchor and a coarse difference.

    That takes little space, because a rare word nearly always has a common synonym or translation.
    """

    def __init__(self, anchors: Quantized, nearest: torch.Tensor, differences: Quantized) -> None:
        self.anchors, self.nearest, self.differences = anchors, nearest, differences
        self._anchors = anchors.decode(torch.arange(len(anchors.codes)))
        self.size = self._anchors.shape[1]

    def __len__(self) -> int:
        return len(self._anchors) + len(self.nearest)

    def __getitem__(self, ids: torch.Tensor) -> torch.Tensor:
        rare = (ids - len(self._anchors)).clamp(min=0)
        is_rare = ids >= len(self._anchors)
        vectors = self._anchors[torch.where(is_rare, self.nearest[rare].long(), ids)]
        return vectors.addcmul_(self.differences.decode(rare), is_rare[:, None].float())

    def chunks(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """All ids and their vectors, a few thousand at a time."""
        return ((ids, self[ids]) for ids in torch.arange(len(self)).split(_CHUNK))

    def to_tensors(self) -> dict[str, torch.Tensor]:
        tensors = {"nearest": self.nearest.to(torch.uint16)}
        for name, (centroids, codes) in {"anchors": self.anchors, "differences": self.differences}.items():
            tensors |= {f"{name}.centroids": centroids.half(), f"{name}.codes": codes.contiguous()}
        return tensors

    @staticmethod
    def from_tensors(tensors: dict[str, torch.Tensor]) -> "SubwordVectors":
        anchors, differences = (
            Quantized(tensors[f"{name}.centroids"].float(), tensors[f"{name}.codes"])
            for name in ("anchors", "differences")
        )
        return SubwordVectors(anchors, tensors["nearest"].int(), differences)
