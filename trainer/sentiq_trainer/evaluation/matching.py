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
    for names in sorted((first.labels, second.labels), key=len):
        fewer = [spellings.get(name.casefold(), name) for name in names]
        if can_answer(first.labels, fewer) and can_answer(second.labels, fewer):
            if len(first.labels) != len(second.labels):
                log.info(f"Using the classes that both models have: {', '.join(fewer)}.")
            return narrow(first, fewer), narrow(second, fewer)
    raise ModelError(
        f"The models' labels differ: {', '.join(first.labels)} against {', '.join(second.labels)}. "
        "Use two models with the same classes, or name the classes that they share with --labels."
    )


def match_data(scorer: Scorer, classes: Sequence[str]) -> Scorer:
    """On data that has only negative and positive rows, a neutral answer could never be right."""
    if scorer.labels != SENTIMENTS or tuple(classes) != POLES:
        return scorer
    log.info("The data has no neutral class, so the model answers as with --labels negative,positive.")
    return narrow(scorer, POLES)
