"""Text in, probabilities out. Importing this package loads neither torch nor numpy; `load` does."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from sentiq_classifier.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd

    from sentiq_classifier.scorer import Scorer

__all__ = ["ModelError", "load", "score_column"]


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


def score_column(column: Iterable[Any], model: "str | PathLike[str] | Scorer" = "transformer") -> "pd.DataFrame":
    """A frame with the column's index, and `label`, `confidence` and `decided`. A blank cell gets no label.

    `model` is a name or a folder, as for `load`, or a scorer that `load` returned.
    """
    from sentiq_classifier.frames import score_to_frame

    return score_to_frame(column, load(model) if isinstance(model, str | PathLike) else model)
