"""Loads the scorer that --model, --labels, --topics, --fallback, --gpu and --threads ask for."""

import gc
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sentiq_classifier.scorer import Scorer

log = logging.getLogger(__name__)


@contextmanager
def _exempt_from_gc() -> Iterator[None]:
    """The objects that loading creates are never freed, so the garbage collector would only waste time on them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_exempt_from_gc()
def open_scorer(
    model: str,
    fallback: str | None,
    gpu: int | None,
    threads: int | None,
    labels: Sequence[str] | None = None,
    topics: bool | Path = False,
) -> tuple[Scorer, str]:
    """Returns the scorer and its device. Without a `fallback`, the shipped MLP is used if it can stand in."""
    # Read when torch loads. Its idle threads would otherwise spin, and take the cores from claiming and committing.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from sentiq_classifier import load
    from sentiq_classifier.device import select_device, thread_count
    from sentiq_classifier.fallback import Fallback, can_stand_in
    from sentiq_classifier.labels import can_answer, narrow

    device = select_device(gpu, threads)
    main = load(model, device, labels, topics)
    where = f"the CPU with {thread_count()} threads" if device == "cpu" else device
    log.info("Model %s is loaded on %s.", main.version, where)
    if fallback == "none" or (fallback is None and model == "mlp" and device == "cpu"):
        return main, device
    spare = load(fallback or "mlp", "cpu")  # on the CPU, where a dead GPU cannot reach it
    if can_answer(spare.labels, main.labels):
        spare = narrow(spare, main.labels)
    if fallback is None and not can_stand_in(spare, main):
        log.info("There is no fallback, because the shipped MLP does not have this model's labels.")
        return main, device
    return Fallback(main, spare), device
