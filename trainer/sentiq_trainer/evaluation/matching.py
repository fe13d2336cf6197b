"""Gives two models, or a model and a file, the same classes where one of them has more."""

import logging
from collections.abc import Sequence

from sentiq_classifier import ModelError, load
from sentiq_classifier.labels import POLES, can_answer, narrow
from sentiq_classifier.scorer import SENTIMENTS, Scorer

log = logging.getLogger(__name__)


def load_pair(models: tuple[str, str], device: str, labels: Sequence[str] | None) -> tuple[Scorer, Scorer]:
    """Both scorers have the same labels, in the same order."""
    first, second = (load(model, device, labels) for model in models)
    spellings = {label.casefold(): label for label in first.labels}
    shared = [label for label in second.labels if label.casefold() in spellings]
    # The first that both can give. Five stars can be folded into the sentiments.
    for names in (*sorted((first.labels, second.labels), key=len), SENTIMENTS, shared, POLES):
        fewer = [spellings.get(name.casefold(), name) for name in names]
        if can_answer(first.labels, fewer) and can_answer(second.labels, fewer):
            if not len(fewer) == len(shared) == len(first.labels) == len(second.labels):
                log.info(f"Using the classes that both models have: {', '.join(fewer)}.")
            return narrow(first, fewer), narrow(second, fewer)
    raise ModelError(
        f"The models' labels differ: {', '.join(first.labels)} against {', '.join(second.labels)}. "
        "Use two models that have at least two classes in common."
    )


def match_data(scorer: Scorer, classes: Sequence[str]) -> Scorer:
    """Drops the neutral class, or folds stars into sentiments, where those answers could never be right."""
    names = tuple(classes)
    if (
        names not in (POLES, SENTIMENTS)
        or len(names) == len(scorer.labels)
        or not can_answer(scorer.labels, SENTIMENTS)
    ):
        return scorer
    lacks = "no neutral class" if names == POLES else "only three classes"
    log.info(f"The data has {lacks}, so the model answers as with --labels {','.join(names)}.")
    return narrow(scorer, names)
