"""One way to run a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from sentiq_classifier.models.network import Encoded

Forward = Callable[[Encoded[Any]], torch.Tensor]  # returns logits: [texts, labels]


@dataclass(frozen=True)
class Backend:
    name: str
    forward: Forward
    # For a forward pass that runs on one core and releases the interpreter lock: the fewest characters that are worth
    # a thread of their own. None means that it spreads its work itself, over torch's threads or a GPU.
    characters_per_thread: int | None = None


class TopicFinder(Protocol):
    """Runs beside a backend, on the same inputs."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def __call__(self, encoded: Encoded[Any]) -> NDArray[np.int8]:
        """Returns `Topics.sentiments`."""
