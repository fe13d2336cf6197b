"""Text in, probabilities out. Importing this package loads neither torch nor numpy; `load` does."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

from sentiq_classifier.errors import ModelError

if TYPE_CHECKING:
    from sentiq_classifier.scorer import Scorer

__all__ = ["ModelError", "load"]


def load(
    model: str | PathLike[str] = "transformer",
    device: str = "cpu",
    labels: Sequence[str] | None = None,
    topics: bool | str | PathLike[str] = False,
) -> "Scorer":
    """A warm scorer for "transformer", "mlp", a model folder or a Hugging Face name, on "cpu" or "cuda:N".

    With `labels`, such as ("negative", "positive"), it answers with those alone. With `topics`, its scores also
    say which topics each text speaks of. A path adds the topics of that file to the shipped ones.
    """
    from sentiq_classifier.loading import load_scorer

    return load_scorer(model, device, labels, topics)
